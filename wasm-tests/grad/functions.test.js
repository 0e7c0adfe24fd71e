// grad, valueAndGrad and vjp.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { rowsOf } from "../../dist/core.js";
import { assertClose, assertRefused } from "../support/assertions.js";

const WAYS = {
  eagerly: (f) => f,
  "in a trace": (f) => df.fn(f),
};

for (const [how, way] of Object.entries(WAYS)) {
  describe(`gradients ${how}`, () => {
    it("have the structure of the argument", () => {
      const f = ({ b, a, name }) => a[0].mul(a[1].get("k")).add(b.square().sum()).mul(name.length);
      const p = {
        b: df.tensor([1, 2]),
        a: [df.tensor(3), new Map([["k", df.tensor(4)]])],
        name: "x",
      };
      const [value, g] = way(df.valueAndGrad(f))(p);
      assert.equal(value.item(), 17);
      assert.deepEqual(Object.keys(g), ["b", "a", "name"]);
      assert.deepEqual([g.b.toArray(), g.a[0].item(), g.a[1].get("k").item()], [[2, 4], 4, 3]);
    });

    it("of a sparse tensor are a sparse tensor with the same entries", () => {
      const x = df.sparse.tensor({
        indices: [
          [0, 1],
          [1, 0],
        ],
        values: [5, 6],
        shape: [2, 2],
      });
      const g = way(df.grad((s) => df.sparse.matmul(s, df.tensor([[2], [3]])).sum()))(x);
      assertClose(df.sparse.toDense(g), [
        [0, 3],
        [2, 0],
      ]);
    });

    it("convert numbers and arrays of numbers", () => {
      assertClose(way(df.grad((x) => x.square()))(3), 6);
      assertClose(way(df.grad((x) => x.square().sum()))([[1, 2]]), [[2, 4]]);
    });

    it("tell apart two arguments that are one tensor, and one that is closed over", () => {
      const x = df.tensor(3);
      const g = way(df.grad((a, b) => a.mul(b.square()).mul(x), { argnums: [1, 0] }))(x, x);
      assert.deepEqual(g.map(Number), [54, 27]);
    });

    it("count a variable wherever it is read", () => {
      const v = df.variable(3);
      const viaCall = df.fn(() => v.square());
      const f = (p) => p.v.mul(v).add(viaCall());
      assertClose(way(df.grad(f))({ v }).v, 12);
      assertClose(way(() => df.grad(f)({ v }))().v, 12);
    });

    it("use the value that a variable had when it was read", () => {
      const v = df.variable(3);
      const f = () => {
        const y = v.square();
        v.assign(100);
        return y;
      };
      assertClose(way(df.grad(f))(v), 6);
    });

    it("collect a model's variables after the function has run", () => {
      const model = { trainableVariables: [] };
      const f = () => {
        if (model.trainableVariables.length === 0) model.trainableVariables.push(df.variable(5));
        return model.trainableVariables[0].square();
      };
      assert.deepEqual(way(() => df.grad(f)(model))().map(Number), [10]);
    });

    it("are zeros where there is no connection, or an error", () => {
      const f = ({ a, b }) => a.mul(b.stopGradient().sum());
      const p = { a: df.tensor(2), b: df.tensor([3, 4]), n: df.tensor([1], { dtype: "int32" }) };
      const g = way(df.grad(f))(p);
      assert.deepEqual([g.a.item(), g.b.toArray(), g.n.toArray()], [7, [0, 0], [0]]);
      const strict = way(df.grad((q) => f(q), { unconnected: "error" }));
      assertRefused(() => strict(p), /does not depend on q\.b/);
    });

    it("pass on what else the function returns", () => {
      const f = (x) => [x.square(), { twice: x.mul(2) }];
      const [[value, aux], g] = way(df.valueAndGrad(f, { hasAux: true }))(df.tensor(3));
      assert.deepEqual([value, aux.twice, g].map(Number), [9, 6, 6]);
    });

    it("do not confuse an inner derivative with an outer one", () => {
      const f = (x) => x.mul(df.grad((y) => x.add(y))(df.tensor(1)));
      assertClose(way(df.grad(f))(df.tensor(1)), 1);
    });

    it("refuse a read of a variable that was assigned a varying value", () => {
      const v = df.variable(0);
      const through = (keep, call) => (x) => {
        call(() => void v.assign(keep(x.square())))();
        return call(() => v.mul(x))();
      };
      for (const call of Object.values(WAYS)) {
        const refused = () => way(df.grad(through(df.identity, call)))(df.tensor(3));
        assertRefused(refused, /stopGradient.*\n.*functions\.test\.js:\d+/, "FailedPrecondition");
        assertClose(way(df.grad(through(df.stopGradient, call)))(df.tensor(3)), 9);
      }
    });

    it("name the op that has none, and its line", () => {
      const f = way(df.grad((x) => df.unique(x).values.sum()));
      assertRefused(
        () => f(df.tensor([1, 2])),
        /unique.*no gradient.*\n.*functions\.test\.js:\d+/,
        "Unimplemented",
      );
    });

    it("can be pulled back several times, also in a loop", () => {
      const jacobian = way((x) => {
        const [, pullback] = df.vjp((v) => df.scan((h, e) => [h.mul(e), h.mul(e)], 1, v)[1], x);
        return [df.mapFn((row) => pullback(row)[0], df.eye(3)), pullback([1, 1, 1])[0]];
      });
      const [rows, total] = jacobian(df.tensor([2, 3, 4]));
      assertClose(rows, [
        [1, 0, 0],
        [3, 2, 0],
        [12, 8, 6],
      ]);
      assertClose(total, [16, 10, 6]);
    });

    it("take null for an output that has none", () => {
      const pulled = way((x, y) => {
        const [, pullback] = df.vjp((a, b) => ({ p: a.mul(b), q: a.sqrt() }), x, y);
        return pullback({ p: 2, q: null });
      });
      assert.deepEqual(pulled(df.tensor(0), df.tensor(5)).map(Number), [10, 0]);
    });

    it("of an embedding stay rows through calls, branches and loops", () => {
      const table = df.variable([
        [1, 2],
        [3, 4],
        [5, 6],
        [7, 8],
      ]);
      const look = df.fn((ids) => table.gather(ids).square().sum());
      const looped = df.fn((ids) =>
        df
          .mapFn(
            (row) =>
              df.cond(
                row.sum().greater(0),
                () => look(row),
                () => 0,
              ),
            ids,
          )
          .sum(),
      );
      for (const [f, count] of [
        [look, 4],
        [looped, 2],
      ]) {
        const run = way((ids) => {
          const g = df.grad(() => f(ids))(table);
          return [g, rowsOf(g).indices];
        });
        const [g, indices] = run(
          df.tensor(
            [
              [3, 3],
              [0, 0],
            ],
            { dtype: "int32" },
          ),
        );
        assertClose(g, [count === 4 ? [4, 8] : [0, 0], [0, 0], [0, 0], [28, 32]]);
        assertClose(g.sum(), count === 4 ? 72 : 60);
        assert.equal(indices.size, count);
      }
    });

    it("add the rows of a table to its other uses", () => {
      const table = df.variable([1, 2, 3]);
      const g = way(df.grad((t) => t.gather([2, 2]).sum().add(t.square().sum())))(table);
      assertClose(g, [2, 4, 8]);
    });
  });
}

describe("grad", () => {
  it("shows the function real values, eagerly", () => {
    const f = (x) => {
      let y = x;
      while (y.item() < 100) y = y.square();
      return y;
    };
    assertClose(df.grad(f)(4), 4 * 4 ** 3);
  });

  it("counts, inside a branch, a variable that is both an argument and closed over", () => {
    const v = df.variable(3);
    const slopes = (p) => [p, v].map((by) => df.grad(() => p.mul(v))(by));
    const f = df.fn((p) =>
      df.cond(
        p.greater(0),
        () => slopes(p),
        () => [0, 0],
      ),
    );
    assert.deepEqual(f(v).map(Number), [6, 6]);
    assert.deepEqual(f(df.variable(5)).map(Number), [3, 5]);
  });

  it("works in graph mode", () => {
    const graph = new df.Graph();
    const [x, g] = graph.build(() => {
      const fed = df.placeholder(df.spec([null]));
      return [fed, df.grad((v) => v.pow(3).sum())(fed)];
    });
    assertClose(graph.run(g, [[x, [1, 2]]]), [3, 12]);
  });

  it("refuses what it cannot differentiate, and works afterwards", () => {
    const x = df.tensor([1, 2]);
    assertRefused(() => df.grad((v) => v)(x), /must return a float scalar, got float32\[2\]/);
    assertRefused(() => df.grad((v) => [v.sum(), v])(x), /hasAux/);
    assertRefused(() => df.grad(df.sum)(x.cast("int32")), /no float to differentiate by/);
    assertRefused(() => df.grad(df.sum, { argnums: 1 })(x), /argument 1/);
    assertRefused(() => df.grad(df.sum, { argnums: [0, 0] }), /argnums/);
    assertRefused(() => df.grad(df.sum, { unconnected: "none" }), /"zeros" or "error"/);
    assertRefused(() => df.grad(async (v) => v.sum())(x), /async/);
    assertRefused(() => df.valueAndGrad(df.sum, { hasAux: true })(x), /\[value, aux\]/);
    assertRefused(() => df.vjp(df.exp, x)[1]([1, 2, 3]), /upstream must be float32\[2\]/);
    const failure = new Error("mine");
    assert.throws(() => df.grad(() => assert.fail(failure))(x), failure);
    assertClose(df.grad((v) => v.sum())(x), [1, 1]);
  });

  it("refuses a pullback after its trace has ended", () => {
    let pullback;
    df.fn((x) => ([, pullback] = df.vjp(df.exp, x))[0])(df.tensor(1));
    assertRefused(() => pullback(1), /outside that trace/, "FailedPrecondition");
  });

  it("holds nothing in the core after an eager gradient", () => {
    const v = df.variable([1, 2]);
    const traced = df.fn((x) => x.mul(v).sin());
    const step = () =>
      df.grad((x) =>
        df
          .grad((y) => traced(y).exp().sum())(x)
          .sum(),
      )([3, 4]);
    step();
    const before = df.memory();
    for (let i = 0; i < 50; i++) step();
    df.vjp(df.exp, 1)[1](1);
    const { liveBytes, functions } = df.memory();
    assert.deepEqual([liveBytes, functions], [before.liveBytes, before.functions]);
  });
});

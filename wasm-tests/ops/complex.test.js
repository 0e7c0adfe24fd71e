// complex64 wherever a tensor goes. Its arithmetic is among TensorFlow's recorded cases.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { ops } from "../../dist/core.js";
import { convert } from "../autograph/support.js";
import { familyNames, readFamily } from "../reference/families.js";
import { applyCase, WAYS } from "../reference/run.js";
import { readTensor } from "../reference/tensors.js";
import { assertClose, assertRefused } from "../support/assertions.js";
import { inTier } from "../support/tiers.js";

const c = (re, im) => ({ re, im });
const I = c(0, 1);
const VALUES = [c(1, 2), c(-3, -0.5), c(0, 4)];
const z = df.tensor(VALUES);

describe("reading and making complex tensors", () => {
  it("gives elements as {re, im}, and flat data as pairs", () => {
    assert.deepEqual([z.dtype, z.shape, z.size, z.length], ["complex64", [3], 3, 3]);
    assert.deepEqual(z.toArray(), VALUES);
    assert.deepEqual(z.gather(1).item(), VALUES[1]);
    assert.deepEqual(z.data(), Float32Array.of(1, 2, -3, -0.5, 0, 4));
    assert.deepEqual(
      [...z].map((x) => x.item()),
      VALUES,
    );
    assert.equal(String(z), "complex64[3] [1+2i, -3-0.5i, 0+4i]");
    assertRefused(() => z.item(), /one element/);
    assertRefused(() => z.gather(0) + 1, /operator cannot take complex64/);
  });

  it("takes back all that it gives", () => {
    const column = z.reshape([3, 1]);
    const copies = [
      df.tensor(JSON.parse(JSON.stringify(column))),
      df.tensor(column.data(), { dtype: "complex64", shape: [-1, 1] }),
      df.tensor(Float64Array.from(column.view()), { dtype: "complex64", shape: [3, 1] }),
      df.complex(column.real(), column.imag()),
    ];
    for (const copy of copies) assert.deepEqual(copy.toArray(), column.toArray());
  });

  it("takes plain numbers as real ones", () => {
    assert.deepEqual(df.tensor([1, I], { dtype: "complex64" }).toArray(), [c(1, 0), I]);
    assert.deepEqual(df.ones([1], "complex64").toArray(), [c(1, 0)]);
    assertClose(z.mul(I).add(1).div(2), [c(-0.5, 0.5), c(0.75, -1.5), c(-1.5, 0)]);
    assert.deepEqual(df.pow(I, 2).item(), c(-1, 0));
    assert.deepEqual(df.pow(c(0, 0), [0, 0.5, 2]).toArray(), [c(1, 0), c(0, 0), c(0, 0)]);
    assert.deepEqual(z.cast("bool").toArray(), [true, true, true]);
    assertClose(z.norm(), Math.sqrt(30.25));
  });

  it("sees a real tensor as having no imaginary part", () => {
    const x = df.tensor([2, -2]);
    assertClose(df.stack([x.real(), x.conj(), x.imag(), x.angle()]), [
      [2, -2],
      [2, -2],
      [0, 0],
      [0, Math.PI],
    ]);
  });

  it("divides where the square of the divisor would overflow or vanish", () => {
    const far = df.tensor([c(3e30, 4e30), c(3e-30, -4e-30)]);
    assertClose(far.mul(I).div(far), [I, I]);
  });

  it("refuses what would lose or invent a part", () => {
    const pairs = (values) => df.tensor(values, { dtype: "complex64" });
    assertRefused(() => pairs(new Float32Array(3)), /pairs of re and im/);
    assertRefused(() => pairs([new Float32Array(2)]), /one flat typed array/);
    assertRefused(() => df.tensor([1, I], { dtype: "float32" }), /does not fit float32/);
    assertRefused(() => df.tensor([1]).mul(I), /a complex number does not fit float32/);
    assertRefused(() => z.mul(z.real()), /dtypes differ/);
    assertRefused(() => df.complex(z, 0), /must be float32/);
    for (const f of [df.max, df.argMax, df.sort, df.floor, df.relu, df.moments, df.softmax]) {
      assertRefused(() => f(z), /complex64.*take its real, imag or abs/);
    }
    assertRefused(() => nn.meanSquaredError(z, z.real()), /complex64/);
    assertRefused(() => new nn.Mean().update(z), /complex64/);
  });

  it("transposes the operands of matmul without conjugating them", () => {
    for (const column of [z.reshape([3, 1]), z.reshape([1, 3, 1])]) {
      const program = (x) => [
        x.matmul(x, { transposeA: true }).sum(),
        x
          .transpose(x.rank === 2 ? [1, 0] : [0, 2, 1])
          .matmul(x)
          .sum(),
      ];
      for (const compile of ["never", "always"]) {
        const { result } = inTier(compile, () => df.fn(program)(column));
        for (const square of result) assertClose(square, c(-10.25, 7));
      }
    }
  });
});

// A real number is a complex one. So each op must refuse complex64, or agree with its float32 case.
describe("every op refuses complex64 or gets it right", () => {
  const MOVES = ["identity", "view", "movement", "gather"];
  const isOrdinary = (x) => x.dtype !== "float32" || x.view().every((n) => Math.abs(n) < 1e4);
  const isPositive = (x) => x.dtype !== "float32" || x.view().every((n) => n > 0);
  const MOST_CASES = 4;

  const cases = new Map();
  for (const family of familyNames.map(readFamily)) {
    for (const step of family.cases) {
      const found = cases.get(step.op) ?? [];
      if (step.error || step.outputs.includes(null) || found.length === MOST_CASES) continue;
      if (!step.inputs.some((i) => /^float32\[[1-9]/.test(family.tensors[i]))) continue;
      const [inputs, outputs] = [step.inputs, step.outputs].map((list) =>
        list.map((i) => readTensor(family.tensors[i])),
      );
      const fits = [...inputs, ...outputs].every(isOrdinary);
      if (!fits || (step.op === "Pow" && !inputs.every(isPositive))) continue;
      cases.set(step.op, [...found, { family, step, inputs, outputs }]);
    }
  }
  // These show the imaginary zero.
  for (const name of ["StringFormat", "Bitcast", "Fingerprint"]) cases.delete(name);

  for (const how of ["eagerly", "compiled for its shapes"]) {
    it(how, () => {
      const taken = new Set();
      for (const { family, step, inputs, outputs } of [...cases.values()].flat()) {
        const moves = MOVES.includes(ops[step.op].info.kind);
        const lift = (x) => (x.dtype === "float32" ? df.complex(x, moves ? x.mul(2) : 0) : x);
        let results;
        try {
          results = WAYS[how]((...args) => applyCase(family, step, args), inputs.map(lift));
        } catch (error) {
          assert.ok(!moves, `${step.op} only moves data, and says: ${error.message}`);
          assert.match(error.message, /complex64/, step.op);
          continue;
        }
        taken.add(step.op);
        for (const [i, result] of results.entries()) {
          const wanted = result.dtype === "complex64" ? lift(outputs[i]) : outputs[i];
          try {
            if (/float|complex/.test(wanted.dtype)) assertClose(result, wanted, 1e-4);
            else assert.deepEqual(result.toArray(), wanted.toArray());
          } catch (error) {
            assert.fail(`${step.op}(${inputs.join(", ")}): ${error.message}`);
          }
        }
      }
      for (const name of ["Transpose", "MirrorPad", "ScatterNd", "Where", "Sum", "MatMul"]) {
        assert.ok(taken.has(name), `${name} was not checked`);
      }
    });
  }
});

describe("complex tensors in programs", () => {
  for (const compile of ["never", "always"]) {
    it(`pass through loops, branches, tensor arrays, hosts and variables (${compile} compiled)`, () => {
      const total = df.variable(df.zeros([3], "complex64"));
      const conjugate = (y) =>
        df.host((x) => x.toArray().map(({ re, im }) => c(re, -im)), [y], df.spec([3], "complex64"));
      const f = df.fn((x, turns) => {
        const [, turned] = df.whileLoop(
          (i) => i.less(turns),
          (i, y) => [i.add(1), y.mul(I)],
          [df.tensor(0), x],
        );
        const chosen = df.cond(
          turns.greater(0),
          () => conjugate(turned),
          () => x,
        );
        return total.assignAdd(df.mapFn((item) => item.add(I), chosen));
      });
      inTier(compile, () => [f(z, df.tensor(1)), f(z, df.tensor(0))]);
      assertClose(total.read(), [c(-1, 3), c(-2.5, 4.5), c(-4, 6)]);
    });
  }

  it("give the same bits when long chains and their sums are fused", () => {
    const x = df.complex(df.linspace(-2, 2, 30003), df.linspace(1, -3, 30003)).reshape([-1, 3]);
    const program = (x) => {
      const y = x.exp().mul(x.conj()).div(z).add(x.abs().cast("complex64")).sqrt();
      return [y, df.where(y.real().greater(1), y, x).angle(), y.mul(z).sum(1), y.add(1).mean(0)];
    };
    const { result } = inTier("always", () => df.fn(program)(x));
    const expected = program(x);
    for (const i of [0, 1, 2]) assert.deepEqual(result[i].view(), expected[i].view());
    assertClose(result[3], expected[3]);
  });

  it("take AutoGraph's operators, but stand for no real number there", () => {
    const escapes = convert(
      `(c, limit) => { "use autograph";
        let z = 0, steps = 0;
        while (df.abs(z) < limit) { z = z ** 2 + c / limit * 2; steps++; }
        return [-z, steps]; }`,
      { df },
    );
    for (const f of [escapes, df.fn(escapes)]) {
      const [last, steps] = f(df.tensor(c(1, 1)), df.tensor(2));
      assertClose(last, c(-1, -3));
      assert.equal(Number(steps), 2);
    }
    const real = df.variable([0, 0, 0]);
    for (const use of [
      "z < 1",
      "z % 2",
      "z | 0",
      "Math.fround(z)",
      "Math.max(z, 0)",
      "real[0] = z[0]",
    ]) {
      const f = convert(`(z) => { "use autograph"; return ${use}; }`, { real });
      assert.throws(() => df.fn(f)(z), /complex64/, use);
    }
  });

  it("are elements of datasets", () => {
    const batches = Dataset.fromTensorSlices(z)
      .map((x) => x.conj())
      .batch(2);
    const wanted = z.conj().toArray();
    assert.deepEqual(
      [...batches].map((x) => x.toArray()),
      [wanted.slice(0, 2), wanted.slice(2)],
    );
  });

  it("are printed by a graph", (t) => {
    const log = t.mock.method(console, "log", () => {});
    df.fn((x) => df.print(x))(z);
    assert.deepEqual(log.mock.calls[0].arguments, ["[1+2i -3-0.5i 0+4i]"]);
  });
});

describe("gradients by complex tensors", () => {
  const squaredNorm = (x) => x.abs().square().sum();

  it("are dL/d(re) + i dL/d(im), through calls, loops and custom rules", () => {
    const turn = df.customGradient((x) => [x.mul(I), (upstream) => upstream.mul(c(0, -1))]);
    const losses = [
      squaredNorm,
      df.fn(squaredNorm),
      (x) => squaredNorm(turn(x)),
      df.fn((x) => squaredNorm(df.mapFn((item) => item.mul(I), x))),
      df.fn((x) => squaredNorm(x.gather([2, 0, 1]))),
    ];
    for (const loss of losses) assertClose(df.grad(loss)(z), z.mul(2));
  });

  it("are zero at the origin for abs and angle", () => {
    const loss = (x) => x.abs().add(x.angle());
    assertClose(df.grad(loss)(df.tensor(c(0, 0))), c(0, 0));
  });

  it("need a real loss", () => {
    assertRefused(() => df.grad((x) => x.sum())(z), /float scalar, got complex64/);
  });

  for (const name of ["SGD", "RMSProp", "Adam"]) {
    it(`lead ${name} to the minimum`, () => {
      const w = df.variable(df.zeros([3], "complex64"));
      const optimizer = new nn[name]({ learningRate: 0.05, globalClipNorm: 5 });
      const step = df.fn(() => optimizer.apply(df.grad((w) => squaredNorm(w.sub(z)))(w), w));
      for (let i = 0; i < 300; i++) step();
      assertClose(w.read(), z, 0.05);
    });
  }
});

it("an array with any complex element is complex", () => {
  assertClose(df.tensor([[1], [{ re: 0, im: 1 }]]), df.complex([[1], [0]], [[0], [1]]));
});

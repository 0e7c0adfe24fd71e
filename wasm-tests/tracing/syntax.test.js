// JavaScript's own syntax on tensors gives the right answer, or says why it cannot.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, line, MODES, plain, warnings } from "../support/tensors.js";

const textsOf = (mock) => mock.calls.map((call) => call.arguments[0]);

describe("an operator on a tensor that a gradient tracks", () => {
  const refused = (callback) => assertRefused(callback, /lose its gradient/);

  it("is an error, however the tensor was reached", () => {
    const w = df.tensor([1, 2]);
    refused(() => df.grad((x) => x * x)(3));
    refused(() => df.grad((x) => df.tensor(Math.sin(x)))(3));
    refused(() => df.grad((w) => w.square().sum() + w.sum())(w));
    refused(() => df.grad((w) => w.sum().add(Math.max(...w)))(w));
    refused(() => df.grad((w) => df.tensor(1 * df.fn((x) => x.sum())(w)))(w));
    refused(() => df.grad((v) => df.tensor(v * 2))(df.variable(1)));
    refused(() => df.grad((x) => df.grad((y) => y.mul(+x))(1))(2));
    refused(() => df.vjp((x) => -x, 1));
    const layer = new nn.Dense(1);
    refused(() => df.grad((m) => m.call([[1]]).sum() + 1)(layer));
  });

  it("names the line", () => {
    const message = new RegExp(line(1));
    assert.throws(() => df.grad((x) => x * x)(3), { message });
  });

  it("leaves item, text, and tensors that are not tracked", () => {
    const scale = df.tensor(4);
    const f = (x) => {
      assert.equal(`${x}`, "float32[] 3");
      return x.mul(x.item() + scale * x.stopGradient() + x.cast("int32"));
    };
    assert.equal(df.grad(f)(3).item(), 3 + 12 + 3);
    const [value] = df.valueAndGrad((x) => x.square())(3);
    assert.equal(value + 1, 10);
  });

  it("is warned of where the whole value has left the ops", (t) => {
    const warned = warnings(t);
    df.grad((x) => (x.square().item() > 9 ? x : 0))(1);
    assert.equal(warned.callCount(), 0);
    df.grad((x) => x.square().item())(3);
    assert.match(textsOf(warned).join(), /gave a plain number, whose gradient is zero/);
  });

  it("is allowed inside a function that has a gradient of its own", () => {
    const sin = df.customGradient((x) => [df.tensor(Math.sin(x)), (dy) => dy.mul(Math.cos(x))]);
    assertClose(df.grad(sin)(1), Math.cos(1));
  });
});

describe("a tensor as a condition", () => {
  const x = df.tensor(-2);
  const isPositive = df.fn((x) => x.greater(0));
  const mistakes = {
    if: [
      line(2),
      (x) => {
        if (x.greater(0)) return x;
        return x.neg();
      },
    ],
    "?:": [line(), (x) => (x.less(0) ? x.neg() : x)],
    "&&": [line(), (x) => df.where(x.greater(1) && x.less(3), 1, 0)],
    "||": [line(), (x) => df.where(x.greater(1) || x.less(-1), 1, 0)],
    "!": [line(), (x) => (!x.isNaN() ? x : 0)],
    "a reduction": [line(), (x) => (x.reshape([1]).equal(0).all() ? 0 : x)],
    "an element": [line(), (x) => (x.reshape([1]).equal(0).gather(0) ? 0 : x)],
    "a traced predicate": [line(), (x) => (isPositive(x) ? 0 : x)],
    "a loop body": [line(), (x) => df.whileLoop(isPositive, (y) => (y.less(1) ? y : 0), [x])],
  };
  for (const [name, [at, callback]] of Object.entries(mistakes)) {
    it(`warns once of ${name}, with the line and the cure`, (t) => {
      const warned = warnings(t);
      df.fn(callback)(x);
      df.fn(callback)(x);
      assert.equal(warned.callCount(), 1);
      assert.match(textsOf(warned)[0], new RegExp(`cond, whileLoop.*\\n  at ${at}`));
    });
  }

  it("warns of a bool argument that only JavaScript tests", (t) => {
    const warned = warnings(t);
    df.fn((x, flag) => (flag ? x : x.neg()))(x, df.tensor(false));
    assert.match(textsOf(warned).join(), /flag is a tensor, and only JavaScript tests it/);
  });

  it("warns of === between a tensor and a number", (t) => {
    const warned = warnings(t);
    df.fn((y, n) => (n === 0 || y.rank === 1 ? y : y.neg()))(x, 1);
    assert.equal(warned.callCount(), 0);
    Dataset.range(3).filter((i) => i !== 1);
    assert.match(textsOf(warned).join(), /i is a tensor, which is never === to a number/);
  });

  it("warns in a stage of a dataset", (t) => {
    const warned = warnings(t);
    Dataset.range(3).map((i) => (i.greater(1) ? i : i.neg()));
    assert.match(textsOf(warned).join(), /a comparison was made and nothing used it/);
  });

  it("gives no warning where the comparison is used, or was not the user's", (t) => {
    const warned = warnings(t);
    const mask = df.tensor([true, false]);
    const ordinary = [
      (x) => df.where(x.greater(0).logicalOr(x.less(-1)), x, 0),
      (x) => x.greater(0),
      (x) => df.assert(x.less(0)),
      (x) =>
        df.cond(
          x.greater(0),
          () => x,
          () => x.neg(),
        ),
      (x) => {
        const positive = x.greater(0);
        return df.cond(
          x.less(9),
          () => positive,
          () => false,
        );
      },
      (x) => {
        // The last flag is left over.
        let [y, isDone] = [x, df.tensor(false)];
        for (let i = 0; i < 3; i++) [y, isDone] = [df.where(isDone, y, y.add(1)), y.greater(0)];
        return y;
      },
      (x) => df.stack(Array.from({ length: 300 }, (_, i) => x.greater(i))),
      (x) => df.mapFn(([, y]) => y, [mask, df.stack([x, x])]),
      (x) =>
        df
          .grad(({ y }) => y.square())({ y: x, flag: x.less(0).identity() })
          .y.norm(),
      (x) => df.fn((y, _ignored) => y)(x, df.tensor(true)),
      (x) => (Number.isNaN(x.rank) || x.rank > 0 ? x : df.where(x.isNaN(), 0, x)),
    ];
    for (const callback of ordinary) df.fn(callback)(x);
    new df.Graph().build(() => df.tensor(1).greater(0));
    assert.deepEqual(textsOf(warned), []);
  });

  it("stops a while loop soon, and the function can be called again", () => {
    let steps = 0;
    const at = line(2);
    const halve = (x) => {
      while (x.greater(1)) [x, steps] = [x.div(2), steps + 1];
      return x;
    };
    const f = df.fn(halve);
    const message = new RegExp(`may never end.*whileLoop.*\\n  at halve \\(${at}`);
    assertRefused(() => f(x), message, "FailedPrecondition");
    assert.ok(steps < 100);
    assertRefused(() => f(x), message, "FailedPrecondition");
    assertRefused(() => new df.Graph().build(() => halve(x)), /never end/, "FailedPrecondition");
  });
});

describe("a tensor as an array", () => {
  const rows = [
    [1, 2],
    [3, 4],
    [5, 6],
  ];
  for (const [mode, run] of MODES) {
    it(`has the length of its first axis, and iterates its slices, ${mode}`, () => {
      const f = run((x) => [x.length, [...x], Array.from(x.gather(0))]);
      assert.deepEqual(plain(f(df.tensor(rows))).slice(1), [rows, [1, 2]]);
      assert.equal(Number(f(df.variable(rows))[0]), 3);
      assert.deepEqual(plain(run((x) => [...x])(df.zeros([0, 2]))), []);
    });

    it(`is differentiated through its slices, ${mode}`, () => {
      const f = ([a, b, c]) => a.mul(b).add(c.mul(10));
      assert.deepEqual(plain(run(df.grad(f))(df.tensor([2, 3, 4]))), [3, 2, 10]);
    });
  }

  it("fills a typed array", () => {
    assert.deepEqual(new Float64Array(df.tensor([1, 2, 3])), Float64Array.of(1, 2, 3));
  });

  it("has no length as a scalar, or where the size is not known", () => {
    assertRefused(() => df.tensor(1).length, /no first axis/);
    assertRefused(() => Array.from(df.tensor(1)), /no first axis/);
    assert.throws(() => [...df.tensor(1)], /not iterable/);
    for (const shape of [[null], null]) {
      const trace = (f) => df.fn(f).concrete(df.spec(shape));
      assertRefused(() => trace((x) => x.length), /not known while tracing; use x.dim\(0\)/);
      assertRefused(() => trace((x) => [...x]), /not known while tracing.*scan/);
    }
  });

  it("warns of brackets", (t) => {
    const warned = warnings(t);
    const [element, at] = [df.tensor([1, 2])[1], line()];
    assert.equal(element, undefined);
    assert.match(textsOf(warned).join(), new RegExp(`use x.gather\\(i\\).*\\n  at ${at}`));
  });

  it("is its values in JSON", () => {
    const values = { rows: df.tensor(rows), flag: df.tensor(true), v: df.variable(["a"]) };
    assert.deepEqual(JSON.parse(JSON.stringify(values)), { rows, flag: true, v: ["a"] });
    assert.equal(JSON.stringify(df.tensor([1n, 2n ** 60n])), '[1,"1152921504606846976"]');
    assertRefused(() => df.fn((x) => JSON.stringify(x))(int(1)), /toJSON/, "FailedPrecondition");
  });
});

describe("a plain value where the callback wants a tensor", () => {
  it("is explained, with the line", () => {
    const [twice, at] = [(x) => x.mul(2), line()];
    const message = new RegExp(
      `x is an array of 2, and not a tensor. Pass tensor\\(x\\).*\\n.*${at}`,
    );
    assertRefused(() => df.fn(twice)([1, 2]), message);
    assertRefused(() => df.fn(twice)(3), /x is 3, and not a tensor/);
    assertRefused(() => df.fn((rows) => twice(rows))([[1]]), /rows is an array of 1/);
    assertRefused(() => df.fn(twice)([df.tensor(1)]), /Pass stack\(x\)/);
    assertRefused(() => df.grad((w, x) => x.mul(w).sum())(1, [1]), /x is an array of 1/);
  });

  it("leaves any other TypeError as it is", () => {
    assert.throws(() => df.fn((x) => x.frobnicate())([1]), TypeError);
    assert.throws(() => df.fn((x, _n) => ({ x }).mul(2))(df.tensor(1), 3), TypeError);
  });
});

it("a callback that goes through an object's keys is warned of another order", (t) => {
  const warned = warnings(t);
  const [a, b] = [df.tensor(1), df.tensor(2)];
  const [byName, inOrder] = [df.fn((o) => o.a.sub(o.b)), df.fn((o) => df.stack(Object.values(o)))];
  for (const f of [byName, inOrder, inOrder]) f({ a, b });
  byName({ b, a });
  assert.equal(warned.callCount(), 0);
  inOrder({ b, a });
  assert.match(textsOf(warned).join(), /traced for the order {a, b}, which also serves {b, a}/);
});

describe("cast of plain numbers", () => {
  for (const [mode, run] of MODES) {
    it(`does not pass through float32, ${mode}`, () => {
      const cast = (x, dtype) => plain(run(() => df.cast(x, dtype))());
      assert.deepEqual(cast([16777217, -2.7, 1e12], "int32"), [16777217, -2, 2 ** 31 - 1]);
      assert.deepEqual(cast([[0.1, 1700000000123]], "float64"), [[0.1, 1700000000123]]);
      assert.equal(cast(2 ** 53 - 1, "int64"), 2n ** 53n - 1n);
      assert.deepEqual(cast([1e-60, 0], "bool"), [true, false]);
    });
  }
});

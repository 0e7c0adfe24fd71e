// How the public ops read their arguments, and what they refuse.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";

const x = df.tensor([
  [1, 2, 3],
  [4, 5, 6],
]);
const ints = x.cast("int32");
const bytes = x.cast("uint8");
const image = df.zeros([1, 4, 4, 2]);
const filter = df.zeros([3, 3, 2, 2]);

/** Calls `body` on a symbolic tensor of `shape`, and gives what it returns. */
function whileTracing(shape, body) {
  let result;
  df.fn((x) => void (result = body(x))).concrete(df.spec(shape));
  return result;
}

/** The shape that a trace infers for the result of `f`, with null where it is unknown. */
const inferred = (shape, f) =>
  whileTracing(shape, (x) => f(x).dims?.map((size) => (size < 0 ? null : size)) ?? null);

describe("dtypes", () => {
  it("a number takes the dtype of the tensor beside it, on either side", () => {
    for (const dtype of ["float32", "float64", "int32", "int64"]) {
      assert.equal(x.cast(dtype).mul(2).dtype, dtype);
      assert.equal(df.sub([1, 2, 3], x.cast(dtype)).dtype, dtype);
    }
    assert.equal(df.tensor(0, { dtype: "float64" }).add(0.1).item(), 0.1);
    assert.equal(df.add(1, 2).dtype, "float32");
  });

  it("a number that does not fit is refused", () => {
    assertRefused(() => ints.mul(0.5), /mul: .*0\.5/);
    assertRefused(() => ints.add(2 ** 31), /add: .*2147483648/);
    assertRefused(() => bytes.greater(256), /greater: .*256/);
    assertRefused(
      () =>
        ints.pad(
          [
            [1, 1],
            [0, 0],
          ],
          { value: 1.5 },
        ),
      /pad: .*1\.5/,
    );
    assertRefused(() => df.range(0, 1, 0.5, { dtype: "int32" }), /range: .*0\.5/);
  });

  it("tensors of two dtypes are refused, with the cure", () => {
    for (const name of ["add", "div", "less", "maximum", "matmul"]) {
      assertRefused(() => df[name](x, ints), new RegExp(`${name}: .*float32.*int32.*cast`));
    }
    assertRefused(() => df.concat([x, ints]), /concat: .*cast/);
    assertRefused(() => df.where(x, 1, 0), /where: .*bool.*cast/);
  });

  it("ops that give fractions refuse integers", () => {
    assertRefused(() => ints.div(2), /div: .*int32\[2,3\].*cast.*floorDiv/);
    assertRefused(() => ints.segmentMean([0, 0], 1), /segmentMean: .*cast/);
    for (const name of [
      "mean",
      "moments",
      "norm",
      "logSumExp",
      "gelu",
      "silu",
      "softmax",
      "sqrt",
      "reciprocal",
    ]) {
      assertRefused(() => ints[name](), new RegExp(`${name}: .*int32.*cast`));
    }
  });

  it("bytes can be moved and compared, but take no arithmetic", () => {
    for (const name of [
      "add",
      "sub",
      "mul",
      "div",
      "floorDiv",
      "mod",
      "pow",
      "squaredDifference",
    ]) {
      assertRefused(() => bytes[name](2), new RegExp(`${name}: .*uint8.*cast`));
    }
    for (const name of ["neg", "square", "sum", "prod", "mean", "cumsum", "cumprod"]) {
      assertRefused(() => bytes[name](), new RegExp(`${name}: .*uint8.*cast`));
    }
    assertRefused(() => df.addN([bytes, bytes]), /addN: .*uint8.*cast/);
    assertRefused(() => bytes.segmentSum([0, 0], 1), /segmentSum: .*uint8.*cast/);
    assertRefused(() => df.scatterNd([[0], [0]], bytes, [1, 3]), /scatterNd: .*uint8.*cast/);
    assert.deepEqual(bytes.clip(2, 5).transpose().max(1).toArray(), [4, 5, 5]);
  });

  it("floats are refused as indices, sizes and axes", () => {
    const one = df.tensor(1);
    assertRefused(() => x.gather(one), /gather: .*float32/);
    assertRefused(() => x.gather([0.5]), /gather: .*0\.5/);
    assertRefused(() => x.sum(one), /sum: .*float32/);
    assertRefused(() => x.softmax(0.5), /softmax: .*0\.5/);
    assertRefused(() => x.reshape([one, 6]), /reshape: .*float32/);
    assertRefused(() => x.oneHot(3), /oneHot: .*float32/);
    assertRefused(() => x.segmentSum(df.tensor([0, 1]), 2), /segmentSum: .*float32/);
    assertRefused(() => df.stack([x], one), /stack: .*float32/);
    assertRefused(() => df.zeros([2.5]), /zeros: .*2\.5/);
  });

  it("an unknown dtype is refused by name", () => {
    for (const f of [
      (dtype) => x.cast(dtype),
      (dtype) => df.zeros([1], { dtype }),
      (dtype) => df.range(2, { dtype }),
      (dtype) => x.argMax({ dtype }),
    ]) {
      assertRefused(() => f("float16"), /float16/);
    }
    assertRefused(() => x.cast(), /cast: .*undefined/);
    assertRefused(() => df.ones([1], { dtype: "string" }), /ones: .*string/);
  });
});

describe("options", () => {
  it("a setting goes by position or by name", () => {
    for (const sums of [
      x.sum(1, { keepDims: true }),
      x.sum({ axis: [1], keepDims: true }),
      x.sum(1, true),
    ]) {
      assert.deepEqual(sums.toArray(), [[6], [15]]);
    }
    assert.deepEqual(x.sum(null, { keepDims: true }).toArray(), [[21]]);
    assert.equal(x.sum(undefined, { keepDims: undefined }).item(), 21);
    assert.deepEqual(x.gather([2], 1).toArray(), x.gather([2], { axis: 1 }).toArray());
    assert.equal(df.zeros([1], "int32").dtype, "int32");
    assertRefused(() => x.sum(0, { axis: 1 }), /sum: axis is given twice/);
    assertRefused(() => x.softmax(0, 1), /softmax: too many arguments/);
  });

  it("an unknown one is refused by name", () => {
    const calls = {
      zeros: [[1]],
      fill: [[1], 0],
      range: [3],
      linspace: [0, 1, 2],
      eye: [2],
      zerosLike: [x],
      oneHot: [[0], 2],
      sum: [x, 0],
      logSumExp: [x],
      argMax: [x, 0],
      cumsum: [x],
      softmax: [x],
      gelu: [x],
      leakyRelu: [x],
      matmul: [x, x],
      gather: [x, [0]],
      concat: [[x, x], 0],
      stack: [[x]],
      split: [x, 2],
      unstack: [x],
      squeeze: [x],
      transpose: [x],
      pad: [x, []],
      stridedSlice: [x, [0], [1]],
      sort: [x],
      topK: [x],
      conv2d: [image, filter],
      conv2dTranspose: [image, filter],
      maxPool: [image, 2],
      resize: [image, [2, 2]],
    };
    for (const [name, args] of Object.entries(calls)) {
      assertRefused(
        () => df[name](...args, { keep_dims: true }),
        new RegExp(`${name}: .*keep_dims`),
      );
    }
  });

  it("a value of the wrong kind is refused", () => {
    assertRefused(() => x.sum(0, { keepDims: "no" }), /sum: keepDims must be true or false/);
    assertRefused(() => x.leakyRelu({ alpha: "0.1" }), /leakyRelu: .*alpha/);
    assertRefused(() => x.sort({ direction: "up" }), /"ascending" or "descending", got .*up/);
    assertRefused(() => image.resize([2, 2], { method: "bicubic" }), /resize: method .*bicubic/);
    assertRefused(() => image.conv2d(filter, { padding: "full" }), /conv2d: padding .*full/);
    assertRefused(() => image.conv2d(filter, { padding: [1, 2, 3] }), /conv2d: padding/);
    assertRefused(() => image.conv2d(filter, { padding: -1 }), /conv2d: .*padding.*-1/);
    assertRefused(() => image.conv2d(filter, { strides: [1, 2, 1] }), /conv2d: strides/);
    assertRefused(() => image.conv2d(filter, { strides: 0 }), /conv2d: strides/);
    assertRefused(() => image.avgPool(2, { padding: 1 }), /avgPool: padding/);
    assertRefused(() => image.maxPool(), /maxPool: size/);
    assertRefused(
      () =>
        x.pad(
          [
            [1, 1],
            [1, 1],
          ],
          { mode: "reflect", value: 1 },
        ),
      /takes no value/,
    );
  });
});

describe("bad arguments", () => {
  const cases = [
    [() => x.add(), /add: .*undefined/],
    [() => x.add(null), /add: .*null/],
    [() => x.add("1"), /add: /],
    [() => df.exp({}), /exp: /],
    [() => x.add([1, 2]), /add: .*\[2,3\].*\[2\]/],
    [() => x.matmul(x), /matmul: inner sizes differ/],
    [() => x.matmul(1), /matmul: .*rank/],
    [() => x.clip(2, 1), /clip: min 2 is above max 1/],
    [() => x.sum(2), /sum: axis 2/],
    [() => x.softmax(2), /softmax: axis 2/],
    [() => x.sort(-3), /sort: axis -3/],
    [() => df.sort(1), /sort: .*scalar/],
    [() => x.reshape([4, -1]), /reshape: .*\[4,-1\]/],
    [() => x.reshape([null, 3]), /reshape: .*null/],
    [() => x.transpose([0, -3]), /transpose: axis -3/],
    [() => x.slice([0, 2], [1, 2]), /slice: .*out of range/],
    [() => x.slice([0, 0, 0]), /slice: .*each axis/],
    [() => x.split(2, 1), /split: .*2 equal parts/],
    [() => x.unstack(2), /unstack: axis 2/],
    [() => x.topK(4), /topK: .*4/],
    [() => x.ensureShape([3, null]), /ensureShape: expected float32\[3,null\]/],
    [() => df.concat([]), /concat: .*at least one/],
    [() => df.concat([x], 2), /concat: axis 2/],
    [() => df.zeros([-1]), /zeros: .*negative/],
    [() => df.zeros(), /zeros: .*undefined/],
    [() => df.eye(-1), /eye: .*negative/],
    [() => df.range(0, 5, 0), /range: .*step/],
    [() => df.range(), /range: .*undefined/],
    [() => df.einsum("ij,jk->ik", x), /einsum: .*2 operands, got 1/],
    [() => df.einsum("i j=>i", x), /einsum: expected an equation/],
    [() => df.einsum(x, x), /einsum: expected an equation/],
    [() => df.einsum("ij,jk,kl", x, x, x), /einsum: label j/],
    [() => x.conv2d(filter), /conv2d: the input must have rank 4/],
    [() => x.conv2dTranspose(filter), /conv2dTranspose: the input must have rank 4/],
    [() => image.conv2dTranspose(filter, [9, 9]), /conv2dTranspose: /],
  ];

  it("are refused in the name of the op, and leave nothing behind", () => {
    const before = df.memory().liveBytes;
    for (const [call, message] of cases) assertRefused(call, message);
    assert.equal(df.memory().liveBytes, before);
  });

  it("are refused while tracing too", () => {
    for (const [call, message] of cases) assertRefused(() => df.fn(call)(), message);
  });

  it("an impossible size is refused, and the next call works", () => {
    assertRefused(() => df.zeros([2 ** 20, 2 ** 20]), /too large/, "ResourceExhausted");
    assertRefused(() => x.tile([2 ** 30, 2 ** 30]), /too large/, "ResourceExhausted");
    assert.equal(x.sum().item(), 21);
  });
});

describe("in a trace", () => {
  it("shapes stay as well known as they can", () => {
    assert.deepEqual(
      inferred([null, 3, 4], (x) => x.reshape([x.dim(0), -1])),
      [null, 12],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => df.zeros([x.dim(0), x.dim(1), 2])),
      [null, 3, 2],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => x.onesLike({ dtype: "bool" })),
      [null, 3],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => df.range(x.dim(1))),
      [3],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => df.eye(x.dim(1))),
      [3, 3],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => x.slice([1, 1])),
      [null, 2],
    );
    assert.deepEqual(
      inferred([null, 3], (x) =>
        x.pad([
          [0, x.dim(0)],
          [1, 1],
        ]),
      ),
      [null, 5],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => x.argSort(0)),
      [null, 3],
    );
    assert.deepEqual(
      inferred([null, 3], (x) => x.segmentMean(x.argMax(1), x.dim(0))),
      [null, 3],
    );
    assert.deepEqual(
      inferred([null, 4, 4, 2], (x) => x.conv2dTranspose(filter, { strides: 2 })),
      [null, 9, 9, 2],
    );
    assert.deepEqual(
      inferred(null, (x) => x.mean()),
      [],
    );
    assert.deepEqual(
      inferred(null, (x) => x.logSumExp()),
      [],
    );
    assert.deepEqual(
      inferred(null, (x) => x.ensureShape([null, 2])),
      [null, 2],
    );
  });

  it("zerosLike and onesLike of a known shape can start a variable", () => {
    let total;
    const accumulate = df.fn((x) => {
      total ??= df.variable(x.zerosLike().add(x.onesLike()));
      total.assignAdd(x);
      return total.read();
    });
    accumulate(df.tensor([1, 2]));
    assert.deepEqual(accumulate(df.tensor([1, 2])).toArray(), [3, 5]);
  });

  it("what fixes the number of results must be known", () => {
    assertRefused(() => whileTracing([null], (x) => x.unstack()), /unstack: .*no known size/);
    assertRefused(
      () => whileTracing([null], (x) => x.split(x.dim(0))),
      /split: .*known while tracing/,
    );
    assertRefused(() => whileTracing([null, 2], (x) => df.zeros(x.shape)), /dim/);
  });

  it("an axis is checked when it becomes known", () => {
    const f = df.fn((x, axis) => x.softmax(axis), {
      inputSignature: [df.spec(null), df.spec([], "int32")],
    });
    for (const axis of [2, -3]) assertRefused(() => f(x, axis), /out of range|not in/);
  });
});

it("an op gives a variable's value at the time, even if it changes nothing", () => {
  const v = df.variable([1, 2]);
  const results = [
    v.cast("float32"),
    v.identity(),
    df.concat([v]),
    v.clip(null, null),
    v.reshape([2]),
  ];
  v.assign([3, 4]);
  for (const result of results) assert.deepEqual(result.toArray(), [1, 2]);
});

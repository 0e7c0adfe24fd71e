// Making tensors and specs, and reading them.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import { inspect } from "node:util";
import vm from "node:vm";
import * as df from "defun";
import { assertRefused } from "../support/assertions.js";

const summary = (x) => [x.dtype, x.shape, x.toArray()];

describe("tensor", () => {
  it("takes its dtype from the values", () => {
    assert.deepEqual(summary(df.tensor(1.5)), ["float32", [], 1.5]);
    assert.deepEqual(summary(df.tensor([[1n], [2n]])), ["int64", [2, 1], [[1n], [2n]]]);
    assert.deepEqual(summary(df.tensor([true, false])), ["bool", [2], [true, false]]);
    assert.deepEqual(summary(df.tensor(["é", ""])), ["string", [2], ["é", ""]]);
    assert.deepEqual(summary(df.tensor([[], []])), ["float32", [2, 0], [[], []]]);
  });

  it("keeps the type of a typed array, or takes the nearest", () => {
    const dtypes = [
      [Float32Array, "float32"],
      [Float64Array, "float64"],
      [Int32Array, "int32"],
      [Uint8Array, "uint8"],
      [Uint8ClampedArray, "uint8"],
      [Int8Array, "int32"],
      [Int16Array, "int32"],
      [Uint16Array, "int32"],
      [Uint32Array, "int32"],
    ];
    for (const [Type, dtype] of dtypes)
      assert.deepEqual(summary(df.tensor(Type.of(1, 2))), [dtype, [2], [1, 2]]);
    assert.equal(df.tensor(BigUint64Array.of(1n)).dtype, "int64");
    assert.equal(df.tensor(vm.runInNewContext("new Float64Array(2)")).dtype, "float64");
    assert.deepEqual(summary(df.tensor([Int32Array.of(1), Int32Array.of(2)])), [
      "int32",
      [2, 1],
      [[1], [2]],
    ]);
  });

  it("copies unless told to adopt", () => {
    const values = Float32Array.of(1, 2, 3, 4);
    const copied = df.tensor(values, { shape: [-1, 2] });
    assert.equal(df.tensor(values, { copy: false }).view(), values);
    values[0] = 9;
    copied.data()[1] = 9;
    copied.shape[0] = 9;
    assert.deepEqual(copied.toArray(), [
      [1, 2],
      [3, 4],
    ]);
    const bytes = df.tensor(Buffer.from([1, 2]), { copy: false });
    bytes.data()[0] = 9;
    assert.deepEqual(bytes.toArray(), [1, 2]);
  });

  it("stacks tensors that are among the values", () => {
    const one = df.tensor(1, { dtype: "int32" });
    assert.deepEqual(
      summary(
        df.tensor([
          [2, one],
          [3, 4],
        ]),
      ),
      [
        "int32",
        [2, 2],
        [
          [2, 1],
          [3, 4],
        ],
      ],
    );
  });

  it("keeps any bytes of a string", () => {
    const bytes = [Uint8Array.of(0, 255, 0), new TextEncoder().encode("\ufeffa".repeat(30))];
    const copy = df.tensor(bytes, { dtype: "string" }).identity();
    assert.deepEqual(copy.bytes(), bytes);
    assert.equal(copy.toArray()[1], "\ufeffa".repeat(30));
  });

  it("refuses what is no tensor, and says where", () => {
    const cyclic = [];
    cyclic.push(cyclic, cyclic);
    const cases = [
      [[[1, 2], [3]], {}, /ragged: expected an array of 2 at \[1\], got an array of 1/],
      [[1, [2]], {}, /ragged: expected an element at \[1\]/],
      [[1, "2"], {}, /"2" does not fit float32/],
      [[1, null], {}, /cannot make a tensor of null/],
      [new Array(3), {}, /undefined/],
      [{}, {}, /cannot make a tensor of an object/],
      [cyclic, {}, /cyclic/],
      [1.5, { dtype: "int32" }, /1.5 does not fit int32/],
      [2n ** 63n, {}, /does not fit int64/],
      [Uint32Array.of(2 ** 31), {}, /2147483648 does not fit int32/],
      [[2], { dtype: "bool" }, /2 does not fit bool/],
      [[1, 2, 3], { shape: [2, 2] }, /3 elements do not make the shape \[2,2\]/],
      [[1], { shape: [1.5] }, /whole number/],
      [1, { dtype: "half" }, /"half"/],
      [1, { dType: "int32" }, /unknown option "dType"/],
      [df.tensor(1), { dtype: "int32" }, /cast/],
    ];
    for (const [values, options, message] of cases)
      assertRefused(() => df.tensor(values, options), message);
    const huge = new Array(2 ** 20).fill(0).fill(new Float32Array(2 ** 20));
    assertRefused(() => df.tensor(huge), /more than the/, "ResourceExhausted");
  });

  it("says so when an adopted buffer has been detached", () => {
    const values = new Float32Array(4);
    const x = df.tensor(values, { copy: false });
    structuredClone(values.buffer, { transfer: [values.buffer] });
    assertRefused(() => x.neg(), /detached/, "FailedPrecondition");
  });
});

describe("reading a tensor", () => {
  it("gives one element to item and to operators, and no more", () => {
    assert.equal(df.tensor([[2]]).item(), 2);
    assert.ok(df.tensor(2) > 1);
    assertRefused(() => df.tensor([1, 2]).item(), /one element, got float32\[2\]/);
    assertRefused(() => df.tensor([1, 2]) + 1, /use an op such as add/);
  });

  it("prints short text", () => {
    assert.equal(inspect({ x: df.tensor([0.1, -0]) }), "{ x: float32[2] [0.1, -0] }");
    assert.equal(String(df.range(1000)), "int32[1000] [0, 1, 2, ..., 997, 998, 999]");
    assert.ok(String(df.zeros(Array(8).fill(5))).length < 2000);
  });
});

describe("what a trace does not know", () => {
  const traced = (shape, body) => df.fn((x) => void body(x)).concrete(df.spec(shape));

  it("reads as unknown", () => {
    traced([null, 3], (x) =>
      assert.deepEqual([x.shape, x.rank, x.size], [[df.unknown, 3], 2, df.unknown]),
    );
    traced(null, (x) => assert.ok(x.shape === df.unknown && x.rank === df.unknown));
    assert.equal(String(df.spec([df.unknown, 3], "int32")), "int32[null,3]");
  });

  it("cannot be used as a number", () => {
    for (const use of [
      (x) => x.shape[0] * 2,
      (x) => x.size > 0,
      (x) => x.reshape([x.shape[0], 3]),
    ]) {
      assertRefused(() => traced([null, 3], use), /not known while tracing.*x\.dim/);
    }
    assertRefused(() => traced(null, (x) => x.shape[0]), /not known while tracing/);
  });

  it("is given by dim at run time", () => {
    const f = df.fn((x) => [x.dim(0), x.dim(-1)], { inputSignature: [df.spec(null)] });
    assert.deepEqual(f([[1, 2, 3]]).map(summary), [
      ["int32", [], 1],
      ["int32", [], 3],
    ]);
    assertRefused(() => f(1), /out of range/);
    assertRefused(() => df.tensor([1]).dim(1), /dim: axis 1/);
  });
});

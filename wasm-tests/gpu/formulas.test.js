// Elementwise formulas over their whole ranges, against JavaScript's numbers and the CPU.
import assert from "node:assert/strict";
import * as df from "defun";
import { applyAll, ops } from "../../dist/core.js";
import { assertLikeCpu, noise, observedOnGpu } from "./support/device.js";
import { test } from "./support/host.js";

const COUNT = 8192;
const EPSILON = 2 ** -23;
// A device may flush what is smaller.
const SMALLEST_NORMAL = 2 ** -126;
const EDGES = [Number.NaN, Infinity, -Infinity, 0, 1, -1, 2, -2, 0.5, -3, 3.4e38, -3.4e38, 2e-38];

const op =
  (name, attrs) =>
  (...inputs) =>
    applyAll(ops[name], inputs, attrs)[0];
const draws = () => noise([COUNT]).view().slice();
/** Both signs, with exponents spread evenly from `low` to `high`. */
function sizes(low, high) {
  const signs = draws();
  return draws().map((u, i) => Math.sign(signs[i]) * 2 ** (low + ((u + 1) / 2) * (high - low)));
}
const within = (limit) => draws().map((u) => u * limit);
const joined = (...parts) => Float32Array.from(parts.flatMap((part) => [...part]));
const pairsOf = (values) => [
  values.flatMap((x) => values.map(() => x)),
  values.flatMap(() => values),
];

async function onGpu(callback, args) {
  const f = df.fn(callback);
  const { result, error, fallbacks, dispatches } = await observedOnGpu(f, args);
  f.dispose();
  if (error) throw error;
  assert.deepEqual([fallbacks, dispatches.length > 0], [[], true]);
  return result;
}

async function assertWithin(epsilons, name, reference, ...operands) {
  const args = operands.map((values) => df.tensor(values));
  for (const [i, actual] of (await onGpu(op(name), args)).view().entries()) {
    const at = operands.map((values) => values[i]);
    const expected = Math.fround(reference(...at, i));
    const allowed = Math.max(epsilons * EPSILON * Math.abs(expected), SMALLEST_NORMAL);
    const agrees = Number.isFinite(expected)
      ? Math.abs(actual - expected) <= allowed
      : Object.is(actual, expected);
    if (!agrees) assert.fail(`${name}(${at}) is ${actual}, expected ${expected}`);
  }
}

const nearOne = sizes(-24, -1).map((x, i) => (1 + x) * (i % 2 ? 1 : -1));
const nearRightAngles = within(1e4).map((x) => (Math.round(x) * Math.PI) / 2);
const WIDE = joined(EDGES, sizes(-126, 128), within(4), within(100), nearOne, nearRightAngles);
const halfEven = (x) => (Math.abs(x % 1) === 0.5 ? 2 * Math.round(x / 2) : Math.round(x));

const FUNCTIONS = {
  Exp: [2, Math.exp],
  Expm1: [4, Math.expm1],
  Log: [2, Math.log],
  Log1p: [3, Math.log1p],
  Sqrt: [4, Math.sqrt],
  Rsqrt: [2, (x) => 1 / Math.sqrt(x)],
  Reciprocal: [1, (x) => 1 / x],
  Sin: [3, Math.sin],
  Cos: [3, Math.cos],
  Tan: [6, Math.tan],
  Asin: [6, Math.asin],
  Acos: [6, Math.acos],
  Atan: [3, Math.atan],
  Sinh: [3, Math.sinh],
  Cosh: [3, Math.cosh],
  Tanh: [6, Math.tanh],
  Asinh: [5, Math.asinh],
  Acosh: [5, Math.acosh],
  Atanh: [5, Math.atanh],
  Sigmoid: [5, (x) => 1 / (1 + Math.exp(-x))],
  Softplus: [4, (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)))],
  Elu: [4, (x) => (x < 0 ? Math.expm1(x) : x)],
  Relu: [0, (x) => Math.max(x, 0)],
  Floor: [0, Math.floor],
  Ceil: [0, Math.ceil],
};

for (const [name, [epsilons, reference]] of Object.entries(FUNCTIONS)) {
  test(`${name} is within ${epsilons} epsilons everywhere`, () =>
    assertWithin(epsilons, name, reference, WIDE));
}

test("Round takes halves to even numbers", () =>
  assertWithin(
    0,
    "Round",
    halfEven,
    joined(
      WIDE,
      within(99).map((x) => Math.round(x) / 2),
    ),
  ));

test("Erf and Erfc are near the CPU's float64", async () => {
  for (const name of ["Erf", "Erfc"]) {
    const expected = op(name)(df.tensor(WIDE).cast("float64")).view().slice();
    await assertWithin(8, name, (_, i) => expected[i], WIDE);
  }
});

const [edgesX, edgesY] = pairsOf(EDGES);
const LEFT = joined(edgesX, sizes(-126, 128), within(100), within(1e4).map(Math.round));
const RIGHT = joined(
  edgesY,
  sizes(-126, 128),
  within(9),
  within(9)
    .map(Math.ceil)
    .map((y) => y || 7),
);

test("quotients and remainders of floats", async () => {
  const floorMod = (x, y) => (x % y !== 0 && x % y < 0 !== y < 0 ? (x % y) + y : x % y);
  await assertWithin(1, "RealDiv", (x, y) => x / y, LEFT, RIGHT);
  await assertWithin(0, "FloorMod", floorMod, LEFT, RIGHT);
  const [x, y] = [LEFT, RIGHT].map((values) => values.slice(-2 * COUNT));
  await assertWithin(0, "FloorDiv", (x, y) => Math.floor(Math.fround(x / y)), x, y);
});

test("Atan2, Maximum and Minimum of any pair", async () => {
  await assertWithin(3, "Atan2", Math.atan2, LEFT, RIGHT);
  await assertWithin(0, "Maximum", (x, y) => Math.max(x, y), LEFT, RIGHT);
  await assertWithin(0, "Minimum", (x, y) => Math.min(x, y), LEFT, RIGHT);
});

test("powers are accurate out to overflow, and whole ones are exact", async () => {
  // JavaScript departs from C where the base is 1 or -1.
  const power = (x, y) => (x === 1 || (x === -1 && Math.abs(y) === Infinity) ? 1 : x ** y);
  const bases = joined(sizes(-126, 128), within(2), nearOne).map(Math.abs);
  const targets = joined(within(130), within(130), within(130));
  const exponents = bases.map((x, i) => targets[i] / Math.log2(x));
  await assertWithin(8, "Pow", power, joined(LEFT, bases), joined(RIGHT, exponents));
  const [x, y] = pairsOf([-10, -7, -3, -2, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
  const isExact = (_, i) => y[i] >= 0 && Math.fround(x[i] ** y[i]) === x[i] ** y[i];
  await assertWithin(0, "Pow", power, joined(x.filter(isExact)), joined(y.filter(isExact)));
});

test("softmax ignores what is masked by -Infinity, and keeps a NaN", async () => {
  const x = df.tensor([
    [1, -Infinity, 2, -Infinity],
    [1, Number.NaN, 2, 3],
  ]);
  await assertLikeCpu((x) => [x.softmax(), x.logSoftmax(), x.relu().tanh().max(1)], [x]);
});

const INTS = [0, 1, -1, 2, -3, 7, 31, 32, 65535, 65536, 16777217, 2 ** 31 - 1, -(2 ** 31)];
const LONGS = [
  ...INTS.map(BigInt),
  ...[31n, 32n, 40n, 62n].flatMap((n) => [
    2n ** n,
    -(2n ** n) - 1n,
    2n ** n + 2n ** (n - 24n) + 1n,
  ]),
  2n ** 63n - 1n,
  -(2n ** 63n),
];
const BOTH = "AddV2 Sub Mul Maximum Minimum Less LessEqual Greater GreaterEqual Equal NotEqual";

for (const [dtype, values, names] of [
  ["int32", INTS, `${BOTH} SquaredDifference LeftShift RightShift`],
  ["int64", LONGS, `${BOTH} BitwiseXor`],
]) {
  test(`${dtype} arithmetic wraps and rounds down as on the CPU`, async () => {
    const args = pairsOf(values).map((part) => df.tensor(part, { dtype }));
    await assertLikeCpu((x, y) => names.split(" ").map((name) => op(name)(x, y)), args);
    await assertLikeCpu((x, y) => {
      const divisor = df.where(y.equal(0), 5, y);
      return [df.floorDiv(x, divisor), df.mod(x, divisor), x.abs(), x.neg()];
    }, args);
  });
}

test("a zero divisor and a negative power of an integer are errors", async () => {
  for (const [name, dtype, culprit, message] of [
    ["FloorDiv", "int32", 0, /integer division by zero/],
    ["FloorMod", "int32", 0, /integer division by zero/],
    ["FloorDiv", "int64", 0, /integer division by zero/],
    ["Pow", "int32", -3, /negative power -3/],
  ]) {
    const withOne = (value) =>
      df.tensor(
        Array.from({ length: 100 }, (_, i) => (i === 77 ? value : 3)),
        { dtype },
      );
    await assertLikeCpu(op(name), [withOne(-9), withOne(2)]);
    await assert.rejects(onGpu(op(name), [withOne(-9), withOne(culprit)]), {
      code: "InvalidArgument",
      message,
    });
  }
});

test("casts saturate or wrap as on the CPU", async () => {
  const limits = [31, 32, 63].flatMap((n) => [2 ** n, -(2 ** n), 2 ** n * (1 - 2 ** -24)]);
  const sources = [
    df.tensor(joined(EDGES, limits, sizes(-2, 70))),
    df.tensor(INTS, { dtype: "int32" }),
    df.tensor(LONGS, { dtype: "int64" }),
    df.tensor([0, 1, 128, 255, 7], { dtype: "uint8" }),
    df.tensor([true, false, true]),
  ];
  const casts = (x) =>
    ["float32", "int32", "int64", "bool"].flatMap((DstT) =>
      [false, true].map((_wrap) => op("Cast", { DstT, _wrap })(x)),
    );
  for (const x of sources) await assertLikeCpu(casts, [x], 0);
});

test("rounding to float16 and bfloat16 is the CPU's", async () => {
  const ties = within(4096).map((x) => Math.round(x) * 2 ** -25);
  const x = df.tensor(joined(EDGES, [65519, 65520, 2049, 2051, 257, 259], sizes(-30, 20), ties));
  await assertLikeCpu(
    (x) => [op("_RoundToFloat16")(x).mul(2 ** 24), op("_RoundToBfloat16")(x).mul(2 ** 40)],
    [x],
    0,
  );
});

test("operands broadcast, four at a time and one by one", async () => {
  for (const shapes of [
    [[3, 1, 8], [5, 1], [8]],
    [[4, 1, 3], [2, 1], [3]],
    [
      [3, 1, 7],
      [5, 1],
      [3, 5, 1],
    ],
    [[2, 1, 2, 1], [3, 1, 2], []],
    [
      [6, 1],
      [1, 2],
      [6, 2],
    ],
  ]) {
    await assertLikeCpu(
      (x, y, z) => [
        df.where(x.less(y), y.mul(z), x),
        x.mul(9).cast("int64").greater(y.mul(9).cast("int64")),
      ],
      shapes.map(noise),
    );
  }
});

test("a fallback says whether the op or only its dtype has no kernel", async () => {
  const reasonFor = async (name, x) => {
    const f = df.fn((x) => op(name)(x));
    const { fallbacks } = await observedOnGpu(f, [x]);
    f.dispose();
    return fallbacks.map(({ reason }) => reason);
  };
  assert.deepEqual(await reasonFor("Lgamma", noise([100])), ["it has no GPU kernel"]);
  assert.deepEqual(await reasonFor("Sign", noise([100]).cast("int64")), [
    "it has no GPU kernel for its dtype",
  ]);
});

// The gradient rule of every op in the table, against finite differences.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { apply, applyAll, ops } from "../../dist/core.js";
import { familyNames, readFamily } from "../reference/families.js";
import { applyCase } from "../reference/run.js";
import { readTensor } from "../reference/tensors.js";
import { int } from "../support/tensors.js";
import { COMPLEX64, checkGradients, FLOAT32, inDomain, sample } from "./differences.js";

const FLOAT_BITS = (1 << df.spec([], "float32").code) | (1 << df.spec([], "float64").code);
const FLOAT64_BIT = 1 << df.spec([], "float64").code;

const takesFloat64 = ({ inputs, outputs }) =>
  [...inputs, ...outputs].every(({ dtypes }) => !(dtypes & FLOAT_BITS) || dtypes & FLOAT64_BIT);

// The second order costs more, so only some of an op's cases are taken that far.
const SECOND_ORDER_CASES = 3;

const recorded = new Map();
for (const family of familyNames.map(readFamily)) {
  for (const step of family.cases.filter(({ smooth }) => smooth)) {
    recorded.set(step.op, [...(recorded.get(step.op) ?? []), { family, step }]);
  }
}

// The extreme of an empty segment is the largest float in size, which would swamp any sum.
const tamed = (y) => (y.dtype.startsWith("float") ? df.where(y.abs().greater(1e30), 0, y) : y);

const hasComplex = (family, { inputs, outputs }) =>
  [...inputs, ...outputs].some((index) => family.tensors[index].startsWith("complex"));

function checkCase({ family, step }, order) {
  const isComplex = hasComplex(family, step);
  const isExact = !isComplex && takesFloat64(ops[step.op].info) && step.attrs?.DstT !== "float32";
  const inputs = step.inputs
    .map((index) => readTensor(family.tensors[index]))
    .map((x) => (isExact && x.dtype === "float32" ? x.cast("float64") : x));
  const precision = isExact ? undefined : isComplex ? COMPLEX64 : FLOAT32;
  const options = { argnums: step.smooth, order, precision };
  try {
    const program = (...args) => applyCase(family, step, inDomain(step.op, args)).map(tamed);
    checkGradients(program, inputs, options);
  } catch (error) {
    assert.fail(`${inputs.join(", ")} ${JSON.stringify(step.attrs)}: ${error.message}`);
  }
}

const long = (values) => df.tensor(values, { dtype: "int64" });
const ANY = int(-1);
const HOLDS = { element_dtype: "float64" };
const listOf = (rows) => apply(ops.TensorListFromTensor, [rows, ANY]);
const stacked = (list) => [apply(ops.TensorListStack, [list, int([2])], HOLDS)];
const [ROWS, ROW] = [sample([3, 2]), sample([2], 1)];

// For ops that need others around them, or have no recorded case. Each is of some rows and one more.
const PROGRAMS = {
  TensorListFromTensor: (rows) => stacked(listOf(rows)),
  TensorListStack: (rows, row) => stacked(listOf(rows.mul(row))),
  TensorListGetItem: (rows) =>
    [2, 0, 2].map((i) => apply(ops.TensorListGetItem, [listOf(rows), int(i), ANY], HOLDS)),
  TensorListSetItem: (rows, row) =>
    [1, 4].flatMap((i) =>
      stacked(
        apply(ops.TensorListSetItem, [listOf(rows), int(i), row], {
          resize_if_index_out_of_bounds: i > 2,
        }),
      ),
    ),
  TensorListPushBack: (rows, row) => stacked(apply(ops.TensorListPushBack, [listOf(rows), row])),
  TensorListPopBack: (rows) => {
    const pop = () => applyAll(ops.TensorListPopBack, [listOf(rows), ANY], HOLDS);
    const [rest, last] = pop();
    return [...stacked(rest), last, pop()[1], ...stacked(pop()[0])];
  },
  TensorListResize: (rows) =>
    [2, 5].flatMap((size) => stacked(apply(ops.TensorListResize, [listOf(rows), int(size)]))),
  TensorListGather: (rows) => [
    apply(ops.TensorListGather, [listOf(rows), int([2, 0, 2]), ANY], HOLDS),
  ],
  TensorListScatterV2: (rows) =>
    stacked(apply(ops.TensorListScatterV2, [rows, int([3, 0, 1]), ANY, int(5)])),
  TensorListScatterIntoExistingList: (rows, row) =>
    stacked(
      apply(ops.TensorListScatterIntoExistingList, [listOf(rows), rows.mul(row), int([4, 0, 2])]),
    ),
  TensorListConcatV2: (rows) => [
    apply(ops.TensorListConcatV2, [listOf(rows), ANY, long([])], HOLDS),
  ],
  TensorListSplit: (rows) => {
    const pieces = apply(ops.TensorListSplit, [rows, ANY, long([2, 0, 1])]);
    return [apply(ops.TensorListGetItem, [pieces, int(2), ANY], HOLDS)];
  },
  IdentityN: (rows, row) => applyAll(ops.IdentityN, [rows, int(1), row]).slice(1),
};

// These are checked in the other files here.
const ELSEWHERE = [
  ...["ReadVariableOp", "ResourceGather"],
  ...["StatefulPartitionedCall", "If", "Case", "While", "PyFunc", "PyFuncStateless"],
  // Its gradient is an error; see ../saved-model/structures.test.js.
  "PreventGradient",
  // See ../ops/quantize.test.js.
  "_QuantizedMatMul",
  // Their gradients are right on average, and not for each seed; see ../ops/distributions.test.js.
  ...["StatelessRandomGammaV2", "StatelessRandomGammaV3"],
];

// Steps, whose gradient is that of the identity by design, and not what differences would find.
const STRAIGHT_THROUGH = ["_RoundToFloat16", "_RoundToBfloat16"];

describe("a gradient passes unrounded through", () => {
  for (const name of STRAIGHT_THROUGH) {
    it(name, () => {
      const weights = df.tensor([1 + 2 ** -20, -1e-10, 1e10]);
      const weighted = (x) => apply(ops[name], [x]).mul(weights).sum();
      assert.deepEqual(
        df
          .grad(weighted)(df.tensor([0.1, -3, 2049]))
          .toArray(),
        weights.toArray(),
      );
    });
  }
});

describe("gradients match finite differences", () => {
  for (const [name, op] of Object.entries(ops)) {
    if (ELSEWHERE.includes(name) || STRAIGHT_THROUGH.includes(name)) continue;
    if (!(op.info.differentiable || name in PROGRAMS)) continue;
    it(name, () => {
      if (name in PROGRAMS) return checkGradients(PROGRAMS[name], [ROWS, ROW]);
      assert.ok(recorded.has(name), "no reference case is marked as smooth");
      const counts = new Map();
      for (const each of recorded.get(name)) {
        const isComplex = hasComplex(each.family, each.step);
        counts.set(isComplex, (counts.get(isComplex) ?? 0) + 1);
        checkCase(each, counts.get(isComplex) <= SECOND_ORDER_CASES ? 2 : 1);
      }
    });
  }
});

// `vmap` of every op that has recorded cases, against a loop over the batch. VMAP_CASES sets how many
// cases of each op are taken.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { ops } from "../../dist/core.js";
import { familyNames, readFamily } from "../reference/families.js";
import { applyCase } from "../reference/run.js";
import { readTensor } from "../reference/tensors.js";
import { assertAlike, callTraced, looped, withFallbacks } from "./support.js";

const CASES = Number(process.env.VMAP_CASES ?? 4);

const recorded = new Map();
for (const family of familyNames.map(readFamily)) {
  for (const step of family.cases.filter(({ op, inputs }) => op in ops && inputs.length > 0)) {
    recorded.set(step.op, [...(recorded.get(step.op) ?? []), { family, step }]);
  }
}

/** Up to `count` items, from all along the list. */
const spread = (items, count) =>
  items.filter(
    (_, i) =>
      Math.floor((i * count) / items.length) !== Math.floor(((i - 1) * count) / items.length),
  );

const isData = (x) => /float|complex/.test(x.dtype);

const isPadding = ({ op }, input) =>
  /padding_value|constant_values/.test(ops[op].info.inputs[input]?.name);

/** Three elements: `x`, and others like it. Integers keep their values, which may be indices. */
function batchOf(x) {
  const turned = x.shape.length > 0 ? x.reverse([0]) : x;
  return df.stack(isData(x) ? [x, x.mul(0.75), x.mul(0.5)] : [x, turned, x]);
}

/** Which inputs to map over: each alone, all the floats, and all. */
function choicesOf(inputs) {
  const masks = [
    ...inputs.slice(0, 3).map((_, i) => inputs.map((_, j) => i === j)),
    inputs.map(isData),
    inputs.map(() => true),
  ];
  const distinct = new Map(
    masks.filter((mask) => mask.includes(true)).map((mask) => [String(mask), mask]),
  );
  return [...distinct.values()].map((mask) => mask.map((mapped) => (mapped ? 0 : null)));
}

const WAYS = {
  eagerly: (f, args) => f(...args),
  "with unknown sizes": (f, args) => callTraced(f, args, (shape) => shape.map(() => null)),
  "with unknown rank": (f, args) => callTraced(f, args, () => null),
};

/** Gives whether the op ran in a loop, although only floats were mapped. */
function checkCase({ family, step }) {
  const inputs = step.inputs.map((index) => readTensor(family.tensors[index]));
  const f = (...args) => applyCase(family, step, args);
  let loops = false;
  for (const inAxes of choicesOf(inputs)) {
    const args = inputs.map((x, i) => (inAxes[i] === null ? x : batchOf(x)));
    let expected;
    try {
      expected = looped(f, args, inAxes);
    } catch {
      expected = undefined;
    }
    for (const [how, way] of Object.entries(WAYS)) {
      const run = () => withFallbacks(() => way(df.vmap(f, { inAxes }), args));
      try {
        if (!expected) {
          assert.throws(run, { name: "DefunError" });
          continue;
        }
        const { result, fallbacks } = run();
        assertAlike(result, expected, 2e-5);
        const onlyData = inputs.every(
          (x, i) => inAxes[i] === null || (isData(x) && !isPadding(step, i)),
        );
        loops ||= how === "eagerly" && onlyData && fallbacks.length > 0;
      } catch (error) {
        const shown = inputs.map((x) => String(x).slice(0, 70)).join(", ");
        assert.fail(
          `${how}, over ${JSON.stringify(inAxes)} of ${shown} ${JSON.stringify(step.attrs)}: ${error.message}`,
        );
      }
    }
  }
  return loops;
}

// The kinds of op that never need the loop when floats are mapped, and their exceptions.
const VECTORISED =
  "identity view movement gather shape elementwise reduction scan rowwise matrixwise product image scatter".split(
    " ",
  );
const LOOPED = ["SparseToDense", "SparseTensorDenseMatMul"];

for (const [name, cases] of recorded) {
  it(`vmap of ${name} is a loop of it`, () => {
    const [failing, passing] = [true, false].map((fails) =>
      cases.filter(({ step }) => !!step.error === fails),
    );
    const loops = [...spread(passing, CASES), ...spread(failing, CASES / 2)].map(checkCase);
    if (VECTORISED.includes(ops[name].info.kind) && !LOOPED.includes(name)) {
      assert.ok(!loops.includes(true), "it was not vectorised");
    }
  });
}

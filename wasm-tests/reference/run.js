// Runs recorded cases through the core, and checks them against what TensorFlow did.
import assert from "node:assert/strict";
import * as df from "defun";
import { applyAll, ops } from "../../dist/core.js";
import { inTier } from "../support/tiers.js";
import { assertRecorded, decode, readTensor } from "./tensors.js";

/** Applies the op of a recorded case, with its attributes, to `inputs`. Gives every output. */
export function applyCase(family, { op, attrs: recorded = {} }, inputs) {
  const attrs = decode(recorded);
  for (const { name, type } of family.ops[op].attrs) {
    if (type !== "shape" || !(name in attrs)) continue;
    // Here a shape is a spec, which takes in the dtype beside it.
    attrs[name] = df.spec(attrs[name], attrs.dtype ?? attrs.value_dtype ?? inputs[0].dtype);
    delete attrs.dtype;
  }
  return applyAll(ops[op], inputs, attrs);
}

/** Traces `program` for `specs`, and checks its results against the shapes that were inferred. */
function traced(program, specs, args) {
  let inferred;
  const f = df.fn(
    (...inputs) => {
      const outputs = program(...inputs);
      inferred = outputs.map((output) => output.dims);
      return outputs;
    },
    { inputSignature: specs },
  );
  try {
    const outputs = f(...args);
    for (const [i, { shape }] of outputs.entries()) {
      const claimed = inferred[i]?.map((size, axis) => (size < 0 ? shape[axis] : size)) ?? shape;
      assert.deepEqual(claimed, shape, `the shape inferred for output ${i} is wrong`);
    }
    return outputs;
  } finally {
    f.dispose();
  }
}

const withShapes = (shapeOf) => (program, inputs) =>
  traced(
    program,
    inputs.map((x) => df.spec(shapeOf(x), x.dtype)),
    inputs,
  );

const asConstant = (value) => applyAll(ops.Const, [], { value })[0];

const withConstants = (program, inputs) => traced(() => program(...inputs.map(asConstant)), [], []);

const compiled = (way) => (program, inputs) => {
  const { result, events } = inTier("always", () => way(program, inputs));
  assert.ok(events.length > 0, "it was not compiled");
  return result;
};

const interpreted = (way) => (program, inputs) =>
  inTier("never", () => way(program, inputs)).result;

/** The ways to run `program(...inputs)`, which gives an array of tensors. All must agree. */
export const WAYS = {
  eagerly: (program, inputs) => program(...inputs),
  "traced with exact shapes": interpreted(withShapes((x) => x.shape)),
  "traced with unknown sizes": interpreted(withShapes((x) => x.shape.map(() => null))),
  "traced with unknown rank": interpreted(withShapes(() => null)),
  "traced with constant inputs": interpreted(withConstants),
  "compiled for its shapes": compiled(withShapes(() => null)),
  "compiled with constant inputs": compiled(withConstants),
};

/** Runs steps that may share state. An input is a recorded tensor, or [step, output]. */
function checkSteps(family, steps, way) {
  const given = [...new Set(steps.flatMap((step) => step.inputs).filter(Number.isInteger))];
  const program = (...inputs) => {
    const results = [];
    for (const step of steps) {
      const operands = step.inputs.map((input) =>
        Array.isArray(input) ? results[input[0]][input[1]] : inputs[given.indexOf(input)],
      );
      results.push(applyCase(family, step, operands));
    }
    // A handle is recorded as null.
    return steps.flatMap((step, s) => results[s].filter((_, i) => step.outputs?.[i] !== null));
  };
  const run = () =>
    way(
      program,
      given.map((index) => readTensor(family.tensors[index])),
    );

  const { error, message = "" } = steps.at(-1);
  if (error) {
    assert.throws(run, { name: "DefunError", code: error, message: new RegExp(message) });
    return;
  }
  const actual = run();
  const wanted = steps.flatMap(({ outputs, tolerance }) =>
    outputs.filter((index) => index !== null).map((index) => [family.tensors[index], tolerance]),
  );
  assert.equal(actual.length, wanted.length, "the number of outputs");
  for (const [i, [text, tolerance]] of wanted.entries()) assertRecorded(actual[i], text, tolerance);
}

function titleOf(family, { op, inputs, attrs, note }) {
  const operands = inputs.map((index) => family.tensors[index].slice(0, 60)).join("  ");
  return [`${op}(${operands})`, attrs && JSON.stringify(attrs), note].filter(Boolean).join(" ");
}

/** Checks every case and sequence of a family in one of the `WAYS`, and reports all that fail. */
export function checkFamily(family, way) {
  const failures = [];
  const entries = [
    ...family.cases.map((step) => ({ name: titleOf(family, step), steps: [step] })),
    ...family.sequences,
  ];
  for (const { name, steps } of entries) {
    try {
      checkSteps(family, steps, way);
    } catch (error) {
      failures.push(`${name}\n  ${error.message.replace(/\s*\n\s*/g, " ")}`);
    }
  }
  if (failures.length > 0) {
    assert.fail(`${failures.length} of ${entries.length} fail:\n${failures.join("\n")}`);
  }
}

// Runs TensorFlow's recorded cases on the GPU.
import assert from "node:assert/strict";
import * as df from "defun";
import { applyAll, ops } from "../../../dist/core.js";
import { applyCase } from "../../reference/run.js";
import { parseTensor, readTensor } from "../../reference/tensors.js";
import { observedOnGpu } from "./device.js";

const READ = ["float32", "int32", "int64", "uint8", "bool"];

// WGSL lets a device round either way, reassociate, and be off by 2.5 ULP in a quotient and 4.5 in a
// square root ("Floating Point Accuracy"). It may also flush subnormals and lose the sign of zero
// ("Differences from IEEE-754"). An op that only moves elements must still be exact.
const LEAST_EPSILONS = 16;
const SMALLEST_NORMAL = 2 ** -126;

function assertAgrees(actual, text, [epsilons, scale] = [0, 0], isExact) {
  const { dtype, shape, values } = parseTensor(text);
  assert.deepEqual([actual.dtype, actual.shape], [dtype, shape]);
  const unit = (isExact ? epsilons : Math.max(epsilons, LEAST_EPSILONS)) * 2 ** -23;
  const got = actual.view();
  const wrong = values.findIndex((value, i) => {
    if (Object.is(got[i], value)) return false;
    if (dtype !== "float32" || !Number.isFinite(value)) return true;
    const allowed = Math.max(unit * Math.max(Math.abs(value), scale), SMALLEST_NORMAL);
    return !(Math.abs(got[i] - value) <= allowed);
  });
  if (wrong >= 0) assert.fail(`element ${wrong} is ${got[wrong]}, expected ${values[wrong]}`);
}

const isInteger = ({ dtype }) => dtype.startsWith("int");

/**
 * Which inputs are constants. Axes and sizes must be, and they are integers; but so are indices, and
 * some operands. Each choice leaves some input to be an argument, or the op would be folded.
 */
function choicesOf(inputs) {
  const choices = [
    inputs.map(() => false),
    inputs.map(isInteger),
    ...inputs.map((_, given) => inputs.map((x, i) => i !== given && isInteger(x))),
    inputs.map((x, i) => i === inputs.length - 1 && isInteger(x)),
  ].filter((constants) => constants.includes(false));
  return [...new Map(choices.map((constants) => [String(constants), constants])).values()];
}

/** Gives "ran" if it was wholly on the GPU, and otherwise a reason. */
async function checkCase(family, step, inputs, constants) {
  const f = df.fn((...args) => {
    const given = (value, i) =>
      constants[i] ? applyAll(ops.Const, [], { value })[0] : args.shift();
    return applyCase(family, step, inputs.map(given));
  });
  const args = inputs.filter((_, i) => !constants[i]);
  const { result, error, steps, fallbacks, dispatches } = await observedOnGpu(f, args);
  f.dispose();
  // Inference may settle the result from the constants alone, and then no device sees the op.
  if (step.error && !error && steps.length === 0) return undefined;
  const ran = fallbacks.length === 0 && dispatches.length > 0;
  if (step.error) {
    assert.deepEqual([error?.name, error?.code], ["DefunError", step.error], error?.message);
    assert.match(error.message, new RegExp(step.message ?? ""));
  } else if (error) {
    throw error;
  } else if (dispatches.length > 0) {
    const isExact = ["movement", "gather", "view"].includes(ops[step.op].info.kind);
    for (const [i, index] of step.outputs.entries()) {
      assertAgrees(result[i], family.tensors[index], step.tolerance, isExact);
    }
  }
  return ran && !step.error ? "ran" : fallbacks[0]?.reason;
}

/**
 * Checks each case of `op`, if the GPU can read its dtypes, and reports all that fail.
 * It adds what `checkCase` gives to the set `outcomes`.
 */
export async function checkOpOnGpu(family, op, outcomes) {
  const failures = [];
  for (const step of family.cases.filter((step) => step.op === op)) {
    const texts = [...step.inputs, ...(step.outputs ?? [])].map((index) => family.tensors[index]);
    if (!texts.every((text) => READ.some((dtype) => text?.startsWith(`${dtype}[`)))) continue;
    const inputs = step.inputs.map((index) => readTensor(family.tensors[index]));
    for (const constants of choicesOf(inputs)) {
      try {
        const outcome = await checkCase(family, step, inputs, constants);
        if (outcome) outcomes.add(outcome);
      } catch (error) {
        const operands = texts
          .slice(0, inputs.length)
          .map((text, i) => (constants[i] ? "const " : "") + text.slice(0, 60));
        const title = `${step.op}(${operands.join("  ")}) ${JSON.stringify(step.attrs ?? {})}`;
        failures.push(`${title}\n  ${error.message.replace(/\s*\n\s*/g, " ")}`);
      }
    }
  }
  if (failures.length > 0) assert.fail(`${failures.length} fail:\n${failures.join("\n")}`);
}

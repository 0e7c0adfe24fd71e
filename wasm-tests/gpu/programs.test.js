// Random programs must do on the GPU what they do eagerly. PROGRAM_SEED and PROGRAM_RUNS explore further.
import assert from "node:assert/strict";
import * as df from "defun";
import fc from "fast-check";
import { programs } from "../programs/arbitrary.js";
import { instantiate } from "../programs/interpreter.js";
import { SETTINGS, TOLERANCE } from "../programs/settings.js";
import { assertClose } from "../support/assertions.js";
import { expressions, evaluate } from "./support/expressions.js";
import { assertLikeCpu, ON_GPU, useGpu, useOf } from "./support/device.js";
import { test } from "./support/host.js";

const FEWER = { ...SETTINGS, numRuns: Math.ceil(SETTINGS.numRuns / 3) };

/** Calls a program twice, and gives all that could be seen of it. */
async function observe(program, wrap, call) {
  const gpu = await useGpu();
  const { callback, inputs, variables, effects } = instantiate(
    program,
    wrap,
    undefined,
    wrap === df.fn ? gpu.sync : undefined,
  );
  const f = wrap(callback);
  const results = [...(await call(f, inputs())), ...(await call(f, inputs()))];
  await gpu.sync();
  return {
    order: effects.map(({ statement }) => statement),
    tensors: [...results, ...variables.map((v) => v.read()), ...effects.map(({ seen }) => seen)],
  };
}

test("programs with variables, callbacks, branches and loops", async () => {
  const agrees = async (program) => {
    const eager = await observe(
      program,
      (f) => f,
      (f, args) => f(...args),
    );
    const traced = await observe(program, df.fn, (f, args) => f.runAsync(args, ON_GPU));
    assert.deepEqual(traced.order, eager.order);
    for (const [i, tensor] of eager.tensors.entries()) {
      assertClose(traced.tensors[i], tensor, TOLERANCE[program.dtype]);
    }
  };
  const use = await useOf(() => fc.assert(fc.asyncProperty(programs(), agrees), FEWER));
  assert.ok(use.dispatches > FEWER.numRuns);
});

test("expressions that fuse in many ways", async () => {
  const agrees = async (expression) => {
    const { callback, inputs } = evaluate(expression);
    await assertLikeCpu(callback, inputs, 0);
  };
  await fc.assert(fc.asyncProperty(expressions, agrees), FEWER);
});

// gpu:0 for tests: a device with WebGPU's default limits, whose use is counted.
import assert from "node:assert/strict";
import * as df from "defun";
import { startGpu } from "defun/webgpu";
import { assertClose } from "../../support/assertions.js";

export const ON_GPU = { device: "gpu:0" };

const NO_USE = {
  buffers: 0,
  pipelines: 0,
  submissions: 0,
  dispatches: 0,
  uploaded: 0,
  readBack: 0,
};

/** `device` is the last that was made, and `live` has the buffers that are not destroyed. */
export const meter = { ...NO_USE, device: undefined, live: new Set() };

/** Calls `listener(args, result)` after each call of a method. */
function watch(object, method, listener) {
  const original = object[method].bind(object);
  object[method] = (...args) => {
    const result = original(...args);
    listener(args, result);
    return result;
  };
}

function metered(device) {
  watch(device, "createBuffer", (_, buffer) => {
    meter.buffers++;
    meter.live.add(buffer);
    watch(buffer, "destroy", () => meter.live.delete(buffer));
  });
  watch(device, "createComputePipelineAsync", () => meter.pipelines++);
  watch(device, "createCommandEncoder", (_, encoder) => {
    watch(encoder, "copyBufferToBuffer", ([, , to, , bytes]) => {
      if (to.usage & GPUBufferUsage.MAP_READ) meter.readBack += bytes;
    });
    watch(encoder, "beginComputePass", (_, pass) =>
      watch(pass, "dispatchWorkgroups", () => meter.dispatches++),
    );
  });
  watch(device.queue, "submit", () => meter.submissions++);
  watch(device.queue, "writeBuffer", ([, , data]) => (meter.uploaded += data.byteLength));
  return (meter.device = device);
}

export const defaultGpu = {
  async requestAdapter() {
    const adapter = await navigator.gpu.requestAdapter();
    const request = adapter.requestDevice.bind(adapter);
    adapter.requestDevice = async ({ requiredFeatures }) =>
      metered(await request({ requiredFeatures }));
    return adapter;
  },
};

/** Starts gpu:0, unless it is running. */
export const useGpu = () => startGpu({ gpu: defaultGpu, allowSoftware: true });

/** What `work` asks of the device. Sizes are in bytes. */
export async function useOf(work) {
  Object.assign(meter, NO_USE);
  await work();
  return Object.fromEntries(Object.keys(NO_USE).map((key) => [key, meter[key]]));
}

const flatSteps = ({ steps }) => steps.flatMap((step) => [step, ...step.bodies.flatMap(flatSteps)]);

/**
 * Runs `f` on the GPU, for specs that it has not had there. Gives its result or its error, the steps of
 * its plan and of its bodies, those that are dispatches, and the fallbacks.
 */
export async function observedOnGpu(f, args, options = ON_GPU) {
  await useGpu();
  const seen = { steps: [], fallbacks: [] };
  const stop = df.observe((event) => {
    if (event.type === "compile") seen.steps.push(...flatSteps(event.plan));
    if (event.type === "fallback" && event.reason) seen.fallbacks.push(event);
  });
  try {
    seen.result = await f.runAsync(args, options);
  } catch (error) {
    seen.error = error;
  } finally {
    stop();
  }
  return { ...seen, dispatches: seen.steps.filter(({ device }) => device === "gpu:0") };
}

/**
 * Checks that `callback` runs wholly on the GPU, and gives there what the CPU does, which its own tests
 * compare with TensorFlow. It returns a tensor or an array of them. Gives the dispatches.
 */
export async function assertLikeCpu(callback, args, tolerance = 1e-5) {
  const f = df.fn(callback);
  try {
    const { result, error, fallbacks, dispatches } = await observedOnGpu(f, args);
    if (error) throw error;
    assert.deepEqual(
      fallbacks.map(({ op, reason }) => `${op}: ${reason}`),
      [],
    );
    assert.ok(dispatches.length > 0, "nothing ran on the GPU");
    for (const [i, expected] of [f(...args)].flat().entries()) {
      const actual = [result].flat()[i];
      assert.equal(actual.dtype, expected.dtype);
      if (expected.dtype === "float32") assertClose(actual, expected, tolerance);
      else assert.deepEqual([actual.shape, actual.view()], [expected.shape, expected.view()]);
    }
    return dispatches;
  } finally {
    f.dispose();
  }
}

let draws = 0;

/** Seeded floats between -1 and 1, others at each call. */
export function noise(shape) {
  let state = ++draws * 2654435761;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) | 0) / 2 ** 31;
  const size = shape.reduce((a, b) => a * b, 1);
  return df.tensor(Float32Array.from({ length: size }, next), { shape });
}

/** The same, of whole numbers from -3 to 3. Sums of their products are exact in any order. */
export const wholeNoise = (shape) => noise(shape).mul(3).round();

/** Checks that `callback` runs wholly on the GPU, and fails there with the CPU's code and words. */
export async function assertFailsLikeCpu(callback, args) {
  const f = df.fn((...args) => callback(...args));
  const { error, fallbacks, dispatches } = await observedOnGpu(f, args);
  assert.deepEqual(fallbacks, []);
  assert.ok(dispatches.length > 0, "nothing ran on the GPU");
  assert.ok(error, "it did not fail on the GPU");
  const gist = ({ code, message }) => [code, message.split("\n")[0]];
  assert.throws(
    () => f(...args),
    (expected) => assert.deepEqual(gist(error), gist(expected)) ?? true,
  );
  f.dispose();
}

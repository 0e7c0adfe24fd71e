// Wraps this page's WebGPU prototypes, to see what any engine asks of a device.

/** Replaces a method by `replacement(original, args)`, with the same `this`. Gives what undoes that. */
function wrap({ prototype }, name, replacement) {
  const original = prototype[name];
  prototype[name] = function (...args) {
    return replacement.call(this, original, args);
  };
  return () => (prototype[name] = original);
}

/** Awaits `work` with some methods wrapped, each given as the arguments of `wrap`. */
async function whileWrapped(wrappers, work) {
  const restorers = wrappers.map((wrapper) => wrap(...wrapper));
  try {
    return await work();
  } finally {
    for (const restore of restorers) restore();
  }
}

/** From now on, notes each device that is made, and the errors that nothing catches. */
export function watchDevices() {
  const devices = [];
  const errors = [];
  wrap(GPUAdapter, "requestDevice", async function (original, args) {
    const device = await original.apply(this, args);
    device.addEventListener("uncapturederror", ({ error }) => errors.push(error.message));
    devices.push(device);
    return device;
  });
  return {
    /** Waits until they have done their work, and rejects if they refused any. */
    async drain() {
      await Promise.all(devices.map(({ queue }) => queue.onSubmittedWorkDone()));
      if (errors.length > 0) throw new Error(errors[0]);
    },
    destroy() {
      for (const device of devices) device.destroy();
    },
  };
}

/** From now on, devices are made without the features whose names match. */
export function withholdFeatures(pattern) {
  wrap(GPUAdapter, "requestDevice", function (original, [descriptor]) {
    const requiredFeatures = [...descriptor.requiredFeatures].filter((name) => !pattern.test(name));
    return original.call(this, { ...descriptor, requiredFeatures });
  });
}

/** How many `dispatches`, `submissions` and new `buffers` the work takes. */
export async function countUse(work) {
  const use = { dispatches: 0, submissions: 0, buffers: 0 };
  const counting = (key) =>
    function (original, args) {
      use[key]++;
      return original.apply(this, args);
    };
  const wrappers = [
    [GPUComputePassEncoder, "dispatchWorkgroups", counting("dispatches")],
    [GPUComputePassEncoder, "dispatchWorkgroupsIndirect", counting("dispatches")],
    [GPUQueue, "submit", counting("submissions")],
    [GPUDevice, "createBuffer", counting("buffers")],
  ];
  await whileWrapped(wrappers, work);
  return use;
}

const contents = new Map();

/** The zeros that an instant device has in a buffer. They are written, so that they have real pages. */
function zeros(bytes) {
  if (!contents.has(bytes)) contents.set(bytes, new Uint8Array(bytes).fill(0).buffer);
  return contents.get(bytes);
}

/**
 * Awaits `work` as if the device took no time. Every command is still encoded and submitted, but a
 * dispatch has no workgroups, and each promise of the device is already fulfilled. So the main thread
 * never waits, and all the time that passes is its own. What is read back is meaningless.
 */
export function withInstantDevice(work) {
  function getMappedRange(original, args) {
    if (this.mapState === "mapped") return original.apply(this, args);
    const [offset = 0, size = this.size - offset] = args;
    return zeros(size);
  }
  function dispatchNothing(original) {
    original.call(this, 0);
  }
  function popErrorScope(original) {
    original.call(this);
    return Promise.resolve(null);
  }
  const wrappers = [
    [GPUComputePassEncoder, "dispatchWorkgroups", dispatchNothing],
    [GPUBuffer, "mapAsync", () => Promise.resolve()],
    [GPUBuffer, "getMappedRange", getMappedRange],
    [GPUQueue, "onSubmittedWorkDone", () => Promise.resolve()],
    [GPUDevice, "popErrorScope", popErrorScope],
  ];
  return whileWrapped(wrappers, work);
}

// Finding a device, and making it gpu:0.
import { DefunError } from "../index.js";
import {
  checkOptions,
  checkType,
  describe,
  invalid,
  precondition,
  setAccelerator,
} from "../internal.js";
import { GpuAccelerator } from "./accelerator.js";
import { Driver } from "./driver.js";
import { link, listen } from "./module.js";

export interface GpuOptions {
  /** WebGPU's entry point. By default `navigator.gpu`; in Node, what `create([])` of `webgpu` gives. */
  gpu?: { requestAdapter(options?: object): Promise<unknown> };
  /** Takes an adapter that runs on the CPU, which is for tests: it is slower than defun's own code. */
  allowSoftware?: boolean;
}

/** The device "gpu:0". */
export interface Gpu {
  /** What the adapter calls itself. */
  readonly adapter: string;
  /** Brings back the values that calls on the GPU have given to variables, so that they can be read. */
  sync(): Promise<void>;
  /** Brings those back, and frees the device. */
  stop(): Promise<void>;
}

const SOFTWARE = /swiftshader|llvmpipe|lavapipe|software|basic render/i;

function describeAdapter({ info }: GPUAdapter): { name: string; isSoftware: boolean } {
  const parts = new Set([info?.vendor, info?.architecture, info?.device, info?.description]);
  const name = [...parts].filter(Boolean).join(" ") || "unnamed";
  return { name, isSoftware: info?.isFallbackAdapter || SOFTWARE.test(name) };
}

const notFound = (message: string, cause?: unknown) =>
  new DefunError("NotFound", `startGpu: ${message}`, cause ? { cause } : undefined);

async function asking<T>(what: string, ask: () => Promise<T>): Promise<T> {
  try {
    return await ask();
  } catch (cause) {
    throw notFound(`could not get ${what}: ${cause}`, cause);
  }
}

// Larger tensors and fewer dispatches, where the adapter allows them. The defaults are enough.
const RAISED_LIMITS = [
  "maxBufferSize",
  "maxStorageBufferBindingSize",
  "maxStorageBuffersPerShaderStage",
] as const;

interface Running {
  /** Node's bindings end when this is collected. */
  readonly entry: GPU;
  readonly isSoftware: boolean;
  readonly driver: Driver;
  readonly handle: Gpu;
}

let running: Running | undefined;

function checkSoftware(name: string, isSoftware: boolean, allowSoftware: boolean): void {
  if (!isSoftware || allowSoftware) return;
  throw notFound(
    `the only adapter (${name}) is software, which is slower than the CPU; ` +
      "to take it even so, pass allowSoftware: true",
  );
}

function install(driver: Driver, adapter: string): Gpu {
  const accelerator = new GpuAccelerator(driver);
  listen(driver);
  setAccelerator(accelerator);
  let isStopped = false;

  async function stop() {
    // If that fails on a device that is still there, nothing is lost yet.
    await driver.fetch()?.catch((error) => {
      if (driver.isAlive) throw error;
    });
    isStopped = true;
    driver.close("FailedPrecondition", "gpu:0 was stopped");
    if (running?.driver !== driver) return;
    running = undefined;
    listen(undefined);
    setAccelerator(undefined);
  }

  return {
    adapter,
    async sync() {
      // The handle of an earlier device serves for the present one.
      if (running && running.driver !== driver) return running.handle.sync();
      await accelerator.sync();
      if (!isStopped) driver.checkAlive();
    },
    stop: () => inTurn(() => accelerator.turns.afterWriters(stop)),
  };
}

async function start(entry: GPU, allowSoftware: boolean): Promise<Gpu> {
  const adapter = await asking("an adapter", () =>
    entry.requestAdapter({ powerPreference: "high-performance" }),
  );
  if (!adapter) throw notFound("WebGPU has no adapter here; run on the CPU");
  const { name, isSoftware } = describeAdapter(adapter);
  checkSoftware(name, isSoftware, allowSoftware);
  const requiredLimits = Object.fromEntries(RAISED_LIMITS.map((key) => [key, adapter.limits[key]]));
  const requiredFeatures = (["timestamp-query"] as const).filter((key) =>
    adapter.features.has(key),
  );
  const device = await asking("a device", () =>
    adapter.requestDevice({ requiredLimits, requiredFeatures }),
  );
  try {
    link();
    const driver = new Driver(device);
    running = { entry, isSoftware, driver, handle: install(driver, name) };
    return running.handle;
  } catch (error) {
    device.destroy();
    throw error;
  }
}

let lastChange: Promise<unknown> = Promise.resolve();

/** Starting and stopping happen in the order in which they were asked for. */
function inTurn<T>(change: () => Promise<T>): Promise<T> {
  const done = lastChange.then(change);
  lastChange = done.catch(() => {});
  return done;
}

/** Makes the device "gpu:0". While that is running, it gives the same one again. */
export async function startGpu(options: GpuOptions = {}): Promise<Gpu> {
  checkOptions("startGpu", options, ["gpu", "allowSoftware"]);
  checkType("startGpu", "allowSoftware", options.allowSoftware, "boolean");
  const { gpu, allowSoftware = false } = options;
  if (gpu !== undefined && typeof gpu?.requestAdapter !== "function") {
    throw invalid(
      `startGpu: gpu must be WebGPU's entry point, as navigator.gpu is, got ${describe(gpu)}`,
    );
  }
  return inTurn(async () => {
    if (running?.driver.isAlive) {
      if (gpu && gpu !== running.entry) {
        throw precondition("startGpu: gpu:0 is running on another gpu; await its stop() first");
      }
      checkSoftware(running.handle.adapter, running.isSoftware, allowSoftware);
      return running.handle;
    }
    const entry = (gpu as GPU | undefined) ?? globalThis.navigator?.gpu;
    if (entry) return start(entry, allowSoftware);
    throw notFound(
      "there is no WebGPU here, and so no adapter. A page needs HTTPS or localhost; in " +
        'Node, pass { gpu: create([]) }, of the package "webgpu"',
    );
  });
}

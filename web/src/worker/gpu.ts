// The GPU of a run, which the page's switch or the user's code starts.
import type { Gpu, GpuOptions } from "defun/webgpu";
import { setGpu } from "../../examples/lib/device.js";
import { send } from "./outbox.ts";

let running: Gpu | undefined;

/** The exports of defun/webgpu, with a `startGpu` that tells the page of its adapter. */
export async function reportingGpu(): Promise<typeof import("defun/webgpu")> {
  const webgpu = await import("defun/webgpu");
  async function startGpu(options?: GpuOptions): Promise<Gpu> {
    const gpu = (running = await webgpu.startGpu(options));
    // Asked again without `allowSoftware`, it refuses only a software adapter.
    const isSoftware = await webgpu.startGpu().then(
      () => false,
      () => true,
    );
    send({ type: "adapter", adapter: { name: gpu.adapter, isSoftware } });
    return gpu;
  }
  return { ...webgpu, startGpu };
}

/** Makes the GPU the device of examples/lib/device.js. */
export async function switchToGpu(): Promise<void> {
  const { startGpu } = await reportingGpu();
  setGpu(await startGpu({ allowSoftware: true }));
}

/** Brings the variables back. If the GPU was lost, reading one that went with it says so. */
export async function syncGpu(): Promise<void> {
  await running?.sync().catch(() => {});
}

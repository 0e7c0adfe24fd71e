// The switch between the CPU and the GPU.
import { signal } from "@preact/signals";
import { notice } from "./page.ts";
import { load, store } from "./storage.ts";

export const DEVICES = ["CPU", "GPU"] as const;
export type Device = (typeof DEVICES)[number];

export const device = signal<Device>("CPU");

/** Why this browser cannot run on the GPU, if it cannot. */
async function obstacleToGpu(): Promise<string | undefined> {
  const { gpu } = navigator as { gpu?: { requestAdapter(): Promise<unknown> } };
  if (!isSecureContext) return "WebGPU needs a page on HTTPS or localhost";
  if (!gpu) return "This browser has no WebGPU";
  const adapter = await gpu.requestAdapter().catch(() => null);
  return adapter ? undefined : "This browser's WebGPU has found no GPU that it can use";
}

let lastWanted: Device = "CPU";

/** Gives whether the switch has moved. If it cannot, a notice says why. */
export async function setDevice(wanted: Device): Promise<boolean> {
  lastWanted = wanted;
  const obstacle = wanted === "GPU" && (await obstacleToGpu());
  if (wanted !== lastWanted) return false;
  if (obstacle) notice.value = `${obstacle}, so the code runs on the CPU.`;
  const before = device.value;
  device.value = obstacle ? "CPU" : wanted;
  store("device", device.value === "GPU" ? "GPU" : undefined);
  return device.value !== before;
}

/** Puts the switch where the user left it. */
export async function restoreDevice(): Promise<void> {
  if (load("device") === "GPU") await setDevice("GPU");
}

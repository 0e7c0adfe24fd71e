// The run that the page shows, and what the user is looking at in it.
import { batch, signal } from "@preact/signals";
import type { GivenModel } from "../protocol.ts";
import { device } from "./device.ts";
import { Run, type Workers } from "./run.ts";
import { View } from "./view.ts";

export const run = signal(new Run());
export const view = signal(new View(run.value));

const spawn = (): Workers => ({
  worker: new Worker(new URL("../worker/main.ts", import.meta.url), { type: "module" }),
  relay: new Worker(new URL("./relay-worker.ts", import.meta.url), { type: "module" }),
});

// Each run gets fresh workers. The next ones load while the user reads.
let spare: Workers | undefined;

export function clearRun(): void {
  run.value.close();
  batch(() => {
    run.value = new Run();
    view.value = new View(run.value);
  });
}

export function startRun(code: string, model?: GivenModel): void {
  clearRun();
  run.value.start(spare ?? spawn(), code, device.value === "GPU", model);
  const next = (spare = spawn());
  next.worker.onerror = next.relay.onerror = () => {
    if (spare === next) spare = undefined;
  };
}

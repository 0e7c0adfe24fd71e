// The names of devices, and running ops on one.
import { checkFunction, DefunError, describe, invalid } from "../base/errors.js";
import { onDevice } from "../graph/placement.js";
import { scope } from "../graph/scope.js";
import { GPU, isGpu } from "../run/accelerator.js";
import { core, coreError } from "../wasm/runtime.js";
import { onEagerDevice } from "./evaluate.js";

/** Such as "cpu:1", which TensorFlow writes "/device:CPU:1". */
export function deviceName(label: string, name: unknown): string {
  const index = typeof name === "string" && /^\/?(?:device:)?cpu:(\d{1,4})$/i.exec(name)?.[1];
  if (index) return `cpu:${Number(index)}`;
  throw invalid(`${label}: a device is "cpu:0", "cpu:1" and so on, got ${describe(name)}`);
}

/** The name of a device that exists now. */
export function existingDevice(label: string, name: unknown): string {
  const canonical = deviceName(label, name);
  if (core.checkDevice(deviceNumber(canonical)) === 0) return canonical;
  const { code, message } = coreError();
  throw new DefunError(code, `${label}: ${message}`);
}

export const deviceNumber = (name: string): number => Number(name.slice("cpu:".length));

/** The same for a list, in which none may come twice. */
export function existingDevices(label: string, names: unknown): string[] {
  if (!Array.isArray(names) || names.length === 0) {
    throw invalid(`${label}: expected an array of one or more devices, got ${describe(names)}`);
  }
  const devices = Array.from(names, (name) => existingDevice(label, name));
  const repeated = devices.find((canonical, i) => devices.indexOf(canonical) !== i);
  if (repeated) throw invalid(`${label}: ${repeated} is given twice`);
  return devices;
}

/** Calls `callback`, and runs its ops, or places its nodes, on the device `name`, such as "cpu:1" or "gpu:0". */
export function device<T>(name: string, callback: () => T): T {
  const canonical = isGpu(name) ? GPU : deviceName("device", name);
  checkFunction("device", "the callback", callback);
  if (canonical === GPU && !scope) {
    throw invalid(`device: "${GPU}" places a part of a trace; or give it to a function's runAsync`);
  }
  return scope
    ? onDevice(canonical, callback)
    : onEagerDevice(canonical === "cpu:0" ? "" : canonical, callback);
}

import { initScope } from "../index.js";
import { accelerator } from "../internal.js";

/** Calls `use` outside any trace: at once, unless it must wait for variables that are on the GPU. */
export function withVariables<T>(use: () => T): T | Promise<T> {
  return accelerator ? accelerator.withVariables(() => initScope(use)) : initScope(use);
}

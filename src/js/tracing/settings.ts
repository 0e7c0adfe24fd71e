// Settings for the whole library, and how much memory it uses.
import { checkOptions, checkType, describe, invalid } from "../base/errors.js";
import { resetKey } from "../wasm/key-buffer.js";
import { COMPILE_MODES, core, heapBytes } from "../wasm/runtime.js";

export interface Settings {
  /** Makes traced functions call their callbacks each time, for debugging. */
  runEagerly: boolean;
  /** When a function is compiled: once it is hot (the default), at its first call, or never. */
  compile: "auto" | "always" | "never";
  /** The most bytes that the core may hold. By default, all 4 GiB. */
  memoryLimit: number;
}

export const settings: Settings = { runEagerly: false, compile: "auto", memoryLimit: Infinity };

const MOST_BYTES = 2 ** 32 - 1;

/** Changes the settings that are given. Returns all of them as they were, to restore them with. */
export function configure(options: Partial<Settings> = {}): Settings {
  checkOptions("configure", options, Object.keys(settings));
  const before = { ...settings };
  const {
    runEagerly = before.runEagerly,
    compile = before.compile,
    memoryLimit = before.memoryLimit,
  } = options;
  checkType("configure", "runEagerly", runEagerly, "boolean");
  if (!COMPILE_MODES.includes(compile)) {
    throw invalid(
      `configure: compile must be "auto", "always" or "never", got ${describe(compile)}`,
    );
  }
  if (typeof memoryLimit !== "number" || !(memoryLimit > 0)) {
    throw invalid(`configure: memoryLimit must be a number of bytes, got ${describe(memoryLimit)}`);
  }
  if (memoryLimit !== before.memoryLimit) core.setMemoryLimit(Math.min(memoryLimit, MOST_BYTES));
  if (compile !== before.compile) core.setCompileMode(COMPILE_MODES.indexOf(compile));
  Object.assign(settings, { runEagerly, compile, memoryLimit });
  return before;
}

/** What the core holds. Eager tensors are JavaScript's, and are not counted. */
export interface Memory {
  /** The size of the WebAssembly memory, which never shrinks. */
  heapBytes: number;
  /** The part of that which is in use. */
  liveBytes: number;
  /** What faster layouts of weights take besides. They are given up when memory is short. */
  packedBytes: number;
  /** Beside that, copies of large tensors. The core drops them when it needs the room. */
  cachedBytes: number;
  /** Graphs, with those of branches and loops. */
  functions: number;
  variables: number;
  hostCallbacks: number;
}

/** What the core holds now. */
export function memory(): Memory {
  resetKey();
  const liveBytes = core.liveBytes() >>> 0;
  return {
    heapBytes: heapBytes(),
    liveBytes,
    cachedBytes: core.cachedBytes() >>> 0,
    packedBytes: core.packedBytes(),
    functions: core.liveFunctions(),
    variables: core.liveVariables(),
    hostCallbacks: core.liveHosts(),
  };
}

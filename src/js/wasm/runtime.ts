// The instance of the core, views of its memory, and its errors. It starts at its first use.
import { DefunError, type ErrorCode } from "../base/errors.js";
import { decodeText } from "../base/packed-strings.js";
import { layout, statusNames } from "../generated/schema.js";
import { memoryFlagsAt, memoryPages, wasmBytes } from "../generated/wasm.js";
import { engineFor, hasRelaxedSimd } from "./engine.js";
import type { Core, Pointer, Status } from "./exports.js";

// Growth replaces these, so none may be kept across a call of the core.
export let u8: Uint8Array;
export let i32: Int32Array;
export let f32: Float32Array;
export let f64: Float64Array;
export let i64: BigInt64Array;

let area = 0;
/** The index in `i32` of the core's count of events. */
export let epochAt = 0;

/** In the order of `df_compile_mode`. */
export const COMPILE_MODES = ["never", "auto", "always"] as const;

/** What must happen before the core is next called: its start, or later a recovery. */
let prepare: () => Core = start;
const unprepared = new Proxy({} as Core, { get: (_, name: keyof Core) => prepare()[name] });

export let core: Core = unprepared;

const PAGE_BYTES = 65536;
const MOST_PAGES_AHEAD = 512;

// Copies to and from shared memory are slower, so it is for pages that have asked to be isolated,
// and for programs that import the workers.
let wantsSharing = globalThis.crossOriginIsolated === true;

/** What a worker needs to join in. It is set when the core starts, if the memory is shared. */
export let shared: { module: WebAssembly.Module; memory: WebAssembly.Memory } | undefined;

/** What a module that links to the core needs. It is set when the core starts. */
export let linkage: { exports: Record<string, unknown>; memory: WebAssembly.Memory };

export const canShare = (): boolean =>
  typeof SharedArrayBuffer === "function" && globalThis.crossOriginIsolated !== false;

/** Makes the memory shared, where that is possible, unless the core has started. */
export function askForSharing(): void {
  wantsSharing = canShare();
}

const UNSHARED_FLAGS = 1;

function start(): Core {
  const { bytes, module } = compile();
  const memory = new WebAssembly.Memory({ ...memoryPages, shared: wantsSharing });
  if (wantsSharing) shared = { module, memory };
  const renewViews = () => {
    const { buffer } = memory;
    u8 = new Uint8Array(buffer);
    i32 = new Int32Array(buffer);
    f32 = new Float32Array(buffer);
    f64 = new Float64Array(buffer);
    i64 = new BigInt64Array(buffer);
  };
  // Each growth costs a full collection of JavaScript's heap, and the allocator asks for the least.
  const growAhead = () => {
    try {
      memory.grow(Math.min((memory.buffer.byteLength / PAGE_BYTES) >> 2, MOST_PAGES_AHEAD));
    } catch {
      // What was asked for is there.
    }
    renewViews();
  };
  const now = () => performance.now();
  const env = { memory, emscripten_notify_memory_growth: growAhead, renewViews, now };
  const engine = engineFor(bytes, memory, (): WebAssembly.Table => raw.__indirect_function_table);
  const imports = { env, engine };
  const raw = new WebAssembly.Instance(module, imports).exports as unknown as Core;
  linkage = { exports: { ...raw }, memory };
  renewViews();
  raw._initialize();
  raw.clear();
  raw.setCompileMode(COMPILE_MODES.indexOf("auto"));
  if (shared) raw.shareMemory();
  epochAt = raw.epoch() >>> 2;
  if (hasRelaxedSimd()) raw.useMultiplyAdd();

  const guarded = guard(raw);
  const stackTop = raw.emscripten_stack_get_current();
  const open = () => {
    area = raw.marshalArea();
    return (core = guarded);
  };
  prepare = () => {
    raw.recover();
    raw._emscripten_stack_restore(stackTop);
    renewViews();
    return open();
  };
  return open();
}

/**
 * The exports, such that after one has thrown, the core recovers before it is next used; see
 * src/core/abi/recovery.c. The stack has most likely overflowed, so the handler calls nothing.
 */
export function guard<Exports extends object>(raw: Exports): Exports {
  const guarded =
    (call: (...args: unknown[]) => unknown) =>
    (...args: unknown[]) => {
      try {
        return call(...args);
      } catch (error) {
        core = unprepared;
        area = 0;
        throw error;
      }
    };
  const entries = Object.entries(raw).map(([name, x]) => [
    name,
    typeof x === "function" ? guarded(x) : x,
  ]);
  // As a prototype, an object with so many properties is still one that engines read fast.
  return Object.create(Object.fromEntries(entries));
}

function compile(): { bytes: Uint8Array; module: WebAssembly.Module } {
  try {
    const bytes = wasmBytes();
    if (!wantsSharing) bytes[memoryFlagsAt] = UNSHARED_FLAGS;
    return { bytes, module: new WebAssembly.Module(bytes) };
  } catch (cause) {
    const message =
      "defun needs WebAssembly with SIMD; under a Content-Security-Policy, 'wasm-unsafe-eval' in " +
      "script-src; and in Cloudflare Workers, a first op at the top level of the module. " +
      `See docs/platforms.md in its manual. ${cause}`;
    throw new DefunError("FailedPrecondition", message, { cause });
  }
}

/** The address of the marshal area. The views above are valid after this. */
export function marshalArea(): Pointer {
  if (area === 0) prepare();
  return area;
}

export const SUSPENDED: Status = statusNames.indexOf("Suspended");

export const readInt = (pointer: Pointer, offset: number): number => i32[(pointer + offset) >>> 2];

/** The text of a `char *`. */
export const readChars = (pointer: Pointer): string =>
  decodeText(u8, pointer >>> 0, u8.indexOf(0, pointer >>> 0));

/** The text of a `df_string *`. */
export function readString(pointer: Pointer): string {
  if (!pointer) return "";
  const from = (pointer + layout.string_bytes) >>> 0;
  return decodeText(u8, from, from + readInt(pointer, layout.string_length));
}

/** The error that the core has recorded. */
export function coreError(): DefunError {
  const code = statusNames[core.errorCode()] as ErrorCode;
  return new DefunError(code, readChars(core.errorMessage()));
}

export function check(status: Status): void {
  if (status !== 0) throw coreError();
}

/** For the exports that give NULL on failure. */
export function checked(pointer: Pointer): Pointer {
  if (pointer === 0) throw coreError();
  return pointer;
}

/** The size of the memory. */
export const heapBytes = (): number => u8.length;

// The GPU's part of the core (src/core/gpu/). It is a shared library, linked to the core's instance
// when the GPU is first started.
import { memoryFlagsAt, needs, wasmBytes } from "../generated/gpu.js";
import { checked, core, guard, linkage, type Pointer, readString, shared } from "../internal.js";

/** Each is described in src/core/gpu/abi/exports.c. */
interface Compiler {
  __wasm_apply_data_relocs(): void;
  useDevice(bindings: number, bufferBytes: number): void;
  hasGpuNode(graph: Pointer): number;
  writesVariables(graph: Pointer): number;
  hasLoop(graph: Pointer): number;
  hasTasks(graph: Pointer): number;
  mayCallBack(graph: Pointer): number;
  versionFor(graph: Pointer, marshalArea: Pointer, isOnGpu: boolean): Pointer;
  refusalOf(version: Pointer): Pointer;
  isNew(version: Pointer): number;
  isOnlyUploaded(version: Pointer, parameter: number): number;
  startCall(version: Pointer, graph: Pointer, marshalArea: Pointer): Pointer;
  describePlan(version: Pointer): Pointer;
  describeCode(code: Pointer): Pointer;
  describeVariables(run: Pointer): Pointer;
  turnOfVersion(run: Pointer): Pointer;
  turnOfRun(run: Pointer, writes: boolean): Pointer;
  accessOf(turn: Pointer, handle: Pointer): number;
  turnsConflict(a: Pointer, b: Pointer): number;
  setTurnState(turn: Pointer, state: number): void;
  lend(handle: Pointer, loans: number): void;
  shadowOf(handle: Pointer): Pointer;
  useShadow(turn: Pointer, run: Pointer, handle: Pointer, shadow: Pointer): void;
  dropShadow(turn: Pointer, run: Pointer, handle: Pointer): void;
  specOf(node: Pointer, index: number): Pointer;
  reasonFor(step: Pointer): Pointer;
  awaitsDriver(run: Pointer): number;
  tagOf(tensor: Pointer): number;
  dataOf(tensor: Pointer): Pointer;
  markRemote(tensor: Pointer): number;
  isRemote(tag: number): number;
  isLasting(tag: number): number;
  receive(tag: number): Pointer;
  markLost(tag: number): void;
}

/** What the core tells of things that it has freed. Neither may throw. */
export interface Forgetful {
  forgetTensor(tag: number): void;
  forgetCode(code: Pointer): void;
}

export type ValueDescription = readonly [node: Pointer, index: number];

interface StepDescription {
  readonly op: string;
  /** The traced nodes that it stands for. Some may be NULL, or come twice. */
  readonly origins: readonly Pointer[];
}

export interface BindingDescription {
  /** Numbered as in src/core/gpu/wgsl/code.h. */
  readonly buffer: number;
  readonly offset: number;
  readonly size: number;
  readonly reads?: ValueDescription;
  readonly writes?: ValueDescription;
}

export interface DispatchDescription extends StepDescription {
  readonly wgsl: string;
  readonly grid: readonly [number, number];
  readonly bindings: readonly BindingDescription[];
}

export interface CodeDescription {
  /** How many buffers come before the temporaries. */
  readonly ports: number;
  /** The bytes of each. */
  readonly temporaries: readonly number[];
  readonly dispatches: readonly DispatchDescription[];
}

export interface NodeDescription extends StepDescription {
  readonly reason?: string;
  readonly inputs: readonly ValueDescription[];
  readonly outputs: readonly ValueDescription[];
  readonly bodies: readonly PlanDescription[];
}

export interface PlanDescription {
  readonly parameters: readonly ValueDescription[];
  readonly results: readonly ValueDescription[];
  readonly steps: readonly (NodeDescription | CodeDescription)[];
}

/** Set by `link`. */
export let compiler: Compiler;
let listener: Forgetful | undefined;

const UNSHARED_FLAGS = 1;

const address = (value: number, mutable = false) =>
  new WebAssembly.Global({ value: "i32", mutable }, value);

function instantiate(): Compiler {
  const memoryBase = checked(core.allocate(needs.bytes));
  const { exports, memory } = linkage;
  const bytes = wasmBytes();
  if (!shared) bytes[memoryFlagsAt] = UNSHARED_FLAGS;
  const instance = new WebAssembly.Instance(new WebAssembly.Module(bytes), {
    env: {
      ...(exports as WebAssembly.ModuleImports),
      memory,
      __memory_base: address(memoryBase),
      __table_base: address(core.__indirect_function_table.grow(needs.slots)),
    },
    // The core exports the address of each of its variables that is used.
    "GOT.mem": new Proxy(
      {},
      { get: (_, name: string) => address((exports[name] as WebAssembly.Global).value, true) },
    ),
    driver: {
      forgetTensor: (tag: number) => listener?.forgetTensor(tag),
      forgetCode: (code: Pointer) => listener?.forgetCode(code),
    },
  });
  const linked = guard(instance.exports as unknown as Compiler);
  linked.__wasm_apply_data_relocs();
  return linked;
}

export function link(): void {
  compiler ??= instantiate();
}

export function listen(driver: Forgetful | undefined): void {
  listener = driver;
}

/** Takes a string of JSON that the compiler has given. */
export function readJson<T>(text: Pointer): T {
  try {
    return JSON.parse(readString(checked(text)));
  } finally {
    core.release(text);
  }
}

/** A view that lasts until the core is next called. */
export const bytesAt = (data: Pointer, length: number): Uint8Array<ArrayBuffer> =>
  new Uint8Array(linkage.memory.buffer, data >>> 0, length);

// The fields of the core's structs that JavaScript reads in place. The offsets come from the build
// (src/core/abi/describe.c), and no other folder knows them.
import { layout } from "../generated/schema.js";
import type { Pointer } from "./exports.js";
import { f64, readInt, readString, u8 } from "./runtime.js";

/** A `df_value`: an output of a node. */
export type ValueRef = readonly [node: Pointer, index: number];

type Field<T> = (struct: Pointer) => T;

const int =
  (offset: number): Field<number> =>
  (struct) =>
    readInt(struct, offset);
const double =
  (offset: number): Field<number> =>
  (struct) =>
    f64[(struct + offset) >>> 3];
const bool =
  (offset: number): Field<boolean> =>
  (struct) =>
    u8[(struct + offset) >>> 0] !== 0;
const string =
  (offset: number): Field<string> =>
  (struct) =>
    readString(readInt(struct, offset));

/** A vector is a pointer to its items, and then their count. */
const countOf = (offset: number) => int(offset + 4);

function vector<T>(offset: number, stride: number, item: Field<T>): Field<T[]> {
  const count = countOf(offset);
  return (struct) => {
    const first = readInt(struct, offset);
    return Array.from({ length: count(struct) }, (_, i) => item(first + i * stride));
  };
}

const structs = (offset: number, stride: number) => vector(offset, stride, (item) => item);
const pointers = (offset: number) => vector(offset, 4, int(0));
const values = (offset: number) =>
  vector(offset, layout.value_bytes, (at): ValueRef => [readInt(at, 0), readInt(at, 4)]);

export const graphStruct = {
  serial: int(layout.graph_serial),
  name: string(layout.graph_name),
  nodes: pointers(layout.graph_nodes),
  nodeCount: countOf(layout.graph_nodes),
  parameters: pointers(layout.graph_params),
  captures: structs(layout.graph_captures, layout.capture_bytes),
  results: values(layout.graph_results),
  targets: pointers(layout.graph_targets),
  arenaBytes: int(layout.graph_arena_bytes),
};

export const captureStruct = {
  parameter: int(layout.capture_param),
  /** NULL for a value of an enclosing graph. */
  tensor: int(layout.capture_tensor),
};

export const nodeStruct = {
  graph: int(layout.node_graph),
  id: int(layout.node_id),
  name: string(layout.node_name),
  source: string(layout.node_source),
  device: string(layout.node_device),
  inputs: values(layout.node_inputs),
  control: pointers(layout.node_control),
  /** Each starts with its spec. */
  outputs: structs(layout.node_outputs, layout.output_bytes),
  origin: int(layout.node_origin),
  isRelay: bool(layout.node_relays),
  isPinned: bool(layout.node_captured),
  /** Marks a parameter as being for one variable only. */
  pin(node: Pointer): void {
    u8[(node + layout.node_captured) >>> 0] = 1;
  },
};

export const outputStruct = { arenaOffset: int(layout.output_arena_offset) };

export const hostStruct = {
  key: (host: Pointer): Pointer => host + layout.host_key,
  name: string(layout.host_name),
};

export const hostKeyStruct = { id: int(layout.host_key_id), order: int(layout.host_key_order) };

export const listStruct = { count: int(layout.list_count), limit: int(layout.list_limit) };

export const entryStruct = { id: int(layout.entry_id) };

export const runStruct = {
  top: int(layout.run_top),
  depth: int(layout.run_depth),
  compilations: structs(layout.run_compilations, layout.compilation_bytes),
};

export const frameStruct = { caller: int(layout.frame_caller), step: int(layout.frame_step) };

export const stepStruct = { node: int(layout.step_node) };

export const compilationStruct = {
  start: double(layout.compilation_start),
  end: double(layout.compilation_end),
  traced: int(layout.compilation_function),
  compiled: int(layout.compilation_compiled),
  codeBytes: int(layout.compilation_code_bytes),
};

export const marshalAreaStruct = { values: values(layout.marshal_area_values) };

/** The graphs in a `df_functions`, which may be NULL. */
export function readFunctions(functions: Pointer): Pointer[] {
  const length = functions ? readInt(functions, layout.functions_count) : 0;
  return Array.from({ length }, (_, i) => readInt(functions, layout.functions_items + 4 * i));
}

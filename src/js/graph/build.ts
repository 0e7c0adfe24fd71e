// Adding nodes to the graph that is being built.
import { userLine } from "../base/source.js";
import type { Shaped } from "../base/spec.js";
import { Handle } from "../values/handles.js";
import { marshalAside, marshalResident } from "../values/marshal.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalSpec, marshalString } from "../wasm/marshal.js";
import type { Op } from "../wasm/op.js";
import { check, checked, core, coreError } from "../wasm/runtime.js";
import { type Attrs, marshalAttrs } from "./attrs.js";
import { Graph } from "./graph.js";
import { Host } from "./host.js";
import { type Node, SymbolicTensor } from "./node.js";
import { isVisible, scope } from "./scope.js";

/** Passes on the pointer to a new node. NULL raises the builder's error, with the user's lines. */
function built(node: Pointer): Pointer {
  if (node) return node;
  core.locateTraceError();
  throw coreError();
}

/** Calls `callback` with the core's builder, and then clears the marshal area. */
export function withBuilder<T>(callback: (builder: Pointer) => T, source = ""): T {
  try {
    return callback(checked(core.builder(marshalString(source))));
  } finally {
    core.clear();
  }
}

/** The node that stands for an eager tensor: a constant if it is a literal of the trace, else a capture. */
function importTensor(builder: Pointer, tensor: Tensor): Pointer {
  if (tensor instanceof EagerTensor && tensor.literal) {
    const pointer = tensor.storage.length > 1 ? marshalResident(tensor) : marshalAside(tensor);
    return built(core.addConstant(builder, pointer));
  }
  const isHandle = tensor instanceof Handle;
  const pointer = marshalResident(tensor);
  const name = marshalString(isHandle ? tensor.name : "capture");
  const node = built(core.addCapture(builder, pointer, name));
  scope!.graph.dependencies.addCapture(pointer, tensor);
  return node;
}

function marshalValue(builder: Pointer, tensor: Tensor): void {
  if (tensor instanceof SymbolicTensor) {
    if (!isVisible(tensor.node.graph)) throw tensor.outOfScope();
    tensor.node.isUsed = true;
    check(core.marshalValue(tensor.node.pointer, tensor.outputIndex));
  } else {
    check(core.marshalValue(importTensor(builder, tensor), 0));
  }
}

/** Marshals `inputs`, reading those that are variables, and calls `callback` with the builder. */
export function withValues<T>(
  inputs: readonly Tensor[],
  source: string,
  callback: (b: Pointer) => T,
): T {
  const values = inputs.map((x) => x.operand(source));
  return withBuilder((builder) => {
    for (const value of values) marshalValue(builder, value);
    return callback(builder);
  }, source);
}

/** Marshals `inputs` as values, and gives the node that `add` makes of them through the core. */
export function build(
  inputs: readonly Tensor[],
  add: (builder: Pointer) => Pointer,
  source = userLine(),
): Node {
  const pointer = withValues(inputs, source, (builder) => built(add(builder)));
  return scope!.graph.nodeAt(pointer, source);
}

export interface NodeOptions {
  name?: string;
  /** The user's line, by default. */
  source?: string;
  /** Whether the captures of the functions among the attributes follow the inputs, in order. */
  passesCaptures?: boolean;
}

export function addNode(
  op: Op,
  inputs: readonly Tensor[],
  attrs?: Attrs,
  { name = "", source = userLine(), passesCaptures }: NodeOptions = {},
): Node {
  const add = (builder: Pointer) => {
    for (const value of passesCaptures && attrs ? Object.values(attrs) : []) {
      if (value instanceof Graph && core.marshalCaptures(builder, value.pointer) !== 0) return 0;
    }
    marshalAttrs(op, attrs);
    return core.addNode(builder, op.id, marshalString(name));
  };
  const node = build(inputs, add, source);
  if (attrs && op.info.awaited) {
    for (const value of Object.values(attrs).flat()) {
      if (value instanceof Host) node.graph.dependencies.addHost(value);
      if (value instanceof Graph) node.graph.dependOn(value);
    }
  }
  return node;
}

/** A call of a function on its declared parameters. Its captures are passed too. */
export function addCall(callee: Graph, inputs: readonly Tensor[], source = userLine()): Node {
  const node = build(inputs, (builder) => core.addCall(builder, callee.pointer), source);
  node.graph.dependOn(callee);
  return node;
}

/** The next parameter of the function that is being built. */
export function addParameter(spec: Shaped, name = "", source = ""): SymbolicTensor {
  const add = (builder: Pointer) => {
    marshalSpec(spec);
    return core.addParameter(builder, marshalString(name));
  };
  return build([], add, source).output(0);
}

/** Ends the function that is being built. */
export function finish(results: readonly Tensor[], source = ""): void {
  withValues(results, source, (builder) => check(core.finishTrace(builder)));
}

/** Gives the user's line, and records it as the enclosing trace's call site, for error messages. */
export function markLine(): string {
  const source = userLine();
  if (scope) withBuilder(() => {}, source);
  return source;
}

/** Lets `graphs` live as long as the node that `add` makes of them, and frees them if it fails. */
export function adopting(graphs: Graph[], add: () => Node): Node {
  let node: Node | undefined;
  try {
    node = add();
    for (const graph of graphs) node.graph.dependOn(graph);
    return node;
  } finally {
    for (const graph of graphs) graph.release(node?.graph);
  }
}

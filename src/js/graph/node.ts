// Views of the core's nodes, and the symbolic tensors that are their outputs.
import { type DefunError, precondition } from "../base/errors.js";
import { markSelf, seeThroughProxies } from "../base/proxies.js";
import { type Shaped, specText } from "../base/spec.js";
import { DESCRIBE, INSPECT } from "../base/symbols.js";
import { LEAF } from "../values/nest.js";
import { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalling, marshalString, readAttr, readSpec } from "../wasm/marshal.js";
import { type Op, type OpName, ops } from "../wasm/op.js";
import { core, readChars } from "../wasm/runtime.js";
import { hostStruct, nodeStruct } from "../wasm/structs.js";
import { type AttrValue, readAttrs } from "./attrs.js";
import type { Graph } from "./graph.js";
import type { Host } from "./host.js";

declare module "../values/tensor.js" {
  interface Tensor {
    /** The node that made a symbolic tensor. */
    get node(): Node | undefined;
  }
}

/** One op in a graph. */
export class Node {
  /** The graph that it is in. */
  readonly graph: Graph;
  /** The user's line that made it, such as "model.js:12:15". */
  readonly source: string;
  /** @internal Whether an op or a result has taken one of its outputs from JavaScript. */
  isUsed = false;
  readonly #pointer: Pointer;
  readonly #outputs: SymbolicTensor[] = [];

  /** @internal */
  constructor(graph: Graph, pointer: Pointer, source?: string) {
    markSelf(this);
    this.graph = graph;
    this.#pointer = pointer;
    // An error may need this when the graph has gone.
    this.source = source ?? nodeStruct.source(pointer);
  }

  /** @internal */
  get pointer(): Pointer {
    this.graph.checkAlive();
    return this.#pointer;
  }

  /** Unique in its graph. */
  get name(): string {
    return nodeStruct.name(this.pointer);
  }

  /** @internal To a name that its graph has reserved. */
  rename(name: string): void {
    marshalling(() => core.renameNode(this.pointer, marshalString(name)));
  }

  /** @internal How many nodes its graph had before it. */
  get id(): number {
    return nodeStruct.id(this.pointer);
  }

  /** TensorFlow's name for the op, such as "AddV2". */
  get op(): string {
    const { host } = this;
    return host?.isKernel ? host.title : this.descriptor.name;
  }

  /** @internal The core's op, which for a hosted op is that of any host callback. */
  get descriptor(): Op {
    return ops[readChars(core.opName(this.pointer)) as OpName];
  }

  /** The device of the scope that it was made in, or "". */
  get device(): string {
    return nodeStruct.device(this.pointer);
  }

  get inputs(): SymbolicTensor[] {
    return nodeStruct.inputs(this.pointer).map((value) => this.graph.valueAt(value));
  }

  /** The nodes that must have run first, though it takes nothing from them. */
  get controlInputs(): Node[] {
    return nodeStruct.control(this.pointer).map((at) => this.graph.nodeAt(at));
  }

  get outputs(): SymbolicTensor[] {
    const outputs = this.#outputs;
    const specs = nodeStruct.outputs(this.pointer);
    for (let i = outputs.length; i < specs.length; i++) {
      outputs.push(new SymbolicTensor(this, i, readSpec(specs[i])));
    }
    return outputs.slice();
  }

  /** @internal */
  output(index: number): SymbolicTensor {
    return this.#outputs[index] ?? this.outputs[index];
  }

  /** By TensorFlow's names. A function is a `Graph`, and a host callback is its name. */
  get attrs(): Record<string, AttrValue> {
    return readAttrs(this.descriptor, this.pointer, this.graph);
  }

  /** @internal The callback of a host op. */
  get host(): Host | undefined {
    if (this.descriptor.info.attrs[0]?.kind !== "host") return undefined;
    return this.graph.findHost(hostStruct.key(readAttr(this.pointer, 0, "word") as Pointer));
  }

  /** @internal */
  get [LEAF](): true {
    return true;
  }

  toString(): string {
    return this.graph.isAlive ? `Node ${this.name} (${this.op})` : "Node (disposed)";
  }

  /** @internal */
  [DESCRIBE](): string {
    return "a node";
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

/** An output of a node: a tensor whose elements exist only while its graph runs. */
export class SymbolicTensor extends Tensor {
  /** Which output of its node it is. */
  readonly outputIndex: number;
  readonly #node: Node;

  /** @internal */
  constructor(node: Node, outputIndex: number, spec: Shaped) {
    super(spec.code, spec.dims, spec.held);
    this.#node = node;
    this.outputIndex = outputIndex;
  }

  override get node(): Node {
    return this.#node;
  }

  override get device(): string {
    return this.#node.device;
  }

  #origin(): string {
    const { graph, source } = this.#node;
    return `a symbolic ${specText(this)} that was made in ${graph.name}${source && ` (${source})`}`;
  }

  /** @internal The error for a use where its graph is not being built. */
  outOfScope(): DefunError {
    const { graph } = this.#node;
    const cure = graph.isFunction
      ? "was used outside that trace; return it from the callback, or keep it in a variable"
      : "was used outside that graph; use it inside graph.build, or get its value with graph.run";
    return precondition(`${this.#origin()} ${cure}`);
  }

  /** @internal */
  concrete(use: string): never {
    if (this.#node.graph.level < 0) throw this.outOfScope();
    throw precondition(
      `${use} needs a value, and ${this.#origin()} has none while tracing; use ops such as ` +
        "add and greater, cond or whileLoop to decide on it, and host or print to see it at run time; " +
        'or start the function with "use autograph", which converts operators and if',
    );
  }

  override toString(): string {
    const index = this.outputIndex > 0 ? `:${this.outputIndex}` : "";
    const name = this.#node.graph.isAlive ? ` ${this.#node.name}${index}` : "";
    return `${specText(this)} (symbolic${name})`;
  }
}

seeThroughProxies(Node);
seeThroughProxies(SymbolicTensor);

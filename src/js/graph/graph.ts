// Graphs. One is a view of the core's graph, and keeps alive the JavaScript that the graph needs: its
// host callbacks and the objects that it captures.
import { checkOptions, checkType, precondition } from "../base/errors.js";
import { markSelf, seeThroughProxies } from "../base/proxies.js";
import { DISPOSE, INSPECT } from "../base/symbols.js";
import { Handle } from "../values/handles.js";
import { readTensor } from "../values/marshal.js";
import type { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalling, marshalString } from "../wasm/marshal.js";
import { Owned } from "../wasm/owned.js";
import { checked, core, readString } from "../wasm/runtime.js";
import {
  captureStruct,
  graphStruct,
  hostKeyStruct,
  nodeStruct,
  readFunctions,
  type ValueRef,
} from "../wasm/structs.js";
import { Dependencies } from "./dependencies.js";
import { type Host, printer } from "./host.js";
import { Node, type SymbolicTensor } from "./node.js";

// Hands a pointer to the constructor, whose public form takes none.
let wrapping: { pointer: Pointer; owned: boolean } | undefined;

/** Nodes and the edges between them: the body of a traced function, or one built by `build`. */
export class Graph {
  readonly name: string;
  /** @internal Whether it has parameters and results, and was not made by the constructor. */
  readonly isFunction: boolean;
  /** @internal Its index in the trace stack while it is being built; else -1. */
  level = -1;
  /** @internal The JavaScript objects that it needs, and the graphs that hold more of them. */
  readonly dependencies = new Dependencies<Graph>(this);

  readonly #pointer: Pointer;
  readonly #serial: number;
  readonly #nodes = new Map<Pointer, Node>();
  // For a view: the graph that it was reached from.
  #parent: Graph | undefined;
  // A graph with no reference of its own lasts as long as one that calls it.
  #keeper: Owned | Graph | undefined;
  #isEagerOp = false;

  /** An empty graph, for graph mode. */
  constructor(options?: { name?: string }) {
    checkOptions("Graph", options, ["name"]);
    checkType("Graph", "name", options?.name, "string");
    markSelf(this);
    this.isFunction = wrapping !== undefined;
    const { pointer, owned } = wrapping ?? {
      pointer: create(options?.name || "graph"),
      owned: true,
    };
    wrapping = undefined;
    this.#pointer = pointer;
    this.#serial = graphStruct.serial(pointer);
    this.#keeper = owned ? new Owned(pointer) : undefined;
    this.name = graphStruct.name(pointer);
  }

  /** @internal Takes the caller's reference to a function. For NULL, throws the core's last error. */
  static adopt(pointer: Pointer): Graph {
    wrapping = { pointer: checked(pointer), owned: true };
    return new Graph();
  }

  /** @internal A function with nothing in it yet. */
  static newFunction(name: string): Graph {
    return Graph.adopt(create(name));
  }

  /** @internal Whether it stands for an eager op, and so is neither compiled nor profiled. */
  get isEagerOp(): boolean {
    return this.#isEagerOp;
  }

  /** @internal */
  markEagerOp(): void {
    this.#isEagerOp = true;
    core.neverCompile(this.pointer);
  }

  /** @internal */
  get isAlive(): boolean {
    if (this.#keeper instanceof Owned) return true;
    return core.graphIsAlive(this.#serial) !== 0;
  }

  /** @internal */
  checkAlive(): void {
    if (!this.isAlive) throw precondition(`${this.name} was used after it was disposed`);
  }

  /** @internal */
  get pointer(): Pointer {
    this.checkAlive();
    return this.#pointer;
  }

  /** @internal */
  nodeAt(pointer: Pointer, source?: string): Node {
    let node = this.#nodes.get(pointer);
    if (!node) this.#nodes.set(pointer, (node = new Node(this, pointer, source)));
    return node;
  }

  /** @internal */
  valueAt([node, index]: ValueRef): SymbolicTensor {
    return this.nodeAt(node).output(index);
  }

  /** @internal */
  get nodeCount(): number {
    return graphStruct.nodeCount(this.pointer);
  }

  /** @internal Keeps `name` from new nodes, for `node.rename`. False if it is taken. */
  reserveName(name: string): boolean {
    return (
      name !== "" && marshalling(() => core.reserveName(this.pointer, marshalString(name)) !== 0)
    );
  }

  /** @internal Keeps `other` alive, and looks there too for its hosts and captures. */
  dependOn(other: Graph): void {
    this.dependencies.addGraph(other.dependencies);
  }

  /** @internal The view of a function that this graph reaches; the same one each time. */
  viewOf(pointer: Pointer): Graph {
    if (this.#parent?.isAlive) return this.#parent.viewOf(pointer);
    let view = this.dependencies.findGraph(pointer);
    if (!view) {
      wrapping = { pointer, owned: false };
      view = new Graph();
      view.#parent = this;
      this.dependencies.addView(view.dependencies);
    }
    view.#keeper ??= this;
    return view;
  }

  /** @internal A node of this graph, or of a function that it reaches. */
  reachNode(node: Pointer): Node {
    return this.viewOf(nodeStruct.graph(node)).nodeAt(node);
  }

  /** @internal The callback with this key, if it or a function that it reaches has it. */
  findHost(key: Pointer): Host | undefined {
    const id = hostKeyStruct.id(key);
    let host = id === printer.id ? printer : this.dependencies.findHost(id);
    while (host && host.order < hostKeyStruct.order(key)) host = host.gradient;
    return host;
  }

  /** @internal The tensor or handle that a call passes for each capture. */
  get capturedTensors(): Tensor[] {
    return this.#captured().map(([pointer, known]) =>
      known instanceof Handle && known.isDisposed ? readTensor(pointer) : known,
    );
  }

  /** @internal What users know each capture as. */
  get capturedObjects(): object[] {
    return this.#captured().map(([, known]) => (known instanceof Handle ? known.owner : known));
  }

  /** @internal The core's tensors for the captures; none if one of them is symbolic. */
  get capturedPointers(): Pointer[] {
    const pointers = graphStruct.captures(this.pointer).map((at) => captureStruct.tensor(at));
    return pointers.every(Boolean) ? pointers : [];
  }

  #captured(): [Pointer, Tensor][] {
    return graphStruct.captures(this.pointer).map((capture) => {
      const tensor = captureStruct.tensor(capture);
      if (!tensor) return [tensor, this.nodeAt(captureStruct.parameter(capture)).output(0)];
      return [tensor, this.dependencies.findCapture(tensor) ?? readTensor(tensor)];
    });
  }

  /** In the order of their creation. */
  get nodes(): Node[] {
    return graphStruct.nodes(this.pointer).map((at) => this.nodeAt(at));
  }

  /** Each function that it reaches through any number of calls, branches and loops, once. */
  get functions(): Graph[] {
    const pointers = marshalling(() => readFunctions(checked(core.graphFunctions(this.pointer))));
    return pointers.map((pointer) => this.viewOf(pointer));
  }

  /** The placeholders for a function's arguments. */
  get parameters(): SymbolicTensor[] {
    return graphStruct.parameters(this.pointer).map((at) => this.nodeAt(at).output(0));
  }

  /** The placeholders for what it closes over. */
  get captures(): SymbolicTensor[] {
    return graphStruct
      .captures(this.pointer)
      .map((capture) => this.nodeAt(captureStruct.parameter(capture)).output(0));
  }

  /** What a function returns, flattened. */
  get results(): SymbolicTensor[] {
    return graphStruct.results(this.pointer).map((value) => this.valueAt(value));
  }

  /** @internal The nodes that a call runs for their effects. */
  get targets(): Node[] {
    return graphStruct.targets(this.pointer).map((at) => this.nodeAt(at));
  }

  /** @internal */
  checkGraphMode(label: string): void {
    if (!this.isFunction) return;
    throw precondition(`${label}: ${this.name} is the graph of a function; call the function`);
  }

  /** The graph and its functions in Graphviz's language. */
  toDot(): string {
    return marshalling(() => readString(checked(core.graphDot(this.pointer))));
  }

  /** The graph and its functions as text, a node on each line. */
  toString(): string {
    return marshalling(() => readString(checked(core.graphText(this.pointer))));
  }

  /** @internal Gives up its reference. It stays valid for as long as the core has another. */
  release(keeper?: Graph): void {
    if (this.#keeper instanceof Owned) this.#keeper.release();
    this.#keeper = keeper;
  }

  /** Frees a graph of graph mode now, without waiting for the garbage collector. */
  dispose(): void {
    this.checkGraphMode("graph.dispose");
    this.release();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  /** @internal */
  [INSPECT](): string {
    return this.isAlive ? this.toString() : `Graph ${this.name} (disposed)`;
  }
}

// Only what users call: `pointer` is on the path of every call.
seeThroughProxies(Graph, {
  keys: [
    "nodes",
    "functions",
    "parameters",
    "captures",
    "results",
    "toDot",
    "toString",
    "dispose",
    INSPECT,
  ],
});

const create = (name: string): Pointer =>
  marshalling(() => checked(core.newGraph(marshalString(name))));

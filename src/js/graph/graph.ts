// Graphs. One is a view of the core's graph, and keeps alive the JavaScript that the graph needs: its
// host callbacks and the objects that it captures.
import { checkFunction, checkOptions, checkType, INSPECT, precondition } from "../base/errors.js";
import { layout } from "../generated/schema.js";
import { gradientHost } from "../transforms/host-gradient.js";
import { type Feeds, type Fetched, fetch, fetchAsync } from "../graph-mode/fetch.js";
import { type Host, printer, orderOf } from "../dispatch/host.js";
import { Node, type SymbolicTensor } from "./node.js";
import type { RunOptions } from "../run/run.js";
import { inScope, initScope, scope } from "./scope.js";
import { Tensor } from "../values/tensor.js";
import { Variable } from "../dispatch/variable.js";
import { readFunctions } from "./attrs.js";
import type { Pointer } from "../wasm/exports.js";
import { DISPOSE, Owned } from "../wasm/owned.js";
import {
  checked,
  core,
  itemAddresses,
  readInt,
  readPointers,
  readString,
} from "../wasm/runtime.js";
import { readTensor, marshalling, marshalString } from "../values/marshal.js";

// Hands a pointer to the constructor, whose public form takes none.
let wrapping: { pointer: Pointer; owned: boolean } | undefined;

/** Nodes and the edges between them: the body of a traced function, or one built by `build`. */
export class Graph {
  readonly name: string;
  /** @internal Whether it has parameters and results, and was not made by the constructor. */
  readonly isFunction: boolean;
  /** @internal Its place in the trace stack while it is being built; else -1. */
  level = -1;
  /** @internal */
  readonly hosts = new Map<number, Host>();
  /** @internal What users know its captures as, by the pointers of their tensors. */
  readonly captured = new Map<Pointer, object>();
  /** @internal Graphs that may hold more of its hosts and captures: its callees, above all. */
  readonly related = new Set<Graph>();

  readonly #pointer: Pointer;
  readonly #serial: number;
  readonly #nodes = new Map<Pointer, Node>();
  readonly #views = new Map<Pointer, Graph>();
  // A graph with no reference of its own lasts as long as one that calls it.
  #keeper: Owned | Graph | undefined;

  /** An empty graph, for graph mode. */
  constructor(options?: { name?: string }) {
    checkOptions("Graph", options, ["name"]);
    checkType("Graph", "name", options?.name, "string");
    this.isFunction = wrapping !== undefined;
    const { pointer, owned } = wrapping ?? {
      pointer: create(options?.name || "graph"),
      owned: true,
    };
    wrapping = undefined;
    this.#pointer = pointer;
    this.#serial = readInt(pointer, layout.graph_serial);
    this.#keeper = owned ? new Owned(pointer) : undefined;
    this.name = readString(readInt(pointer, layout.graph_name));
  }

  /** @internal Takes the caller's reference to a function. NULL raises its maker's error. */
  static adopt(pointer: Pointer): Graph {
    wrapping = { pointer: checked(pointer), owned: true };
    return new Graph();
  }

  /** @internal A function with nothing in it yet. */
  static newFunction(name: string): Graph {
    return Graph.adopt(create(name));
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

  /** @internal The values in the vector at `offset`. */
  valuesAt(pointer: Pointer, offset: number): SymbolicTensor[] {
    return itemAddresses(pointer, offset, layout.value_bytes).map((at) =>
      this.nodeAt(readInt(at, 0)).output(readInt(at, 4)),
    );
  }

  /** @internal The first thing that `look` finds in this graph or a related one. */
  search<T>(look: (graph: Graph) => T | undefined): T | undefined {
    const graphs = new Set<Graph>([this]);
    for (const graph of graphs) {
      const found = look(graph);
      if (found !== undefined) return found;
      for (const other of graph.related) graphs.add(other);
    }
    return undefined;
  }

  /** @internal The view of a function that this graph reaches; the same one each time. */
  viewOf(pointer: Pointer): Graph {
    const views = this.#views;
    if (!views.get(pointer)?.isAlive) {
      this.search((graph) => void (graph.isAlive && views.set(graph.#pointer, graph)));
    }
    let view = views.get(pointer);
    if (!view?.isAlive) {
      wrapping = { pointer, owned: false };
      views.set(pointer, (view = new Graph()));
      view.related.add(this);
      this.related.add(view);
    }
    view.#keeper ??= this;
    return view;
  }

  /** @internal The callback with this id, if it or a function that it reaches has it. */
  findHost(id: number): Host | undefined {
    if (id === printer.id) return printer;
    let host = this.hosts.get(id) ?? this.search((graph) => graph.hosts.get(id));
    const forward = !host && orderOf(id) > 0 && this.findHost(id - 1);
    if (forward) host = gradientHost(forward);
    if (host) this.hosts.set(id, host);
    return host;
  }

  /** @internal The same for an id that one of its host ops names. */
  hostOf(id: number): Host {
    return this.findHost(id)!;
  }

  /** @internal What users know each capture as. */
  get capturedObjects(): object[] {
    return itemAddresses(this.pointer, layout.graph_captures, layout.capture_bytes).map((at) => {
      const tensor = readInt(at, layout.capture_tensor);
      if (!tensor) return this.nodeAt(readInt(at, layout.capture_param)).output(0);
      return this.search((graph) => graph.captured.get(tensor)) ?? readTensor(tensor);
    });
  }

  /** @internal The tensor or handle that a call passes for each capture. */
  get capturedTensors(): Tensor[] {
    const captures = itemAddresses(this.pointer, layout.graph_captures, layout.capture_bytes);
    return this.capturedObjects.map((object, i) => {
      if (object instanceof Variable && !object.resource.isDisposed) return object.resource;
      if (object instanceof Tensor && !(object instanceof Variable)) return object;
      return readTensor(readInt(captures[i], layout.capture_tensor));
    });
  }

  /** In the order of their creation. */
  get nodes(): Node[] {
    return readPointers(this.pointer, layout.graph_nodes).map((at) => this.nodeAt(at));
  }

  /** Each function that it reaches through any number of calls, branches and loops, once. */
  get functions(): Graph[] {
    const pointers = marshalling(() => readFunctions(checked(core.graphFunctions(this.pointer))));
    return pointers.map((pointer) => this.viewOf(pointer));
  }

  /** The placeholders for a function's arguments. */
  get parameters(): SymbolicTensor[] {
    return readPointers(this.pointer, layout.graph_params).map((at) => this.nodeAt(at).output(0));
  }

  /** The placeholders for what it closes over. */
  get captures(): SymbolicTensor[] {
    return itemAddresses(this.pointer, layout.graph_captures, layout.capture_bytes).map((at) =>
      this.nodeAt(readInt(at, layout.capture_param)).output(0),
    );
  }

  /** What a function returns, flattened. */
  get results(): SymbolicTensor[] {
    return this.valuesAt(this.pointer, layout.graph_results);
  }

  /** @internal The nodes that a call runs for their effects. */
  get targets(): Node[] {
    return readPointers(this.pointer, layout.graph_targets).map((at) => this.nodeAt(at));
  }

  #checkGraphMode(label: string): void {
    if (!this.isFunction) return;
    throw precondition(`${label}: ${this.name} is the graph of a function; call the function`);
  }

  /** Calls `callback`, whose ops become nodes of this graph, and gives what it returns. */
  build<T>(callback: () => T): T {
    checkFunction("graph.build", "the callback", callback);
    this.#checkGraphMode("graph.build");
    if (scope?.graph === this) return callback();
    return initScope(() => inScope(this, "graph", () => callback()));
  }

  /**
   * Runs what `fetches` need and nothing else, and gives their values in the same structure. A node
   * is run for its effect. `feeds` gives values to placeholders, or to any other tensors.
   */
  run<T>(fetches: T, feeds?: Feeds): Fetched<T> {
    this.#checkGraphMode("graph.run");
    return fetch(this, fetches, feeds) as Fetched<T>;
  }

  /** The same, where host callbacks may be async. */
  async runAsync<T>(fetches: T, feeds?: Feeds, options?: RunOptions): Promise<Fetched<T>> {
    this.#checkGraphMode("graph.runAsync");
    return (await fetchAsync(this, fetches, feeds, options)) as Fetched<T>;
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
    this.#checkGraphMode("graph.dispose");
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

const create = (name: string): Pointer =>
  marshalling(() => checked(core.newGraph(marshalString(name))));

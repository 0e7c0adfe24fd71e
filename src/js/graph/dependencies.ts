// The JavaScript objects that a graph of the core needs, which the core cannot hold: host callbacks,
// captured tensors, and the graphs that have more of those. They hang from the graph's JavaScript
// object, so that a cycle through them is collected.
import type { Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import type { Host } from "./host.js";

interface Owner {
  readonly isAlive: boolean;
  readonly pointer: Pointer;
}

/** All that one graph reaches. */
interface Index<Graph> {
  readonly hosts: Map<number, Host>;
  readonly captures: Map<Pointer, Tensor>;
  readonly graphs: Map<Pointer, Graph>;
}

// Counts additions anywhere, so that a search which has failed is not made again for nothing.
let version = 0;

export class Dependencies<Graph extends Owner> {
  readonly #hosts = new Set<Host>();
  readonly #captures = new Map<Pointer, Tensor>();
  readonly #others = new Set<Dependencies<Graph>>();
  #index: Index<Graph> | undefined;
  #indexedAt = -1;

  constructor(readonly graph: Graph) {}

  addHost(host: Host): void {
    this.#hosts.add(host);
    version++;
  }

  /** `pointer` is the core's copy of `tensor`. */
  addCapture(pointer: Pointer, tensor: Tensor): void {
    this.#captures.set(pointer, tensor);
    version++;
  }

  addGraph(other: Dependencies<Graph>): void {
    this.#others.add(other);
    version++;
  }

  /** Adds a graph that the core made, which `findGraph` has just missed. It has nothing of its own. */
  addView(view: Dependencies<Graph>): void {
    this.#others.add(view);
    view.#others.add(this);
    this.#index!.graphs.set(view.graph.pointer, view.graph);
  }

  /** Takes on the hosts that `source` reaches, and the captures that `keeps` picks, but no graph. */
  copyFrom(source: Dependencies<Graph>, keeps: (capture: Tensor) => boolean): void {
    const { hosts, captures } = source.#reindex();
    for (const host of hosts.values()) this.addHost(host);
    for (const [pointer, tensor] of captures) if (keeps(tensor)) this.addCapture(pointer, tensor);
  }

  get hasHosts(): boolean {
    return this.#reindex().hosts.size > 0;
  }

  /** Of the hosts with this id, the one of the lowest order. */
  findHost(id: number): Host | undefined {
    return this.#index?.hosts.get(id) ?? this.#reindex().hosts.get(id);
  }

  findCapture(pointer: Pointer): Tensor | undefined {
    return this.#captures.get(pointer) ?? this.#reindex().captures.get(pointer);
  }

  findGraph(pointer: Pointer): Graph | undefined {
    const known = this.#index?.graphs.get(pointer);
    const graph = known?.isAlive ? known : this.#reindex().graphs.get(pointer);
    return graph?.isAlive ? graph : undefined;
  }

  /** One walk serves every lookup, so finding n things in n graphs is linear. The nearest wins. */
  #reindex(): Index<Graph> {
    if (this.#indexedAt === version) return this.#index!;
    const index: Index<Graph> = { hosts: new Map(), captures: new Map(), graphs: new Map() };
    const reached = new Set<Dependencies<Graph>>([this]);
    for (const next of reached) {
      for (const host of next.#hosts) {
        if (host.order < (index.hosts.get(host.id)?.order ?? Infinity))
          index.hosts.set(host.id, host);
      }
      for (const [pointer, tensor] of next.#captures) {
        if (!index.captures.has(pointer)) index.captures.set(pointer, tensor);
      }
      if (next.graph.isAlive) index.graphs.set(next.graph.pointer, next.graph);
      for (const other of next.#others) reached.add(other);
    }
    this.#indexedAt = version;
    return (this.#index = index);
  }
}

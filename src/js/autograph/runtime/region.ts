// Tracing the paths of one graph branch or loop.
import { type df, markLine, replaceOutputs, type Tensor, traceGraph } from "./defun.js";
import { assertIfThrown } from "./exceptions.js";
import type { Flow } from "./flow.js";
import { Merge, type Path } from "./merge.js";
import { type Variables, Watch } from "./watch.js";

export interface TracedPath extends Path {
  readonly graph: df.Graph;
  /** What it threw, if it has no exits. */
  readonly error?: unknown;
}

export class Region {
  readonly source = markLine();
  readonly #watch = new Watch();
  readonly #graphs = new Set<df.Graph>();

  constructor(
    variables: Variables | undefined,
    readonly flow: Flow,
  ) {
    this.#watch.addVariables(variables);
    this.#watch.add(flow, flow.holder(), () => "", false);
    for (const [{ owner }] of flow.dividedPlaces()) {
      this.#watch.add(owner.subject, owner.holder, owner.name, owner.outlives);
    }
  }

  /** The path that goes past the region. */
  get bypass(): Path {
    return { exits: this.flow.exits, values: new Map(), contents: new Map() };
  }

  /** Traces code into a graph that takes `state`, and has no results yet. Its changes are undone. */
  trace(name: string, state: Merge | undefined, code: (parameters: Tensor[]) => void): TracedPath {
    const { flow } = this;
    const before = flow.exits;
    let path!: Omit<TracedPath, "graph">;
    const body = (parameters: Tensor[]) => {
      let thrown: { error: unknown } | undefined;
      const changes = this.#watch.run(() => {
        thrown = assertIfThrown(() => code(parameters));
      });
      path = { ...changes, ...thrown, exits: thrown ? [] : flow.exits };
      return [];
    };
    try {
      const graph = traceGraph(name, state?.specs ?? [], body, this.source, state?.names);
      this.#graphs.add(graph);
      return { ...path, graph };
    } finally {
      flow.exits = before;
    }
  }

  merge(paths: readonly Path[]): Merge {
    return new Merge(paths, this.#watch, this.source);
  }

  /** Makes the state the results of a path's graph, which the caller must then release. */
  finish(path: TracedPath, merge: Merge): df.Graph {
    replaceOutputs(path.graph, () => merge.pack(path), this.source);
    return path.graph;
  }

  /** The node that is being added takes these over. */
  handOver(...graphs: df.Graph[]): void {
    for (const graph of graphs) this.#graphs.delete(graph);
  }

  /** Calls `callback`, and then frees the graphs that no node took. */
  use(callback: () => void): void {
    try {
      callback();
    } finally {
      for (const graph of this.#graphs) graph.release();
    }
  }
}

// What the user is looking at in a run: a trace, a way down into its functions, a node, a line.
import { batch, computed, signal } from "@preact/signals";
import type { GraphView } from "../protocol.ts";
import type { Run } from "./run.ts";

export type Colouring = "Kind" | "Time" | "Device";

/** For each graph that `root` reaches, itself first, the shortest way down to it. */
export function pathsFrom(root: number, graphs: GraphView[]): Map<number, number[]> {
  const paths = new Map([[root, [root]]]);
  for (const [id, path] of paths) {
    for (const { graph } of graphs[id]?.nodes.flatMap((node) => node.functions) ?? []) {
      if (!paths.has(graph)) paths.set(graph, [...path, graph]);
    }
  }
  return paths;
}

export class View {
  readonly #run: Run;
  readonly #chosen = signal<number[] | undefined>(undefined);
  /** The index of the selected node, or -1. */
  readonly selected = signal(-1);
  /** The line of the code, as it was run, whose nodes are marked; or 0. */
  readonly line = signal(0);
  readonly colouring = signal<Colouring | undefined>(undefined);

  constructor(run: Run) {
    this.#run = run;
    run.step.subscribe((step) => step && this.go(step.path, step.node));
    run.profile.subscribe((profile) => profile && (this.colouring.value = "Time"));
  }

  readonly #roots = computed(() =>
    [...this.#run.traces.value, ...this.#run.shown.value].map(({ graph }) => graph),
  );

  /** Until the user chooses, the page shows the last graph of those that reach the most nodes. */
  readonly #largest = computed(() => {
    const graphs = this.#run.graphs.value;
    const sizes = this.#roots.value.map((root) =>
      [...pathsFrom(root, graphs).keys()].reduce((n, id) => n + (graphs[id]?.nodes.length ?? 0), 0),
    );
    return this.#roots.value[sizes.lastIndexOf(Math.max(...sizes))] as number | undefined;
  });

  /** The ids of the graphs from the chosen trace down to the one on show. */
  readonly path = computed(
    () => this.#chosen.value ?? (this.#largest.value === undefined ? [] : [this.#largest.value]),
  );

  readonly graph = computed<GraphView | undefined>(
    () => this.#run.graphs.value[this.path.value.at(-1) ?? -1],
  );

  readonly node = computed(() => this.graph.value?.nodes[this.selected.value]);

  /** Undefined for a graph that is no trace. */
  readonly trace = computed(() =>
    this.#run.traces.value.find(({ graph }) => graph === this.path.value[0]),
  );

  go(path: number[], node = -1): void {
    batch(() => {
      if (path[0] !== this.path.value[0]) this.#run.leave();
      this.#chosen.value = path;
      this.selected.value = node;
      this.line.value = 0;
    });
  }

  select(node: number): void {
    this.go(this.path.value, node);
  }

  enter(graph: number): void {
    this.go([...this.path.value, graph]);
  }

  /** Goes up to the graph at `depth`, and selects the node that leads back down. */
  climb(depth: number): void {
    const path = this.path.value;
    const caller = this.#run.graphs.value[path[depth]].nodes.findIndex(({ functions }) =>
      functions.some(({ graph }) => graph === path[depth + 1]),
    );
    this.go(path.slice(0, depth + 1), caller);
  }

  /** Marks the nodes of a line. If the graph on show has none, it goes to the nearest that has. */
  showLine(line: number): void {
    const graphs = this.#run.graphs.value;
    const here = this.path.value;
    const hasLine = (path: number[]) =>
      graphs[path.at(-1) ?? -1]?.nodes.some((node) => node.line === line);
    if (line > 0 && here.length > 0 && !this.#run.step.value) {
      const roots = this.#roots.value.toReversed();
      const below = (root: number) => [...pathsFrom(root, graphs).values()];
      const path = hasLine(here) ? here : [here[0], ...roots].flatMap(below).find(hasLine);
      if (path) this.go(path);
    }
    this.line.value = line;
  }
}

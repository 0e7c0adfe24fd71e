// What the user is looking at in a run: a trace, a way down into its functions, a node, a line.
import { batch, computed, signal } from "@preact/signals";
import { type GraphView, keyOf, type NodeView, type ReportOf } from "../protocol.ts";
import type { Run } from "./run.ts";

export const FORMS = ["Traced", "Compiled", "Text"] as const;
export type Form = (typeof FORMS)[number];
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
  /** At each depth, the node that was entered. Several nodes may call the same function. */
  readonly #entered = signal<number[]>([]);
  readonly #inCompiled = signal<number[]>([]);
  readonly form = signal<Form>("Traced");
  /** The index of the selected node, or -1. */
  readonly selected = signal(-1);
  /** The line of the code, as it was run, whose nodes are marked; or 0. */
  readonly line = signal(0);
  readonly colouring = signal<Colouring | undefined>(undefined);

  constructor(run: Run) {
    this.#run = run;
    run.step.subscribe((step) => step && this.#follow(step));
    run.profile.subscribe((profile) => profile && (this.colouring.value = "Time"));
  }

  readonly #roots = computed(() =>
    [...this.#run.traces.value, ...this.#run.shown.value].map(({ graph }) => graph),
  );

  /** The last graph of those that reach the most nodes. */
  readonly #largest = computed(() => {
    const graphs = this.#run.graphs.value;
    const sizes = this.#roots.value.map((root) =>
      [...pathsFrom(root, graphs).keys()].reduce((n, id) => n + (graphs[id]?.nodes.length ?? 0), 0),
    );
    return this.#roots.value[sizes.lastIndexOf(Math.max(...sizes))] as number | undefined;
  });

  /** Until the user chooses, the page shows the call that has just failed, or else the largest graph. */
  readonly #traced = computed(() => {
    if (this.#chosen.value) return this.#chosen.value;
    const failed = this.#run.traces.value[this.#run.events.failedTrace.value];
    const root = failed?.graph ?? this.#largest.value;
    return root === undefined ? [] : this.#wayInto(root);
  });

  /** The ids of the graphs from the chosen trace, or its compiled form, down to the one on show. */
  readonly path = computed(() => {
    const root = this.compiled.value;
    if (this.form.value !== "Compiled" || root === undefined) return this.#traced.value;
    return this.#inCompiled.value[0] === root ? this.#inCompiled.value : [root];
  });

  readonly graph = computed<GraphView | undefined>(
    () => this.#run.graphs.value[this.path.value.at(-1) ?? -1],
  );

  /** For each graph of the path but the last, the index of the node that names the next, or -1. */
  readonly #callerIndices = computed(() => {
    const path = this.path.value;
    return path.slice(1).map((callee, depth) => {
      const calls = (node?: NodeView) => node?.functions.some(({ graph }) => graph === callee);
      const { nodes } = this.#run.graphs.value[path[depth]];
      const entered = this.#entered.value[depth];
      return calls(nodes[entered]) ? entered : nodes.findIndex(calls);
    });
  });

  /** Those nodes. */
  readonly callers = computed<(NodeView | undefined)[]>(() =>
    this.#callerIndices.value.map(
      (index, depth) => this.#run.graphs.value[this.path.value[depth]].nodes[index],
    ),
  );

  /** By node, the values of the graph on show, in the latest activation that its callers lead to. */
  readonly values = computed(() => {
    const { step, activations } = this.#run;
    const [root, ...below] = this.path.value;
    let activation = step.value?.path[0] === root ? activations.get(0) : undefined;
    for (const [depth, graph] of below.entries()) {
      const key = keyOf({ graph, node: this.#callerIndices.value[depth] });
      activation = activations.get(activation?.callees.get(key) ?? -1);
    }
    return activation?.values;
  });

  readonly node = computed(() => this.graph.value?.nodes[this.selected.value]);

  /** Undefined for a graph that is no trace. */
  readonly trace = computed(() =>
    this.#run.traces.value.find(({ graph }) => graph === this.#traced.value[0]),
  );

  /** The graph that the chosen trace was last compiled to. */
  readonly compiled = computed(() => this.#run.compiled.value.get(this.trace.value?.id ?? -1));

  /** A loaded signature only wraps a call, so it opens at the function that does the work. */
  #wayInto(root: number): number[] {
    const path = [root];
    const isLoaded = this.#run.traces.value.some((t) => t.graph === root && t.reason === "loaded");
    while (isLoaded) {
      const { nodes } = this.#run.graphs.value[path.at(-1)!];
      const [only, other] = nodes.filter(({ op }) => !/^(Placeholder|Identity|NoOp|)$/.test(op));
      if (other || only?.kind !== "call" || path.includes(only.functions[0].graph)) break;
      path.push(only.functions[0].graph);
    }
    return path;
  }

  /** Goes to where the debugger is: at its end, to the result or to the line that failed. */
  #follow({ path, callers, node, result, failure }: ReportOf<"stepped">): void {
    const line = failure?.line ?? 0;
    const hasLine = (id: number) =>
      this.#run.graphs.value[id].nodes.some(({ lines }) => lines.includes(line));
    const depth = result ? 0 : failure ? Math.max(0, path.findLastIndex(hasLine)) : path.length;
    batch(() => {
      this.#entered.value = callers;
      this.go(path.slice(0, depth + 1), node);
      this.line.value = line;
    });
  }

  open(root: number): void {
    this.go(this.#wayInto(root));
  }

  go(path: number[], node = -1): void {
    batch(() => {
      if (path[0] === this.compiled.value) {
        this.#chosen.value = this.#traced.value;
        this.#inCompiled.value = path;
      } else {
        if (path[0] !== this.#traced.value[0]) this.#run.leave();
        if (this.form.value === "Compiled") this.form.value = "Traced";
        this.#chosen.value = path;
      }
      this.selected.value = node;
      this.line.value = 0;
    });
  }

  show(form: Form): void {
    batch(() => {
      this.go(this.#traced.value);
      this.form.value = form;
    });
  }

  select(node: number): void {
    this.go(this.path.value, node);
  }

  /** Opens a function of the selected node. */
  enter(graph: number): void {
    batch(() => {
      this.#entered.value = [...this.#callerIndices.value, this.selected.value];
      this.go([...this.path.value, graph]);
    });
  }

  /** Goes up to the graph at `depth`, and selects the node that leads back down. */
  climb(depth: number): void {
    this.go(this.path.value.slice(0, depth + 1), this.#callerIndices.value[depth]);
  }

  /** Marks the nodes of a line. If the graph on show has none, it goes to the nearest that has. */
  showLine(line: number): void {
    const graphs = this.#run.graphs.value;
    const here = this.path.value;
    const hasLine = (path: number[]) =>
      graphs[path.at(-1) ?? -1]?.nodes.some((node) => node.lines.includes(line));
    if (line > 0 && here.length > 0 && !this.#run.step.value) {
      const roots = this.form.value === "Compiled" ? [] : this.#roots.value.toReversed();
      const below = (root: number) => [...pathsFrom(root, graphs).values()];
      const path = hasLine(here) ? here : [here[0], ...roots].flatMap(below).find(hasLine);
      if (path) this.go(path);
    }
    this.line.value = line;
  }
}

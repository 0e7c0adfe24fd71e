// JavaScript's side of the trace stack: which graph the ops go to, if any.
import { check, core } from "../wasm/runtime.js";
import type { Graph } from "./graph.js";
import type { Node } from "./node.js";

/** A graph that is being built: that of a traced function, a branch or loop body, or graph mode. */
export interface Scope {
  readonly graph: Graph;
  readonly kind: "function" | "body" | "graph";
  /** The enclosing scope; undefined if there is none, or an `initScope` lies between. */
  readonly outer: Scope | undefined;
  /** What each new node waits for, and where it is placed. */
  control: readonly Node[];
  device: string;
  /** What a function is traced for as `this`. */
  receiver?: unknown;
  /** The line that first made a variable in a function. */
  madeVariableAt?: string;
  /** For recursion: the outermost function that it calls while that is still being traced. */
  waitsFor?: Scope;
  /** Told of each node that gives a condition; a branch or a loop body inherits it. */
  onCondition?: (node: Node) => void;
  /** Called when a traced function has returned. It may fail the trace. */
  onReturn?: () => void;
  /** Called when the scope ends, whether or not it has failed. */
  readonly onEnd: (() => void)[];
}

/** The innermost scope; undefined while ops run eagerly. */
export let scope: Scope | undefined;

// Mirrors the core's trace stack. Undefined is the barrier that an `initScope` pushes.
const stack: (Scope | undefined)[] = [];
// The level above the innermost barrier.
let floor = 0;

export const scopeAt = (level: number): Scope => stack[level]!;

/** Whether the tensors of `graph` can be used here. */
export const isVisible = (graph: Graph): boolean => graph.level >= floor;

function push(entry: Scope | undefined): void {
  check(core.pushTrace(entry?.graph.pointer ?? 0, entry?.kind !== "graph"));
  stack.push((scope = entry));
}

function pop(): void {
  stack.pop();
  scope = stack.at(-1);
  core.popTrace();
}

/** Opens `graph`, and gives the function that closes it. Ops go there only through `inScope`. */
export function openGraph(graph: Graph, kind: Scope["kind"]): () => void {
  const entry: Scope = { graph, kind, outer: scope, control: [], device: "", onEnd: [] };
  if (kind === "body") entry.onCondition = scope?.onCondition;
  const { level } = graph;
  push(entry);
  graph.level = stack.length - 1;
  return () => {
    graph.level = level;
    pop();
    for (const action of entry.onEnd) action();
  };
}

/** Calls `callback` behind a barrier, which hides the open graphs. */
export function withGraphsHidden<T>(callback: () => T): T {
  const below = floor;
  push(undefined);
  floor = stack.length;
  try {
    return callback();
  } finally {
    floor = below;
    pop();
  }
}

/** False while a function is being traced or a graph built. */
export const executingEagerly = (): boolean => scope === undefined;

/** The innermost scope that is not a branch or a loop body. */
export function enclosingScope(): Scope | undefined {
  let found = scope;
  while (found?.kind === "body") found = found.outer;
  return found;
}

/** Every graph that is being built, hidden or not. */
export const openGraphs = (): Graph[] => stack.flatMap((entry) => entry?.graph ?? []);

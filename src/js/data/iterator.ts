// Iterators: the nodes that make, advance and close one, and the class that users hold.
import { DefunError, type Graph, initScope, type RunOptions, type Tensor } from "../index.js";
import {
  addNode,
  complete,
  completeAsync,
  DISPOSE,
  type Handle,
  Identified,
  NeedsAsync,
  ops,
  periodicYield,
  precondition,
  Run,
  runGraph,
  scope,
  seeThroughProxies,
  signalOf,
  traceEagerOp,
  unflatten,
} from "../internal.js";
import { type ElementSpec, type Recipe, toCount } from "./recipe.js";

/** Traces `body` into a graph with no parameters, calls `use` on it, and frees it. */
export function withTemporaryGraph<T>(body: () => readonly Tensor[], use: (graph: Graph) => T): T {
  const graph = initScope(() => traceEagerOp([], body));
  try {
    return use(graph);
  } finally {
    graph.release();
  }
}

export const addIterator = (dataset: Tensor, closesItself = true): Tensor =>
  addNode(ops._MakeIterator, [dataset], { closes_itself: closesItself }).output(0);

export const addNext = (iterator: Tensor, { leaves }: ElementSpec): Tensor[] =>
  addNode(ops._IteratorGetNext, [iterator], { output_shapes: leaves }).outputs;

export const addClose = (iterator: Tensor): Tensor[] =>
  addNode(ops._DeleteIterator, [iterator]).outputs;

function addEmptyIterator(): Tensor {
  const one = addNode(ops._TensorDataset, []).output(0);
  return addIterator(addNode(ops._TakeDataset, [one, toCount("", "", 0, 0)]).output(0));
}

export const isEnd = (error: unknown): boolean =>
  error instanceof DefunError && error.code === "OutOfRange";

/** One pass over a dataset. It can be closed over by a traced function, or passed to one. */
export class DatasetIterator<T> extends Identified {
  readonly #layout: ElementSpec;
  // Undefined once an eager iterator has ended or been disposed.
  #handle: Tensor | undefined;
  // For an eager iterator, the graph that made it, which keeps the dataset's host callbacks alive.
  readonly #initGraph: Graph | undefined;
  #next: Graph | undefined;
  #pending: Promise<unknown> | undefined;

  /** @internal */
  constructor({ layout, emit }: Recipe) {
    super();
    this.#layout = layout;
    if (scope) {
      this.#handle = addIterator(emit());
      return;
    }
    const open = (graph: Graph) => [graph, runGraph(graph, [])[0] as Handle] as const;
    const [initGraph, handle] = withTemporaryGraph(() => [addIterator(emit(), false)], open);
    Object.assign(handle, { owner: this, name: "iterator" });
    this.#initGraph = initGraph;
    this.#handle = handle;
  }

  /** The handle, for a node of the graph that is being built. */
  #handleInGraph(): Tensor {
    if (this.#initGraph) scope!.graph.dependOn(this.#initGraph);
    return this.#handle ?? addEmptyIterator();
  }

  #nextGraph(): Graph {
    if (!this.#handle) throw new DefunError("OutOfRange", "next: there are no more elements");
    return (this.#next ??= traceEagerOp([], () => addNext(this.#handleInGraph(), this.#layout)));
  }

  #free(): void {
    this.#next?.release();
    (this.#handle as Handle | undefined)?.dispose();
    this.#handle = this.#next = undefined;
  }

  #rethrow(error: unknown): never {
    if (isEnd(error)) this.#free();
    throw error;
  }

  /** The next element. At the end it throws `OutOfRange`; in a trace, it does when the graph runs. */
  next(): T {
    const { structure } = this.#layout;
    if (scope) return unflatten(structure, addNext(this.#handleInGraph(), this.#layout)) as T;
    try {
      return unflatten(structure, runGraph(this.#nextGraph(), [])) as T;
    } catch (error) {
      this.#rethrow(error);
    }
  }

  /** The same, where callbacks and generators may be async. Calls are answered in order. */
  async nextAsync(options?: RunOptions): Promise<T> {
    if (scope) throw precondition("nextAsync cannot be traced; inside a trace, call next");
    const signal = signalOf(options);
    const take = () => completeAsync(Run.of(this.#nextGraph(), []), signal);
    const pending = (this.#pending = this.#pending?.then(take, take) ?? take());
    try {
      return unflatten(this.#layout.structure, await pending) as T;
    } catch (error) {
      this.#rethrow(error);
    } finally {
      if (this.#pending === pending) this.#pending = undefined;
    }
  }

  #startClosing(): Run | undefined {
    if (!this.#handle) return undefined;
    const run = withTemporaryGraph(
      () => addClose(this.#handleInGraph()),
      (graph) => Run.of(graph, []),
    );
    this.#free();
    return run;
  }

  /** Ends the pass and finalizes its sources. An async source finishes by itself, later. */
  dispose(): void {
    if (scope) {
      addClose(this.#handleInGraph());
      return;
    }
    const run = this.#startClosing();
    try {
      if (run) complete(run);
    } catch (error) {
      if (!(error instanceof NeedsAsync)) throw error;
    }
  }

  /** The same, and waits for async sources. */
  async disposeAsync(): Promise<void> {
    const run = this.#startClosing();
    if (run) await completeAsync(run);
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

seeThroughProxies(DatasetIterator);

// In both generators, an error from finalizing must not hide the one that ended the loop.

export function* elementsOf<T>(iterator: DatasetIterator<T>): Generator<T, void, undefined> {
  try {
    for (;;) yield iterator.next();
  } catch (error) {
    try {
      iterator.dispose();
    } catch {}
    if (!isEnd(error)) throw error;
  } finally {
    iterator.dispose();
  }
}

export async function* asyncElementsOf<T>(
  iterator: DatasetIterator<T>,
): AsyncGenerator<T, void, undefined> {
  const yieldIfDue = periodicYield();
  try {
    for (;;) {
      yield await iterator.nextAsync();
      await yieldIfDue();
    }
  } catch (error) {
    await iterator.disposeAsync().catch(() => {});
    if (!isEnd(error)) throw error;
  } finally {
    await iterator.disposeAsync();
  }
}

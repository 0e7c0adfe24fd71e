// One pass over a dataset.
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
  signalOf,
  traceGraph,
  unflatten,
} from "../internal.js";
import { type Layout, type Recipe, toCount } from "./stages.js";

/** Calls `use` with a function of no parameters and no name, which is then freed. */
export function withGraph<T>(body: () => readonly Tensor[], use: (graph: Graph) => T): T {
  const graph = initScope(() => traceGraph("", [], body, ""));
  try {
    return use(graph);
  } finally {
    graph.release();
  }
}

export const addIterator = (dataset: Tensor, closesItself = true): Tensor =>
  addNode(ops._MakeIterator, [dataset], { closes_itself: closesItself }).output(0);

export const addNext = (iterator: Tensor, { leaves }: Layout): Tensor[] =>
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
  readonly #layout: Layout;
  // Undefined once an eager pass is over.
  #handle: Tensor | undefined;
  // For an eager pass, the graph that opened it, which leads to its callbacks.
  readonly #opener: Graph | undefined;
  #next: Graph | undefined;
  #turn: Promise<unknown> | undefined;

  /** @internal */
  constructor({ layout, emit }: Recipe) {
    super();
    this.#layout = layout;
    if (scope) {
      this.#handle = addIterator(emit());
      return;
    }
    const open = (graph: Graph) => [graph, runGraph(graph, [])[0] as Handle] as const;
    const [opener, handle] = withGraph(() => [addIterator(emit(), false)], open);
    Object.assign(handle, { owner: this, name: "iterator" });
    this.#opener = opener;
    this.#handle = handle;
  }

  /** The handle, for a node of the graph that is being built. */
  #use(): Tensor {
    if (this.#opener) scope!.graph.dependOn(this.#opener);
    return this.#handle ?? addEmptyIterator();
  }

  #nextGraph(): Graph {
    if (!this.#handle) throw new DefunError("OutOfRange", "next: there are no more elements");
    return (this.#next ??= traceGraph("", [], () => addNext(this.#use(), this.#layout), ""));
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
    if (scope) return unflatten(structure, addNext(this.#use(), this.#layout)) as T;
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
    const turn = (this.#turn = this.#turn?.then(take, take) ?? take());
    try {
      return unflatten(this.#layout.structure, await turn) as T;
    } catch (error) {
      this.#rethrow(error);
    } finally {
      if (this.#turn === turn) this.#turn = undefined;
    }
  }

  #startClosing(): Run | undefined {
    if (!this.#handle) return undefined;
    const run = withGraph(
      () => addClose(this.#use()),
      (graph) => Run.of(graph, []),
    );
    this.#free();
    return run;
  }

  /** Ends the pass and finalizes its sources. An async source finishes by itself, later. */
  dispose(): void {
    if (scope) {
      addClose(this.#use());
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

// In these two, an error from finalizing must not hide the one that ended the loop.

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

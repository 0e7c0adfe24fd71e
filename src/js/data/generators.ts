// Sources that make their elements one at a time: by three functions, or by a JavaScript generator.
import { DefunError, host, spec, type Specs, type Tensor, type Traced } from "../index.js";
import {
  checkFunction,
  checkOptions,
  describe,
  invalid,
  isPromise,
  ops,
  toSignature,
} from "../internal.js";
import { addDatasetOp, type ElementSpec, type Recipe, traceCallback } from "./recipe.js";

export interface SourceFunctions<State, Element> {
  /** Runs when a pass first needs an element. The other two get what it returns. */
  init?: () => State;
  /** Gives the next element. An `OutOfRange` error ends the pass. */
  next: (state: Traced<State>) => Element;
  /** Runs once for each run of `init`: at the end, on an early exit, or after an error. */
  finalize?: (state: Traced<State>) => unknown;
}

const NOTHING: ElementSpec = { structure: { kind: "constant", value: undefined }, leaves: [] };

export function functionsRecipe<State>(functions: SourceFunctions<State, unknown>): Recipe {
  const label = "Dataset.fromFunctions";
  checkOptions(label, functions, ["init", "next", "finalize"]);
  checkFunction(label, "next", functions?.next);
  const { init = () => {}, next, finalize = () => {} } = functions;
  checkFunction(label, "init", init);
  checkFunction(label, "finalize", finalize);
  const first = traceCallback(label, init, NOTHING, () => init());
  const each = traceCallback(label, next, first.results, (state) => next(state as Traced<State>));
  const last = traceCallback(label, finalize, first.results, (state) => {
    finalize(state as Traced<State>);
  });
  const attrs = { init_func: first.graph, next_func: each.graph, finalize_func: last.graph };
  return { layout: each.results, emit: () => addDatasetOp(ops._GeneratorDataset, [], attrs)[0] };
}

type AnyIterator = Iterator<unknown> | AsyncIterator<unknown>;

export type Factory = () => Iterable<unknown> | AsyncIterable<unknown> | AnyIterator;

function iteratorOf(made: unknown): AnyIterator {
  const source = Object(made);
  const iterator =
    (source[Symbol.iterator] ?? source[Symbol.asyncIterator])?.call(source) ?? source;
  if (typeof iterator.next === "function") return iterator;
  throw invalid(
    `Dataset.fromGenerator: the factory must return an iterable, got ${describe(made)}`,
  );
}

const END = new DefunError("OutOfRange", "the generator has no more elements");

export function generatorRecipe(factory: Factory, specs: Specs): Recipe {
  const label = "Dataset.fromGenerator";
  checkFunction(label, "the factory", factory);
  if (toSignature(specs, label, "the spec").leaves.length === 0) {
    throw invalid(`${label}: the spec of an element must be given, such as spec([], "int32")`);
  }
  // The JavaScript iterators that are still open, by the id that the graph holds as its state.
  const open = new Map<number, AnyIterator>();
  let lastId = 0;

  function start(): number {
    open.set(++lastId, iteratorOf(factory()));
    return lastId;
  }
  function generator(id: Tensor): unknown {
    const key = id.item<number>();
    const unwrap = ({ done, value }: IteratorResult<unknown>) => {
      if (!done) return value;
      open.delete(key);
      throw END;
    };
    const result = open.get(key)!.next();
    return isPromise(result) ? result.then(unwrap) : unwrap(result as IteratorResult<unknown>);
  }
  function stop(id: Tensor): unknown {
    const iterator = open.get(id.item());
    open.delete(id.item());
    return iterator?.return?.();
  }
  return functionsRecipe({
    init: () => host(start, [], spec([], "int32")),
    next: (id) => host(generator, [id], specs),
    finalize: (id) => host(stop, [id], []),
  });
}

// The public `Dataset` class, which wraps a recipe.
import {
  type RunOptions,
  Spec,
  type Specs,
  Tensor,
  tensor,
  type TensorLike,
  type Tensors,
  type Traced,
} from "../index.js";
import {
  apply,
  type Attrs,
  checkOptions,
  checkType,
  DESCRIBE,
  fixedInteger,
  Identified,
  INSPECT,
  invalid,
  nextSeed,
  onDevice,
  type Op,
  ops,
  precondition,
  randomState,
  scope,
  seeThroughProxies,
  signatureText,
  toDims,
  unflatten,
  unproxied,
} from "../internal.js";
import type { CsvOptions } from "./csv/options.js";
import { readCsv } from "./csv/read.js";
import type { CsvSource } from "./csv/source.js";
import { type ExamplesOptions, type TableExamples, toExamples } from "./examples.js";
import {
  type Factory,
  functionsRecipe,
  generatorRecipe,
  type SourceFunctions,
} from "./generators.js";
import { asyncElementsOf, DatasetIterator, elementsOf } from "./iterator.js";
import {
  addDatasetOp,
  type Callback,
  callWithElement,
  checkCount,
  checkDense,
  type Recipe,
  toCount,
  traceCallback,
} from "./recipe.js";
import { reduce, reduceAsync } from "./reduce.js";
import { shardRecipes } from "./shards.js";
import { rangeRecipe, slicesRecipe, tensorsRecipe } from "./sources.js";
import { zipRecipe } from "./zip.js";

export interface MapOptions {
  /**
   * How many elements may be in flight at once: on the workers, or waiting for callbacks. By
   * default 1, or twice `workers`.
   */
  parallel?: number;
  /** Uses only this many of the workers; by default, all. */
  workers?: number;
}

export interface BatchOptions {
  /** Leaves out a last batch that is not full, so that the size of a batch is known. */
  dropRemainder?: boolean;
}

export interface ShuffleOptions {
  /** Without one, the orders follow from `random.setSeed`. */
  seed?: number | bigint;
  /** Whether each pass has an order of its own, as it has by default. */
  reshuffle?: boolean;
}

type Count = number | bigint | Tensor;

/** The element type that a source gives for a value. An array of plain values is one tensor. */
type Element<T> = T extends Tensor
  ? Tensor
  : T extends readonly Tensor[]
    ? { -readonly [K in keyof T]: Tensor }
    : T extends TensorLike
      ? Tensor
      : T extends readonly unknown[] | Record<string, unknown>
        ? { -readonly [K in keyof T]: Element<T[K]> }
        : Traced<T>;

type Zipped<D> = D extends Dataset<infer T> ? T : { -readonly [K in keyof D]: Zipped<D[K]> };

/** The parameters of a callback that takes the items of an array element as separate arguments. */
type Parts<T> = T extends unknown[] ? T : never;

/**
 * A sequence of elements, each a tensor or a structure of tensors. It never changes, and can be
 * passed over any number of times. Callbacks are traced once, when their stage is added.
 */
export class Dataset<T = Tensor> extends Identified {
  readonly #recipe: Recipe;

  private constructor(recipe: Recipe) {
    super();
    this.#recipe = recipe;
  }

  /** The int32 scalars from `start`, or 0, up to `stop`. Bigints give int64. */
  static range(stop: Count): Dataset<Tensor>;
  static range(start: Count, stop: Count, step?: Count): Dataset<Tensor>;
  static range(first: Count, stop?: Count, step: Count = 1): Dataset<Tensor> {
    return new Dataset(
      stop === undefined ? rangeRecipe(0, first, step) : rangeRecipe(first, stop, step),
    );
  }

  /** One element: a tensor, or a structure of tensors. */
  static fromTensors<const V>(value: V): Dataset<Element<V>> {
    return new Dataset(tensorsRecipe(value));
  }

  /** An element for each row of a tensor, or of a structure of tensors. */
  static fromTensorSlices<const V>(value: V): Dataset<Element<V>> {
    return new Dataset(slicesRecipe(value));
  }

  /** An object of scalars for each row of a CSV file, which is read whole and checked before this resolves. */
  static async fromCsv<Name extends string = string>(
    source: CsvSource,
    options: CsvOptions<Name> = {},
  ): Promise<Dataset<Record<Name, Tensor>>> {
    return new Dataset(slicesRecipe(await readCsv(source, options)));
  }

  /** The values of a sync or async iterable, which `factory` makes anew for each pass. */
  static fromGenerator<const S extends Specs>(factory: Factory, spec: S): Dataset<Tensors<S>> {
    return new Dataset(generatorRecipe(factory, spec));
  }

  /**
   * The results of calling `next` again and again, after `init` and before `finalize`. All are
   * traced.
   */
  static fromFunctions<State, U>(functions: SourceFunctions<State, U>): Dataset<Traced<U>> {
    return new Dataset(functionsRecipe(functions));
  }

  /** An element of each dataset, until one ends. An array or object of datasets keeps its form. */
  static zip<const D extends [Dataset<unknown>, Dataset<unknown>, ...Dataset<unknown>[]]>(
    ...datasets: D
  ): Dataset<Zipped<D>>;
  static zip<const D extends object>(datasets: D): Dataset<Zipped<D>>;
  static zip(...given: object[]): Dataset<unknown> {
    const datasets = given.length === 1 ? given[0] : given;
    return new Dataset(
      zipRecipe(datasets, (part) =>
        part instanceof Dataset ? unproxied(part).#recipe : undefined,
      ),
    );
  }

  /** An element, with a spec for each tensor. */
  get elementSpec(): unknown {
    const { structure, leaves } = this.#recipe.layout;
    return unflatten(structure, leaves);
  }

  #transform<U = T>(
    op: Op,
    inputs: Tensor[],
    attrs?: Attrs,
    layout = this.#recipe.layout,
  ): Dataset<U> {
    const { emit, device } = this.#recipe;
    return new Dataset({
      layout,
      device,
      emit: () => addDatasetOp(op, [emit(), ...inputs], attrs)[0],
    });
  }

  #trace(label: string, f: Callback) {
    const { layout, device = "" } = this.#recipe;
    return traceCallback(label, f, layout, (element) =>
      onDevice(device, () => callWithElement(f, element)),
    );
  }

  /** What `f` gives for each element, in order. */
  map<U>(f: (element: T) => U, options?: MapOptions): Dataset<Traced<U>>;
  map<U>(f: (...parts: Parts<T>) => U, options?: MapOptions): Dataset<Traced<U>>;
  map(f: Callback, options: MapOptions = {}): Dataset<unknown> {
    checkOptions("map", options, ["parallel", "workers"]);
    const { workers, parallel = workers === undefined ? 1 : 2 * workers } = options;
    if (workers !== undefined) checkCount("map", "workers", workers, 1);
    checkCount("map", "parallel", parallel, 1);
    const { graph, results } = this.#trace("map", f);
    const attrs = { f: graph, num_parallel_calls: parallel, num_threads: workers };
    return this.#transform(ops._MapDataset, [], attrs, results);
  }

  /** The elements for which `predicate` gives true. */
  filter(predicate: (element: T) => TensorLike): Dataset<T>;
  filter(predicate: (...parts: Parts<T>) => TensorLike): Dataset<T>;
  filter(predicate: Callback): Dataset<T> {
    const { graph, results } = this.#trace("filter", predicate);
    const [result] = results.leaves;
    if (results.structure.kind !== "leaf" || result.dtype !== "bool" || result.dims?.length) {
      graph.release();
      throw invalid(`filter: the predicate must give a bool scalar, got ${signatureText(results)}`);
    }
    return this.#transform(ops._FilterDataset, [], { predicate: graph });
  }

  /** Each `size` elements stacked along a new first axis. */
  batch(size: Count, options: BatchOptions = {}): Dataset<T> {
    checkOptions("batch", options, ["dropRemainder"]);
    checkType("batch", "dropRemainder", options.dropRemainder, "boolean");
    const { dropRemainder = false } = options;
    const inputs = [toCount("batch", "the size", size, 1), tensor(dropRemainder)];
    const { structure, leaves } = this.#recipe.layout;
    checkDense("batch", structure);
    const first = dropRemainder && !(size instanceof Tensor) ? Number(size) : -1;
    const specs = leaves.map(
      ({ code, dims }) =>
        new Spec(code, toDims("batch", dims && [first, ...dims].map((n) => (n < 0 ? null : n)))),
    );
    return this.#transform(ops._BatchDataset, inputs, {}, { structure, leaves: specs });
  }

  /** `map`, and then `batch`. */
  mapAndBatch<U>(
    f: (element: T) => U,
    size: Count,
    options?: MapOptions & BatchOptions,
  ): Dataset<Traced<U>>;
  mapAndBatch<U>(
    f: (...parts: Parts<T>) => U,
    size: Count,
    options?: MapOptions & BatchOptions,
  ): Dataset<Traced<U>>;
  mapAndBatch(f: Callback, size: Count, options: MapOptions & BatchOptions = {}): Dataset<unknown> {
    checkOptions("mapAndBatch", options, ["parallel", "workers", "dropRemainder"]);
    const { dropRemainder, ...mapOptions } = options;
    return this.map(f as (element: T) => unknown, mapOptions).batch(size, { dropRemainder });
  }

  /** Each element is drawn at random from a buffer of the next `size`. */
  shuffle(size: Count, options: ShuffleOptions = {}): Dataset<T> {
    checkOptions("shuffle", options, ["seed", "reshuffle"]);
    checkType("shuffle", "reshuffle", options.reshuffle, "boolean");
    const { seed, reshuffle = true } = options;
    const count = toCount("shuffle", "the size of the buffer", size, 1);
    if (seed === undefined) {
      return this.#transform(ops._ShuffleDataset, [
        count,
        reshuffle ? randomState().handle : nextSeed(),
      ]);
    }
    const pair = tensor([BigInt(fixedInteger("shuffle", "seed", seed)), 0n]);
    return this.#transform(ops._ShuffleDataset, [
      count,
      reshuffle ? apply(ops._SeedGenerator, [pair]) : pair,
    ]);
  }

  /** All the elements `count` times over; by default, without end. */
  repeat(count: Count = Infinity): Dataset<T> {
    return this.#transform(ops._RepeatDataset, [toCount("repeat", "the count", count, -1)]);
  }

  /** The first `count` elements. */
  take(count: Count): Dataset<T> {
    return this.#transform(ops._TakeDataset, [toCount("take", "the count", count, -1)]);
  }

  /** All but the first `count` elements. */
  skip(count: Count): Dataset<T> {
    return this.#transform(ops._SkipDataset, [toCount("skip", "the count", count, -1)]);
  }

  /** Arrays of an element of this and one of each of `others`. */
  zip<const D extends Dataset<unknown>[]>(
    ...others: D
  ): Dataset<[T, ...Extract<Zipped<D>, unknown[]>]> {
    return Dataset.zip([this, ...others]) as never;
  }

  /** The elements that differ from all before them. */
  unique(): Dataset<T> {
    return this.#transform(ops._UniqueDataset, []);
  }

  /** The same elements, of which up to `count` are made ahead of their use: 2 by default. */
  prefetch(count: Count = 2): Dataset<T> {
    if (count === Infinity) throw invalid("prefetch: the count must be finite");
    return this.#transform(ops._PrefetchDataset, [toCount("prefetch", "the count", count, 0)]);
  }

  /**
   * A dataset for each device. The elements of one pass go to them round-robin, and the functions of
   * the stages that are added to each run on its device.
   */
  distribute(devices: readonly string[]): Dataset<T>[] {
    return shardRecipes(this.#recipe, devices).map((recipe) => new Dataset(recipe));
  }

  /** Folds the elements into a state: `f` gives the next state from the last one and an element. */
  reduce<State>(initial: State, f: (state: Traced<State>, element: T) => unknown): Traced<State>;
  reduce<State>(
    initial: State,
    f: (state: Traced<State>, ...parts: Parts<T>) => unknown,
  ): Traced<State>;
  reduce(initial: unknown, f: Callback): unknown {
    return reduce(this.#recipe, initial, f);
  }

  /** The same, where callbacks and generators may be async. */
  reduceAsync<State>(
    initial: State,
    f: (state: Traced<State>, element: T) => unknown,
    options?: RunOptions,
  ): Promise<Traced<State>> {
    return reduceAsync(this.#recipe, initial, f, options) as Promise<Traced<State>>;
  }

  /** All the elements, which are objects of scalars, as the features and the labels that `fit` takes. */
  toExamples(options: ExamplesOptions & { label: string }): Promise<TableExamples>;
  toExamples(options?: ExamplesOptions): Promise<Omit<TableExamples, "y">>;
  toExamples(options: ExamplesOptions = {}): Promise<unknown> {
    return toExamples(this, options);
  }

  /** Starts a pass. In a trace, that is a new one at each run. */
  iterator(): DatasetIterator<T> {
    return new DatasetIterator(this.#recipe);
  }

  #eagerIterator(): DatasetIterator<T> {
    if (!scope) return this.iterator();
    throw precondition(
      "a JavaScript loop over a dataset cannot be traced; use reduce, or iterator().next()",
    );
  }

  [Symbol.iterator](): Generator<T, void, undefined> {
    return elementsOf(this.#eagerIterator());
  }

  [Symbol.asyncIterator](): AsyncGenerator<T, void, undefined> {
    return asyncElementsOf(this.#eagerIterator());
  }

  override toString(): string {
    return `Dataset ${signatureText(this.#recipe.layout)}`;
  }

  /** @internal */
  [DESCRIBE](): string {
    return "a dataset";
  }

  /** @internal */
  [INSPECT](): string {
    return this.toString();
  }
}

seeThroughProxies(Dataset);

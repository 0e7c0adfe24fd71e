// The recipe that adds a dataset's nodes to a graph, and helpers for writing one.
import { type Graph, type Spec, Tensor, tensor } from "../index.js";
import {
  addNode,
  type Attrs,
  checkFunction,
  ConditionWatch,
  describe,
  invalid,
  type Op,
  parametersOf,
  resultsOf,
  type Signature,
  specOf,
  type Structure,
  toIndices,
  traceGraph,
  unflatten,
} from "../internal.js";

/** The structure and specs of an element. */
export type ElementSpec = Signature<Spec>;

/**
 * A dataset holds no state in the core: it adds its nodes anew for each iterator. So its data stays
 * in JavaScript for the garbage collector to free, and one made eagerly also works in a trace.
 */
export interface Recipe {
  readonly layout: ElementSpec;
  /** Adds the nodes to the graph that is being built, and gives the dataset's handle. */
  emit(): Tensor;
  /** Where its functions run, if it is a shard. */
  readonly device?: string;
}

/** Adds a dataset op, with the captures of the functions in `attrs` as its last inputs. */
export const addDatasetOp = (op: Op, inputs: readonly Tensor[], attrs?: Attrs): Tensor[] =>
  addNode(op, inputs, attrs, { passesCaptures: true }).outputs;

export type Callback = (...args: never[]) => unknown;

/** Calls `f` on an element. One that is an array is spread, if `f` has several parameters for it. */
export function callWithElement(f: Callback, element: unknown, ...before: unknown[]): unknown {
  const { names, rest } = parametersOf(f);
  const spreads = Array.isArray(element) && (names.length > before.length + 1 || rest);
  return Reflect.apply(f, undefined, [...before, ...(spreads ? element : [element])]);
}

export interface TracedCallback {
  readonly graph: Graph;
  readonly results: ElementSpec;
}

/** Traces `body` on a value of `layout`. `f` is the user's function that it calls. */
export function traceCallback(
  label: string,
  f: Callback,
  layout: ElementSpec,
  body: (element: unknown) => unknown,
): TracedCallback {
  checkFunction(label, "the callback", f);
  const name = f.name || label;
  let results!: ElementSpec;
  const graph = traceGraph(name, layout.leaves, (parameters) => {
    const conditions = new ConditionWatch(f);
    const element = unflatten(layout.structure, parameters);
    const returned = body(element);
    const { structure, leaves } = resultsOf({ name, outputSignature: undefined }, returned);
    conditions.report([element], leaves);
    results = { structure, leaves: leaves.map(specOf) };
    return leaves;
  });
  return { graph, results };
}

/** Refuses a setting that is not a whole number from `least` on. */
export function checkCount(label: string, name: string, value: unknown, least: number): void {
  if (Number.isSafeInteger(value) && (value as number) >= least) return;
  throw invalid(
    `${label}: ${name} must be a whole number from ${least} on, got ${describe(value)}`,
  );
}

/** A number of elements, as the int64 scalar that ops take. It may be a tensor, or `Infinity`. */
export function toCount(label: string, name: string, value: unknown, least: number): Tensor {
  if (value instanceof Tensor) return toIndices(value, label).cast("int64");
  if (value === Infinity) return tensor(2n ** 63n - 1n);
  const count = typeof value === "bigint" ? Number(value) : value;
  checkCount(label, name, count, least);
  return tensor(BigInt(count as number));
}

/** Refuses a sparse tensor, since slicing or stacking its components would not slice or stack it. */
export function checkDense(label: string, part: Structure): void {
  if (part.kind === "composite") {
    if (part.type.ragged) throw invalid(`${label}: a ${part.type.name} must be made dense first`);
    checkDense(label, part.children);
  } else if ("items" in part) {
    for (const item of part.items) checkDense(label, item);
  }
}

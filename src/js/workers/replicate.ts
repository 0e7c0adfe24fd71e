// Data parallelism: one step on several devices, each with its share of the batch.
import {
  fn,
  registerComposite,
  split,
  type Tensor,
  type Traced,
  type TracedFunction,
  Variable,
} from "../index.js";
import {
  addNode,
  asReplica,
  checkFunction,
  declareParameters,
  describe,
  deviceNumber,
  existingDevices,
  type Flat,
  flatten,
  invalid,
  join,
  ops,
  parametersOf,
  resultsOf,
  scope,
  type Shaped,
  type Structure,
  structureDifference,
  traceGraph,
  tracerOf,
  unflatten,
} from "../internal.js";

/** An argument of a replicated step that has a value for each replica. */
export class PerReplica<T> {
  /** @internal */
  constructor(readonly values: readonly T[]) {}
}

registerComposite(PerReplica, {
  flatten: ({ values }) => ({ children: values }),
  unflatten: (values) => new PerReplica(values),
});

/** Marks an argument of a replicated step as divided already, such as an element of each shard. */
export function perReplica<T>(values: readonly T[]): PerReplica<T> {
  if (Array.isArray(values)) return new PerReplica([...values]);
  throw invalid(`perReplica: expected an array, got ${describe(values)}`);
}

/** What each replica gets for an argument. */
function divide(argument: unknown, count: number): readonly unknown[] {
  if (argument instanceof PerReplica) {
    if (argument.values.length === count) return argument.values;
    throw invalid(
      `replicate: expected ${count} values, one for each replica, got ${argument.values.length}`,
    );
  }
  const { structure, leaves } = flatten(argument, "constants", "replicate", "the argument");
  const parts = (leaves as Tensor[]).map((x) => {
    if (x instanceof Variable || x.dims?.length === 0) return Array(count).fill(x);
    if (!x.dims || x.dims[0] < 0 || x.dims[0] % count === 0) return split(x, count);
    throw invalid(
      `replicate: ${describe(x)} does not divide among ${count} replicas; ` +
        "batch with dropRemainder, or pass perReplica values",
    );
  });
  return Array.from({ length: count }, (_, replica) =>
    unflatten(
      structure,
      parts.map((part) => part[replica]),
    ),
  );
}

/** The flattened arguments of each replica. */
function argumentsByReplica(args: readonly unknown[], count: number): Flat[] {
  const divided = args.map((argument) => divide(argument, count));
  const shares = Array.from({ length: count }, (_, replica) =>
    flatten(
      divided.map((values) => values[replica]),
      "constants",
      "replicate",
      "the arguments",
    ),
  );
  const [first] = shares;
  for (const { structure, leaves } of shares) {
    const difference = structureDifference(first.structure, structure, "the arguments");
    if (difference) {
      throw invalid(
        `replicate: ${difference[0]} is ${difference[1]} for one replica and ${difference[2]} for another`,
      );
    }
    const odd = leaves.findIndex((x, i) => !areCompatible(x as Tensor, first.leaves[i] as Tensor));
    if (odd >= 0) {
      throw invalid(
        `replicate: the replicas' values differ in dtype, or are different variables: ${describe(first.leaves[odd])} and ${describe(leaves[odd])}`,
      );
    }
  }
  return shares;
}

const areCompatible = (a: Tensor, b: Tensor): boolean =>
  a instanceof Variable || b instanceof Variable ? a === b : a.dtype === b.dtype;

/** What all the traces of one replicated step share. Calls with the same `id` take turns. */
interface Replication {
  readonly name: string;
  readonly id: number;
  readonly devices: number[];
}

let lastId = 0;

/** Adds the node, and gives each replica's result. Variables reach the step as its captures. */
function addReplicas(
  { name, id, devices }: Replication,
  step: (args: unknown[]) => unknown,
  shares: Flat[],
): unknown[] {
  const [{ structure, leaves }] = shares;
  const passed = [...leaves.keys()].filter((i) => !(leaves[i] instanceof Variable));
  const specs = passed.map((i) => shares.map((share) => share.leaves[i] as Shaped).reduce(join));
  let results!: Structure;
  const computation = traceGraph(name, specs, (parameters) => {
    const args = unflatten(
      structure,
      leaves.map((leaf, i) => parameters[passed.indexOf(i)] ?? leaf),
    );
    const returned = asReplica(() => step(args as unknown[]));
    const flat = resultsOf({ name, outputSignature: undefined }, returned);
    results = flat.structure;
    return flat.leaves;
  });
  try {
    const inputs = shares.flatMap((share) => passed.map((i) => share.leaves[i] as Tensor));
    const { outputs } = addNode(
      ops._Replicate,
      inputs,
      { computation, devices, step: id },
      { passesCaptures: true },
    );
    const width = outputs.length / devices.length;
    return devices.map((_, replica) => unflatten(results, outputs.slice(replica * width)));
  } finally {
    computation.release(scope!.graph);
  }
}

type Divisible<Args extends unknown[]> = { [K in keyof Args]: Args[K] | PerReplica<Args[K]> };

/**
 * A traced function that runs `step` on all of `devices` at once, and gives an array of their
 * results. Tensors among its arguments are split along their first axis. Inside the step,
 * `allReduce` combines values, and an optimizer averages its gradients.
 */
export function replicate<Args extends unknown[] = Tensor[], Result = unknown>(
  step: (...args: Args) => Result,
  devices: readonly string[],
): TracedFunction<Divisible<Args>, Traced<Result>[]> {
  checkFunction("replicate", "the step", step);
  const numbers = existingDevices("replicate", devices).map(deviceNumber);
  const name = step.name || "step";
  const replication = { name, id: ++lastId, devices: numbers };
  // A traced step is unwrapped: its cached traces were made outside a replica, and would not all-
  // reduce.
  const callback = tracerOf(step)?.callback ?? step;

  function replicas(this: unknown, ...args: unknown[]): unknown {
    // Even under `runEagerly`: replicas can only be graphs.
    if (!scope) return traced.concrete.call(this, ...args)(...args);
    const call = (share: unknown[]) => Reflect.apply(callback, this, share);
    return addReplicas(replication, call, argumentsByReplica(args, numbers.length));
  }
  declareParameters(replicas, parametersOf(step));
  const traced: TracedFunction<unknown[], unknown> = fn(replicas, { name: `replicated_${name}` });
  return traced as never;
}

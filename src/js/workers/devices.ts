// Running a function on a device, and all-reduce across devices.
import {
  add,
  device,
  div,
  maximum,
  minimum,
  mul,
  SymbolicTensor,
  type Tensor,
  type Traced,
} from "../index.js";
import {
  acrossReplicas,
  apply,
  applyAll,
  checkFunction,
  choice,
  describe,
  existingDevice,
  flatten,
  invalid,
  isInexact,
  isReplicating,
  onDevice,
  ops,
  scope,
  shapesAgree,
  toValue,
  unflatten,
} from "../internal.js";

/** The number of the thread that runs this op, as an int32: 0 for the program's own, 1 for cpu:1. */
export const workerId = (): Tensor => applyAll(ops._WorkerId, [])[0];

/**
 * Calls `f` on a device, and gives its result. In a trace, calls that do not depend on each other
 * run side by side.
 */
export function remoteCall<Result>(name: string, f: () => Result): Result;
export function remoteCall<Args extends unknown[], Result>(
  name: string,
  f: (...args: Args) => Result,
  args: NoInfer<Args>,
): Result;
export function remoteCall(name: string, f: (...args: unknown[]) => unknown, args: unknown[] = []) {
  const existing = existingDevice("remoteCall", name);
  checkFunction("remoteCall", "f", f);
  if (!Array.isArray(args)) {
    throw invalid(`remoteCall: the arguments must be an array, got ${describe(args)}`);
  }
  return device(existing, () => f(...args));
}

const MERGES = { sum: add, mean: add, min: minimum, max: maximum, prod: mul };

export type Reduction = keyof typeof MERGES;

function checkReducible(tensors: readonly Tensor[], reduction: Reduction): void {
  if (tensors.length === 0) throw invalid("allReduce: there must be at least one tensor");
  const suits = (x: Tensor) => isInexact(x) || (reduction !== "mean" && x.dtype.startsWith("int"));
  const odd = tensors.find((x) => !suits(x));
  if (odd) throw invalid(`allReduce: cannot take the ${reduction} of ${describe(odd)}; cast it`);
}

/** One device combines them, in order, and each then gets a copy. */
function acrossDevices(tensors: readonly Tensor[], reduction: Reduction): Tensor[] {
  const [first] = tensors;
  const odd = tensors.find((x) => x.dtype !== first.dtype || !shapesAgree(x.dims, first.dims));
  if (odd) throw invalid(`allReduce: the tensors differ, ${describe(first)} and ${describe(odd)}`);
  const onDeviceOf = (x: Tensor, make: () => Tensor) =>
    scope && x instanceof SymbolicTensor && x.device ? onDevice(x.device, make) : make();
  const result = onDeviceOf(first, () => {
    const merged = tensors.reduce((a, b) => MERGES[reduction](a, b));
    return reduction === "mean" ? div(merged, tensors.length) : merged;
  });
  return tensors.map((x) => onDeviceOf(x, () => apply(ops.Identity, [result])));
}

/**
 * Given an array with a tensor from each device, gives each the combination of all. Inside
 * `replicate`, it combines each tensor of any structure with the same tensor in the other replicas. The
 * default is the sum.
 */
export function allReduce<T>(tensors: T, reduction: Reduction = "sum"): Traced<T> {
  const label = "allReduce";
  const how = choice(label, "the reduction", reduction, Object.keys(MERGES) as Reduction[]);
  if (Array.isArray(tensors) && !isReplicating) {
    const values = Array.from(tensors, (x) => toValue(x, label));
    checkReducible(values, how);
    return acrossDevices(values, how) as Traced<T>;
  }
  const { structure, leaves } = flatten(tensors, "leaves", label, "the tensors");
  const values = leaves.map((leaf) => toValue(leaf, label));
  checkReducible(values, how);
  return unflatten(structure, acrossReplicas(values, how)) as Traced<T>;
}

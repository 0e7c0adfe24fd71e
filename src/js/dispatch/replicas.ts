// What code inside a replicated step knows of the other replicas.
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { applyAll } from "./apply.js";

/** Whether a step is being traced for `replicate`. */
export let isReplicating = false;

export function asReplica<T>(callback: () => T): T {
  const before = isReplicating;
  isReplicating = true;
  try {
    return callback();
  } finally {
    isReplicating = before;
  }
}

const allReduced = new WeakSet<Tensor>();

/** An all-reduce of each tensor over the replicas. */
export function acrossReplicas(tensors: readonly Tensor[], reduction: string): Tensor[] {
  const results = applyAll(ops._AllReduce, tensors, { reduction });
  for (const result of results) allReduced.add(result);
  return results;
}

/** Inside a replicated step, replaces each gradient by its mean, unless it is combined already. */
export function meanOverReplicas<T extends Tensor | undefined>(
  gradients: readonly T[],
): readonly T[] {
  const own = gradients.filter(
    (gradient) => isReplicating && gradient && !allReduced.has(gradient),
  );
  if (own.length === 0) return gradients;
  const means = acrossReplicas(own as Tensor[], "mean");
  return gradients.map((gradient) => (means[own.indexOf(gradient)] as T) ?? gradient);
}

// Ops on variables. A reference variable of TensorFlow 1 arrives as the `Variable` itself, and a
// resource variable as its handle.
import {
  DefunError,
  type DType,
  scatterAdd,
  scatterUpdate,
  shape,
  size,
  type Tensor,
  tensor,
  Variable,
} from "../../../index.js";
import { apply, applyAll, dtypeOf, type Op, ops, scope } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import { sliceOf } from "../../format/slices.js";
import { tensorOf } from "../../format/tensors.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { withSlice } from "./layout.js";
import { quotient } from "./math.js";

const read = (handle: Tensor, dtype: DType) => apply(ops.ReadVariableOp, [handle], { dtype });

/** TensorFlow also takes one scalar for all the rows. */
function rowsFor(handle: Tensor, indices: Tensor, updates: Tensor): Tensor {
  if (updates.dims?.length) return updates;
  const rows = apply(ops.ResourceGather, [handle, indices], { dtype: updates.dtype });
  return updates.broadcastTo(shape(rows));
}

const scatter =
  (op: Op): Rewrite =>
  (node, handle, indices, updates) =>
    node.lowerTo(op, [handle, indices, rowsFor(handle, indices, updates)]);

/** Assigns to a variable what `change` makes of its value and the op's other inputs. */
const readModifyWrite =
  (change: (node: ImportedNode, x: Tensor, ...inputs: Tensor[]) => Tensor): Rewrite =>
  (node, handle, ...inputs) => {
    if (inputs.length < change.length - 2) throw new Malformed(`${node.def.op} has too few inputs`);
    const value = change(node, read(handle, dtypeOf(handle.held)), ...inputs);
    return applyAll(ops.AssignVariableOp, [handle, value]);
  };

/**
 * Replaces each row at `indices` by what `combine` makes of it and of its updates, which `reduce`
 * has made one. The other rows are not touched.
 */
const scatterWith =
  (reduce: Op, combine: (x: Tensor, y: Tensor) => Tensor): Rewrite =>
  (_, handle, indices, updates) => {
    const [unique, places] = applyAll(ops.Unique, [indices.reshape([-1])]);
    const ids = places.reshape(shape(indices));
    const change = apply(reduce, [rowsFor(handle, indices, updates), ids, size(unique)]);
    const rows = apply(ops.ResourceGather, [handle, unique], { dtype: updates.dtype });
    return applyAll(ops.ResourceScatterUpdate, [handle, unique, combine(rows, change)]);
  };

const scatterNdWith = (op: Op) =>
  readModifyWrite((_, x, at, updates) => apply(op, [x, at, updates]));

const assignWith =
  (op: Op): Rewrite =>
  (_, handle, value) =>
    applyAll(op, [handle, value]);

/** Gives the count, and fails once that is at its limit. */
const countUpTo: Rewrite = (node, handle) => {
  const count = read(handle, dtypeOf(handle.held));
  const limit = tensor(node.attr("limit").i ?? 0n, { dtype: count.dtype });
  applyAll(ops.Assert, [count.less(limit), tensor("CountUpTo has reached its limit of"), limit]);
  applyAll(ops.AssignVariableOp, [handle, count.add(1)]);
  return count;
};

/** These write a variable through its handle. Each has a twin without "Resource", on a reference. */
const writes: Rewrites = {
  ResourceScatterUpdate: scatter(ops.ResourceScatterUpdate),
  ResourceScatterAdd: scatter(ops.ResourceScatterAdd),
  ResourceScatterSub: (node, handle, indices, updates) =>
    scatter(ops.ResourceScatterAdd)(node, handle, indices, updates.neg()),
  ResourceScatterMul: scatterWith(ops.UnsortedSegmentProd, (x, y) => x.mul(y)),
  ResourceScatterDiv: scatterWith(ops.UnsortedSegmentProd, quotient),
  ResourceScatterMin: scatterWith(ops.UnsortedSegmentMin, (x, y) => x.minimum(y)),
  ResourceScatterMax: scatterWith(ops.UnsortedSegmentMax, (x, y) => x.maximum(y)),
  ResourceScatterNdUpdate: readModifyWrite((_, x, at, updates) => scatterUpdate(x, at, updates)),
  ResourceScatterNdAdd: readModifyWrite((_, x, at, updates) => scatterAdd(x, at, updates)),
  ResourceScatterNdSub: readModifyWrite((_, x, at, updates) => scatterAdd(x, at, updates.neg())),
  ResourceScatterNdMin: scatterNdWith(ops.TensorScatterMin),
  ResourceScatterNdMax: scatterNdWith(ops.TensorScatterMax),
  ResourceStridedSliceAssign: readModifyWrite(withSlice),
};

function handleOf(reference: Tensor): Tensor {
  if (reference instanceof Variable) return reference.handle;
  throw new Malformed("it assigns to what is no variable");
}

/** An op that writes a reference variable gives that reference. */
const onReference =
  (write: Rewrite): Rewrite =>
  (node, reference, ...inputs) => {
    if (inputs.length < write.length - 2) throw new Malformed(`${node.def.op} has too few inputs`);
    write(node, handleOf(reference), ...inputs);
    return reference;
  };

/** Gives what the model's checkpoint holds, which is at hand only while the model loads. */
const restore: Rewrite = (node, _prefix, keys, slices) => {
  const stored = node.library.model.restoring;
  if (!stored || scope) {
    throw new DefunError("Unimplemented", "only a model's saver can read its checkpoint");
  }
  const ranges = slices.view<string[]>();
  return keys.view<string[]>().map((key, i) => {
    const value = stored.get(key);
    if (!value) throw new Malformed(`its checkpoint has no value for ${key}`);
    return ranges[i] ? sliceOf(tensorOf(value), ranges[i]) : tensorOf(value);
  });
};

export const variables: Rewrites = {
  ...writes,
  ...Object.fromEntries(
    Object.entries(writes).map(([op, write]) => [op.replace("Resource", ""), onReference(write)]),
  ),
  Assign: onReference(assignWith(ops.AssignVariableOp)),
  AssignAdd: onReference(assignWith(ops.AssignAddVariableOp)),
  AssignSub: onReference(assignWith(ops.AssignSubVariableOp)),
  ResourceCountUpTo: countUpTo,
  CountUpTo: (node, reference) => countUpTo(node, handleOf(reference)),
  VarIsInitializedOp: () => tensor(true),
  IsVariableInitialized: () => tensor(true),
  DisableCopyOnRead: () => [],
  VariableShape: (node, handle) => node.lowerTo(ops.Shape, [read(handle, dtypeOf(handle.held))]),
  ResourceGatherNd: (node, handle, indices) => read(handle, node.dtype("dtype")).gatherNd(indices),
  RestoreV2: restore,
};

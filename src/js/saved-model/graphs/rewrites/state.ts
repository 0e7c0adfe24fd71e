// Ops on variables. A variable of TensorFlow 1 arrives as the `Variable` itself.
import {
  type DType,
  range,
  scatterAdd,
  scatterUpdate,
  shape,
  size,
  type Tensor,
  tensor,
  Variable,
} from "../../../index.js";
import { apply, applyAll, dtypeOf, type Op, ops } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

const read = (handle: Tensor, dtype: DType) => apply(ops.ReadVariableOp, [handle], { dtype });

const assignWith =
  (op: Op): Rewrite =>
  (_, variable, value) => {
    if (!(variable instanceof Variable)) throw new Malformed("it assigns to what is no variable");
    return variable.write(op, [value]);
  };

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
    const value = change(node, read(handle, node.dtype("T")), ...inputs);
    return applyAll(ops.AssignVariableOp, [handle, value]);
  };

const withSlice = readModifyWrite((node, x, begin, end, strides, value) => {
  const offsets = range(size(x)).reshape(shape(x));
  const [positions] = node.lowerTo(ops.StridedSlice, [offsets, begin, end, strides]);
  const values = value.broadcastTo(shape(positions)).reshape([-1]);
  return scatterUpdate(x.reshape([-1]), positions.reshape([-1, 1]), values).reshape(shape(x));
});

export const state: Rewrites = {
  Assign: assignWith(ops.AssignVariableOp),
  AssignAdd: assignWith(ops.AssignAddVariableOp),
  AssignSub: assignWith(ops.AssignSubVariableOp),
  VarIsInitializedOp: () => tensor(true),
  IsVariableInitialized: () => tensor(true),
  DisableCopyOnRead: () => [],
  VariableShape: (node, handle) => node.lowerTo(ops.Shape, [read(handle, dtypeOf(handle.held))]),
  ResourceGatherNd: (node, handle, indices) => read(handle, node.dtype("dtype")).gatherNd(indices),
  ResourceScatterUpdate: scatter(ops.ResourceScatterUpdate),
  ResourceScatterAdd: scatter(ops.ResourceScatterAdd),
  ResourceScatterSub: (node, handle, indices, updates) =>
    scatter(ops.ResourceScatterAdd)(node, handle, indices, updates.neg()),
  ResourceScatterNdUpdate: readModifyWrite((_, x, at, updates) => scatterUpdate(x, at, updates)),
  ResourceScatterNdAdd: readModifyWrite((_, x, at, updates) => scatterAdd(x, at, updates)),
  ResourceScatterNdSub: readModifyWrite((_, x, at, updates) => scatterAdd(x, at, updates.neg())),
  ResourceStridedSliceAssign: withSlice,
};

// Ops on variables and tables. A variable of TensorFlow 1 arrives as the
// `Variable` itself.
import {
  DefunError,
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
import {
  apply,
  applyAll,
  dtypeOf,
  type Handle,
  LINE_NUMBER,
  type Op,
  ops,
  readVocabulary,
  scope,
  WHOLE_LINE,
} from "../../../internal.js";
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

/** An op of TensorFlow 1 that takes a reference to a table, where its successor takes a handle. */
const successor =
  (op: Op): Rewrite =>
  (node, ...inputs) =>
    node.lowerTo(op, inputs);

/** Tables are filled eagerly, while the model loads. */
const fillFromFile: Rewrite = (node, table, path) => {
  if (scope) throw new DefunError("Unimplemented", "only a model's initializer can read an asset");
  // TensorFlow lets an initializer run twice.
  if (apply(ops.LookupTableSizeV2, [table]).item<bigint>() > 0n) return [];
  const { bytes, origin } = node.library.model.asset(path.item<string>());
  const format = {
    keyColumn: node.int("key_index", WHOLE_LINE),
    valueColumn: node.int("value_index", LINE_NUMBER),
    delimiter: node.text("delimiter", "\t"),
    size: node.int("vocab_size", -1),
    offset: node.attr("offset").i,
    tensorflow: true,
  };
  readVocabulary(table as Handle, bytes, format, origin);
  return [];
};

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

  InitializeTable: successor(ops.LookupTableImportV2),
  InitializeTableV2: successor(ops.LookupTableImportV2),
  InitializeTableFromTextFile: fillFromFile,
  InitializeTableFromTextFileV2: fillFromFile,
  LookupTableFind: successor(ops.LookupTableFindV2),
  LookupTableSize: successor(ops.LookupTableSizeV2),
};

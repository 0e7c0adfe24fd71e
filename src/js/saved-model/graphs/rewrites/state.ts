// Ops on variables, tables and random state. A variable of TensorFlow 1 arrives as the
// `Variable` itself.
import {
  DefunError,
  type DType,
  random,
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
  nextSeed,
  type Op,
  ops,
  readVocabulary,
  scope,
  toIndices,
  WHOLE_LINE,
} from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { Rewrite, Rewrites, Step } from "../step.js";

const PHILOX = 1;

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
  (step, handle, indices, updates) =>
    step.as(op, [handle, indices, rowsFor(handle, indices, updates)]);

/** Assigns to a variable what `change` makes of its value and the op's other inputs. */
const changing =
  (change: (step: Step, x: Tensor, ...inputs: Tensor[]) => Tensor): Rewrite =>
  (step, handle, ...inputs) => {
    if (inputs.length < change.length - 2) throw new Malformed(`${step.def.op} has too few inputs`);
    const value = change(step, read(handle, step.dtype("T")), ...inputs);
    return applyAll(ops.AssignVariableOp, [handle, value]);
  };

const withSlice = changing((step, x, begin, end, strides, value) => {
  const offsets = range(size(x)).reshape(shape(x));
  const [places] = step.as(ops.StridedSlice, [offsets, begin, end, strides]);
  const values = value.broadcastTo(shape(places)).reshape([-1]);
  return scatterUpdate(x.reshape([-1]), places.reshape([-1, 1]), values).reshape(shape(x));
});

/** An op of TensorFlow 1 that takes a reference to a table, where its successor takes a handle. */
const successor =
  (op: Op): Rewrite =>
  (step, ...inputs) =>
    step.as(op, inputs);

/** Tables are filled eagerly, while the model loads. */
const fillFromFile: Rewrite = (step, table, path) => {
  if (scope) throw new DefunError("Unimplemented", "only a model's initializer can read an asset");
  // TensorFlow lets an initializer run twice.
  if (apply(ops.LookupTableSizeV2, [table]).item<bigint>() > 0n) return [];
  const { bytes, origin } = step.library.model.asset(path.item<string>());
  const format = {
    keyColumn: step.int("key_index", WHOLE_LINE),
    valueColumn: step.int("value_index", LINE_NUMBER),
    delimiter: step.text("delimiter", "\t"),
    size: step.int("vocab_size", -1),
    offset: step.attr("offset").i,
    tensorflow: true,
  };
  readVocabulary(table as Handle, bytes, format, origin);
  return [];
};

/** Random ops draw from defun's own state, which `random.setSeed` sets. */
const drawn =
  (op: Op): Rewrite =>
  (step, shape, ...bounds) =>
    step.as(op, [shape, nextSeed(), ...bounds]);

/** Its key is the seed itself, as StatelessRandomGetKeyCounter is rewritten. */
const keyed =
  (op: Op): Rewrite =>
  (step, shape, seed, _counter, _algorithm, ...bounds) =>
    step.as(op, [shape, seed, ...bounds]);

export const state: Rewrites = {
  Assign: assignWith(ops.AssignVariableOp),
  AssignAdd: assignWith(ops.AssignAddVariableOp),
  AssignSub: assignWith(ops.AssignSubVariableOp),
  VarIsInitializedOp: () => tensor(true),
  IsVariableInitialized: () => tensor(true),
  DisableCopyOnRead: () => [],
  VariableShape: (step, handle) => step.as(ops.Shape, [read(handle, dtypeOf(handle.held))]),
  ResourceGatherNd: (step, handle, indices) => read(handle, step.dtype("dtype")).gatherNd(indices),
  ResourceScatterUpdate: scatter(ops.ResourceScatterUpdate),
  ResourceScatterAdd: scatter(ops.ResourceScatterAdd),
  ResourceScatterSub: (step, handle, indices, updates) =>
    scatter(ops.ResourceScatterAdd)(step, handle, indices, updates.neg()),
  ResourceScatterNdUpdate: changing((_, x, at, updates) => scatterUpdate(x, at, updates)),
  ResourceScatterNdAdd: changing((_, x, at, updates) => scatterAdd(x, at, updates)),
  ResourceScatterNdSub: changing((_, x, at, updates) => scatterAdd(x, at, updates.neg())),
  ResourceStridedSliceAssign: withSlice,

  InitializeTable: successor(ops.LookupTableImportV2),
  InitializeTableV2: successor(ops.LookupTableImportV2),
  InitializeTableFromTextFile: fillFromFile,
  InitializeTableFromTextFileV2: fillFromFile,
  LookupTableFind: successor(ops.LookupTableFindV2),
  LookupTableSize: successor(ops.LookupTableSizeV2),

  RandomUniform: drawn(ops.StatelessRandomUniform),
  RandomUniformInt: drawn(ops.StatelessRandomUniformInt),
  RandomStandardNormal: drawn(ops.StatelessRandomNormal),
  TruncatedNormal: drawn(ops.StatelessTruncatedNormal),
  RandomShuffle: (_, x) =>
    x.gather(random.uniform([x.dim(0)], { dtype: "float64" }).topK(x.dim(0)).indices),
  Multinomial: (step, logits, count) =>
    step.as(ops.StatelessMultinomial, [logits, count, nextSeed()]),
  StatelessRandomGetKeyCounter: (_, seed) => ({ key: seed, counter: seed }),
  StatelessRandomGetAlg: () => toIndices(PHILOX, "random"),
  StatelessRandomUniformV2: keyed(ops.StatelessRandomUniform),
  StatelessRandomUniformIntV2: keyed(ops.StatelessRandomUniformInt),
  StatelessRandomNormalV2: keyed(ops.StatelessRandomNormal),
  StatelessTruncatedNormalV2: keyed(ops.StatelessTruncatedNormal),
};

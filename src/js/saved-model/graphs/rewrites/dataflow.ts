// The control flow, TensorArrays and stacks of TensorFlow 1. Once ../flow/ has put its nodes into
// branches and loops, the ops of control flow only pass values on.
import { concat, shape, Spec, type Tensor, tensor } from "../../../index.js";
import { apply, applyAll, type Dims, dtypeOf, ops, toIndices } from "../../../internal.js";
import { dimsOf } from "../../format/dtypes.js";
import type { CellState } from "../flow/arrays.js";
import { family } from "../flow/origins.js";
import { Unstructured } from "../flow/steps.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

const pass: Rewrite = (_, x) => x;
const fork: Rewrite = (_, x) => ({ output_false: x, output_true: x });
const merge: Rewrite = (node, x) => ({
  output: x,
  value_index: toIndices(node.int("_index", 0), "Merge"),
});

const sizes = (dims: Dims | number) => toIndices(dims ?? -1, "TensorArray");
const holding = ({ held }: Tensor) => ({ element_dtype: dtypeOf(held) });
const lengthOf = (list: Tensor) => apply(ops.TensorListLength, [list]);
const rowShape = (rows: Tensor) => shape(rows).slice([1], [-1]);
const raggedShape = (rows: Tensor) => concat([sizes([-1]), rowShape(rows)]);
const noLengths = () => tensor([], { dtype: "int64" });

const itemOf = (list: Tensor, index: Tensor, like: Tensor) =>
  apply(ops.TensorListGetItem, [list, index, like], holding(list));
const rowsOf = (list: Tensor, indices: Tensor, like: Tensor) =>
  apply(ops.TensorListGather, [list, indices, like], holding(list));
const joined = (list: Tensor, like: Tensor, lengths: Tensor) =>
  applyAll(ops.TensorListConcatV2, [list, like, lengths], holding(list));

/** A handle has no value here, since the cell that it stands for is known. Nor has a flow. */
const token = () => tensor(0);

function cellOf(node: ImportedNode): CellState {
  if (node.cell) return node.cell;
  throw new Unstructured(`${node.def.op} of a handle that is only known when the graph runs`);
}

const forwardOf = (state: CellState) => state.cell.forward && state.of(state.cell.forward);

/** The sizes of the elements: those that the op declares, unless the writes have told more. */
function elementDims(node: ImportedNode, known: Dims): Dims {
  const declared = node.attr("element_shape").shape;
  const dims = declared ? dimsOf(declared) : null;
  return known?.map((size, i) => Math.max(size, dims?.[i] ?? -1)) ?? dims;
}

function makeArray(node: ImportedNode, size: Tensor): Record<string, Tensor> {
  const state = cellOf(node);
  const attrs = { element_dtype: node.dtype("dtype") };
  for (const cell of family(state.cell)) {
    const like = sizes(cell.forward ? null : elementDims(node, null));
    state.of(cell).update(apply(ops.TensorListReserve, [like, size], attrs));
  }
  return { handle: token(), flow: token() };
}

// A gradient array is as long as its array. Its elements start as zeros in the shapes of that one's,
// and a write adds to them.

function gradientArray(node: ImportedNode): Record<string, Tensor> {
  const state = cellOf(node);
  state.update(apply(ops.TensorListResize, [state.list, lengthOf(forwardOf(state)!.list)]));
  return { grad_handle: token(), flow_out: token() };
}

function read(node: ImportedNode, state: CellState, index: Tensor): Tensor {
  const forward = forwardOf(state);
  return itemOf(state.list, index, forward ? shape(read(node, forward, index)) : sizes(state.dims));
}

function gather(node: ImportedNode, state: CellState, indices: Tensor): Tensor {
  const forward = forwardOf(state);
  const like = forward
    ? rowShape(gather(node, forward, indices))
    : sizes(elementDims(node, state.dims));
  return rowsOf(state.list, indices, like);
}

function concatenate(state: CellState): Tensor[] {
  const forward = forwardOf(state);
  const { list, dims } = state;
  if (!forward) return joined(list, sizes(dims && [-1, ...dims.slice(1)]), noLengths());
  const [rows, lengths] = concatenate(forward);
  return joined(list, raggedShape(rows), lengths);
}

const write: Rewrite = (node, _, index, value, flow) => {
  const state = cellOf(node);
  const { list, cell } = state;
  const item = cell.forward ? value.add(itemOf(list, index, shape(value))) : value;
  const attrs = { resize_if_index_out_of_bounds: cell.maker.attrs.get("dynamic_size")?.b };
  state.update(apply(ops.TensorListSetItem, [list, index, item], attrs), item);
  return flow;
};

const scatter: Rewrite = (node, _, indices, rows, flow) => {
  const state = cellOf(node);
  const { list } = state;
  let inputs = [rows, indices];
  if (state.cell.forward) {
    const [unique, places] = applyAll(ops.Unique, [indices]);
    const sums = apply(ops.UnsortedSegmentSum, [rows, places, apply(ops.Size, [unique])]);
    inputs = [sums.add(rowsOf(list, unique, rowShape(rows))), unique];
  }
  const row = new Spec(rows.code, rows.dims?.slice(1) ?? null);
  state.update(apply(ops.TensorListScatterIntoExistingList, [list, ...inputs]), row);
  return flow;
};

const split: Rewrite = (node, _, value, lengths, flow) => {
  const state = cellOf(node);
  const { list } = state;
  const rows = state.cell.forward ? value.add(joined(list, raggedShape(value), lengths)[0]) : value;
  const piece = new Spec(rows.code, rows.dims && [-1, ...rows.dims.slice(1)]);
  state.update(apply(ops.TensorListSplit, [rows, sizes(list.dims), lengths]), piece);
  return flow;
};

/** The ops of a TensorArray, without the suffix of their version. */
const arrays: Rewrites = {
  TensorArray: makeArray,
  TensorArrayGrad: gradientArray,
  TensorArrayRead: (node, _, index) => read(node, cellOf(node), index),
  TensorArrayGather: (node, _, indices) => gather(node, cellOf(node), indices),
  TensorArrayConcat(node) {
    const [value, lengths] = concatenate(cellOf(node));
    return { value, lengths };
  },
  TensorArrayWrite: write,
  TensorArrayScatter: scatter,
  TensorArraySplit: split,
  TensorArraySize: (node) => lengthOf(cellOf(node).list),
  TensorArrayClose: () => [],
};

/** The gradient of a loop keeps the values of each step on stacks. */
const stacks: Rewrites = {
  Stack(node) {
    const attrs = { element_dtype: node.dtype("elem_type") };
    if ((attrs.element_dtype as string) === "resource")
      throw new Unstructured(
        "a stack of handles, as in the gradient of a TensorArray made in a loop",
      );
    cellOf(node).update(apply(ops.EmptyTensorList, [sizes(null), sizes(-1)], attrs));
    return token();
  },
  StackPush(node, _, value) {
    const state = cellOf(node);
    state.update(apply(ops.TensorListPushBack, [state.list, value]), value);
    return value;
  },
  StackPop(node) {
    const state = cellOf(node);
    const { list } = state;
    const [rest, value] = applyAll(ops.TensorListPopBack, [list, sizes(state.dims)], holding(list));
    state.update(rest);
    return value;
  },
  StackClose: () => [],
};

const versions = (rewrites: Rewrites, suffixes: string[]): Rewrites =>
  Object.fromEntries(
    suffixes.flatMap((suffix) => Object.entries(rewrites).map(([op, f]) => [op + suffix, f])),
  );

export const dataflow: Rewrites = {
  Switch: fork,
  RefSwitch: fork,
  Merge: merge,
  RefMerge: merge,
  Enter: pass,
  RefEnter: pass,
  Exit: pass,
  RefExit: pass,
  NextIteration: pass,
  RefNextIteration: pass,
  LoopCond: pass,
  ControlTrigger: () => [],
  ...versions(arrays, ["V2", "V3"]),
  ...versions(stacks, ["", "V2"]),
};

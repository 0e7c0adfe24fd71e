// Ops of TensorFlow.js's list that are others under another name, or with an input as an attribute.
import { DefunError, ones, tensor, zeros } from "../../../index.js";
import { ops, toIndices } from "../../../internal.js";
import { dimsOf } from "../../format/dtypes.js";
import { blank, bytesOf } from "../../format/protobuf.js";
import type { Rewrites } from "../imported-node.js";
import type { Part } from "./part.js";

/** Strides or dilations for an image of one row. */
const alongRow = (step: number) => ({
  list: Object.assign(blank("AttrList"), { i: [1, 1, step, 1] }),
});

export const aliases = (part: Part): Rewrites => ({
  Conv1D(node, x, filter) {
    if (node.channelsFirst) {
      throw new DefunError("Unimplemented", "defun has no Conv1D with its channels first");
    }
    return part(node, "Conv2D", [x.expandDims(1), filter.expandDims(0)], {
      strides: alongRow(node.int("stride", 1)),
      dilations: alongRow(node.int("dilation", 1)),
      data_format: { s: bytesOf("NHWC") },
    }).squeeze(1);
  },
  DepthwiseConv2d: (node, x, filter) => part(node, "DepthwiseConv2dNative", [x, filter]),
  Ones: (node, sizes) => ones(sizes, node.dtype("T", "float32")),
  TensorListConcat(node, list) {
    const { shape } = node.attr("element_shape");
    const dims = toIndices((shape && dimsOf(shape)) ?? -1, "TensorListConcat");
    const inputs = [list, dims, tensor([], { dtype: "int64" })];
    const [joined, lengths] = node.lowerTo(ops.TensorListConcatV2, inputs);
    return { tensor: joined, lengths };
  },
  Zeros: (node, sizes) => zeros(sizes, node.dtype("T", "float32")),
});

// Ops that serve TensorFlow's own runtime: its batching, devices, layouts and logs.
import { rank, size, type Tensor, tensor, where } from "../../../index.js";
import { invalid } from "../../../internal.js";
import { text } from "../../format/protobuf.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { call } from "./control.js";

const int32s = (values: number | number[]) => tensor(values, { dtype: "int32" });

/** Where each axis of the layout `from`, such as "NHWC", is in the layout `to`. */
function positions(from: string, to: string): Tensor {
  if (String([...from].sort()) === String([...to].sort())) {
    return int32s(Array.from(from, (axis) => to.indexOf(axis)));
  }
  throw invalid(`the layout ${to} is no permutation of ${from}`);
}

const layoutsOf = (node: ImportedNode) =>
  [node.text("src_format", "NHWC"), node.text("dst_format", "NCHW")] as const;

const mapAxes: Rewrite = (node, axes) => {
  const [from, to] = layoutsOf(node);
  return positions(from, to).gather(axes.mod(from.length)).cast(axes.dtype);
};

/** `x` has a row for each axis, or only for the spatial ones. */
const permuteSizes: Rewrite = (node, x) => {
  const [from, to] = layoutsOf(node);
  const spatial = (layout: string) => layout.replace(/[NC]/g, "");
  const orders = [positions(to, from), positions(spatial(to), spatial(from)).pad([[0, 2]])];
  const order = where(x.dim(0).equal(from.length), orders[0], orders[1]);
  return x.gather(order.slice([0], [x.dim(0)]));
};

/** Python's truth: a scalar is true unless zero or "", and any other tensor unless it is empty. */
const toBool: Rewrite = (_, x) =>
  where(rank(x).equal(0), x.notEqual(x.zerosLike()).any(), size(x).greater(0));

export const runtime: Rewrites = {
  // TensorFlow Serving would gather several requests into one call.
  BatchFunction: (node, ...inputs) => call(node, node.attr("f").func?.name ?? "", inputs),
  DataFormatDimMap: mapAxes,
  DataFormatVecPermute: permuteSizes,
  DeviceIndex(node) {
    const names = node.attr("device_names").list?.s.map((name) => text(name)) ?? [];
    return int32s([...names, "CPU"].indexOf("CPU"));
  },
  // It writes to TensorFlow's log, of which there is none here.
  Print: (_, x) => x,
  ToBool: toBool,
};

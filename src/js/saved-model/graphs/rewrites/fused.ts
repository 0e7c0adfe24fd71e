// The ops that TensorFlow's graph optimiser and TensorFlow.js's converter fuse others into, taken apart
// again. The compiler fuses them anew.
import { DefunError, type Tensor, where } from "../../../index.js";
import { Malformed } from "../../format/limits.js";
import { text } from "../../format/protobuf.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import type { Part } from "./part.js";

/** How many further inputs each op that may follow a product takes. */
const ARGUMENTS = new Map(
  Object.entries({
    ...{ BiasAdd: 1, Add: 1, Prelu: 1, FusedBatchNorm: 4 },
    ...{ NoOp: 0, Relu: 0, Relu6: 0, Elu: 0, LeakyRelu: 0, Sigmoid: 0, Tanh: 0 },
  }),
);

export function fused(part: Part): Rewrites {
  const product =
    (op: string): Rewrite =>
    (node, a, b, ...rest) => {
      const attrs = { alpha: { f: node.float("leakyrelu_alpha", 0.2) }, is_training: { b: false } };
      let y = part(node, op, [a, b]);
      for (const next of node.attr("fused_ops").list?.s.map(text) ?? []) {
        const count = ARGUMENTS.get(next);
        if (count === undefined) {
          throw new DefunError("Unimplemented", `defun has no ${node.def.op} with ${next}`);
        }
        if (rest.length < count) throw new Malformed(`${node.def.op} has too few inputs`);
        if (next !== "NoOp") y = part(node, next, [y, ...rest.splice(0, count)], attrs);
      }
      return y;
    };

  const padded = (node: ImportedNode, x: Tensor, paddings: Tensor, filter: Tensor) =>
    part(node, "Conv2D", [part(node, "MirrorPad", [x, paddings]), filter]);

  return {
    _FusedConv2D: product("Conv2D"),
    _FusedMatMul: product("MatMul"),
    FusedDepthwiseConv2dNative: product("DepthwiseConv2dNative"),
    _FusedDepthwiseConv2dNative: product("DepthwiseConv2dNative"),
    FusedPadConv2D: padded,
    FusedResizeAndPadConv2D(node, x, size, paddings, filter) {
      const attrs = { align_corners: { b: node.attr("resize_align_corners").b ?? false } };
      return padded(node, part(node, "ResizeBilinear", [x, size], attrs), paddings, filter);
    },
    Prelu: (_, x, alpha) => where(x.greater(0), x, x.mul(alpha)),
  };
}

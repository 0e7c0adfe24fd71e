// Nodes whose images have their channels first. The core's have them last, so such a node becomes one
// that does, between transposes.
import type { Tensor } from "../../index.js";
import { variantOf } from "./definition.js";
import { ImportedNode, type Outputs } from "./imported-node.js";

/**
 * For each op, a letter for each input: "x" is a batch of images, "s" has a number for each of its
 * axes, and "-" stays as it is. After the colon, the same for the one output.
 */
const ROLES: [RegExp, string][] = [
  [/^(Conv[23]D|DepthwiseConv2dNative)$/, "x-:x"],
  [/^(Conv[23]D|DepthwiseConv2dNative)BackpropInput(V2)?$/, "s-x:x"],
  [/^(Conv[23]D|DepthwiseConv2dNative)BackpropFilter(V2)?$/, "x-x:-"],
  [/^(Avg|Max)Pool(3D|V2)?$/, "xss:x"],
  [/^AvgPool(3D)?Grad$/, "sx:x"],
  [/^MaxPool(3D)?(Grad){1,2}(V2)?$/, "xxxss:x"],
];

const PER_AXIS = ["strides", "dilations", "ksize", "explicit_paddings"];

/** Lowers a node by `lower` with its channels last. Gives undefined if it needs no such help. */
export function withChannelsLast(
  node: ImportedNode,
  inputs: readonly Tensor[],
  lower: (node: ImportedNode, inputs: Tensor[]) => Outputs,
): Outputs | undefined {
  const format = node.text("data_format");
  if (format !== "NCHW" && format !== "NCDHW") return undefined;
  const roles = ROLES.find(([pattern]) => pattern.test(node.def.op))?.[1].split(":");
  if (!roles) return undefined;

  const rank = format.length;
  const inner = Array.from({ length: rank - 2 }, (_, i) => i + 1);
  const toLast = [0, ...inner.map((axis) => axis + 1), 1];
  const attrs = new Map(node.def.attrs);
  attrs.delete("data_format");
  for (const name of PER_AXIS) {
    const { list } = node.attr(name);
    const each = (list?.i.length ?? 0) / rank;
    if (!list || !Number.isInteger(each)) continue;
    const i = toLast.flatMap((axis) => list.i.slice(each * axis, each * (axis + 1)));
    attrs.set(name, { ...node.attr(name), list: { ...list, i } });
  }
  const moved = inputs.map((x, i) => {
    if (roles[0][i] === "x") return x.transpose(toLast);
    // A shape may also be just the height and the width.
    return roles[0][i] === "s" && x.dims?.[0] !== 2 ? x.gather(toLast) : x;
  });
  const [y] = [lower(new ImportedNode(variantOf(node.def, { attrs }), node.library), moved)].flat();
  return roles[1] === "x" ? (y as Tensor).transpose([0, rank - 1, ...inner]) : y;
}

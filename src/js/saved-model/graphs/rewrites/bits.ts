// Conversions between dtypes, and ops on the bits of elements.
import { type Tensor, where } from "../../../index.js";
import { ops } from "../../../internal.js";
import { typeName } from "../../format/dtypes.js";
import type { ImportedNode, Rewrites } from "../imported-node.js";
import { bitcast } from "../narrow/bitcast.js";
import { bitsOf, convert } from "../narrow/carriers.js";

/** The name of a type attribute as the file has it, and not that of its carrier. */
export const typeAt = (node: ImportedNode, name: string): string =>
  typeName(node.attr(name).type ?? 0);

/** The value of `y`, with the gradient of `x` wherever that is finite. */
export function straightThrough(y: Tensor, x: Tensor): Tensor {
  const finite = where(x.isFinite(), x, 0);
  return y.stopGradient().sub(finite.stopGradient().sub(finite));
}

const FRACTION_BITS: Record<string, number> = {
  float64: 52,
  float32: 23,
  float16: 10,
  bfloat16: 7,
};

/** Clears the bits of the fraction that the type `to` lacks, so that a cast does not round. */
function truncated(x: Tensor, to: string): Tensor {
  const lost = FRACTION_BITS[x.dtype] - FRACTION_BITS[to];
  if (!(lost > 0)) return x;
  const integer = `int${bitsOf(x.dtype)}`;
  const bits = bitcast(x, x.dtype, integer).bitwiseAnd(-(2 ** lost));
  return where(x.isNaN(), x, bitcast(bits, integer, x.dtype));
}

/** Adds up neighbouring fields of 1, 2 and 4 bits in each byte, and then the bytes. */
function populationCount(x: Tensor, type: string): Tensor {
  const counts = [0x55, 0x33, 0x0f].reduce(
    (y, mask, i) => y.bitwiseAnd(mask).add(y.rightShift(1 << i).bitwiseAnd(mask)),
    bitcast(x, type, "uint8").cast("int32"),
  );
  return (bitsOf(type) === 8 ? counts : counts.sum(-1)).cast("uint8");
}

export const bits: Rewrites = {
  Cast(node, x) {
    if (node.isOfFormat1) return node.lowerTo(ops.Cast, [x]);
    const to = typeAt(node, "DstT");
    return convert(node.attr("Truncate").b ? truncated(x, to) : x, typeAt(node, "SrcT"), to);
  },
  Bitcast: (node, x) => bitcast(x, typeAt(node, "T"), typeAt(node, "type")),
  Invert: (_, x) => x.bitwiseXor(x.dtype === "uint8" ? 255 : -1),
  PopulationCount: (node, x) => populationCount(x, typeAt(node, "T")),
};

// Ops on strings of which only a part is hosted.
import { concat, shape } from "../../../index.js";
import { type Op, ops } from "../../../internal.js";
import { typeName } from "../../format/dtypes.js";
import { Malformed } from "../../format/limits.js";
import { isString, widthOf } from "../../format/values.js";
import { encodings } from "../hosted/encodings.js";
import { lowerHosted } from "../hosted/hosted-op.js";
import { unicode } from "../hosted/unicode.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { bitcast } from "../narrow/bitcast.js";
import { addAssert } from "./indexed.js";

/** The core changes the case of ASCII letters. */
const changeCase =
  (op: Op): Rewrite =>
  (node, x) =>
    node.text("encoding") ? lowerHosted(unicode[op.name], node, [x]) : node.lowerTo(op, [x]);

/** The hosted op gives bytes, and the rest is a bitcast. */
const decodeRaw: Rewrite = (node, x, ...rest) => {
  const { op } = node.def;
  const type = node.attr("out_type").type ?? 0;
  if (isString(type)) throw new Malformed("it decodes bytes as strings");
  const [bytes] = Object.values(lowerHosted(encodings[op], node, [x, ...rest]));
  const width = widthOf(type);
  if (width === 1) return bitcast(bytes, "uint8", typeName(type));
  addAssert(
    bytes.dim(-1).mod(width).equal(0),
    `${op}: the length of a string is no multiple of ${width}`,
  );
  const words = bytes.reshape(concat([shape(x), [bytes.dim(-1).floorDiv(width), width]], 0));
  return bitcast(
    node.attr("little_endian").b === false ? words.reverse(-1) : words,
    "uint8",
    typeName(type),
  );
};

export const text: Rewrites = {
  DecodePaddedRaw: decodeRaw,
  DecodeRaw: decodeRaw,
  StringLower: changeCase(ops.StringLower),
  StringUpper: changeCase(ops.StringUpper),
};

// The regular expressions that text is usually cleaned with: a literal, or one class of characters.
import {
  fill,
  range,
  scatterUpdate,
  shape,
  strings,
  type Tensor,
  tensor,
  where,
} from "../../../index.js";
import { apply, applyAll, ops } from "../../../internal.js";
import { text as decoded } from "../../format/protobuf.js";
import type { NodeDef } from "../definition.js";
import type { Rewrites } from "../imported-node.js";

/** Maps a vector of strings to a row of pieces for each. */
type Replacer = (lines: Tensor) => Tensor;

const LITERAL = /^(?:[^\\.[\]()|?*+{}^$]|\\[!-/:-@[-`{-~ ])+$/;
const CLASS = /^(?:\[(\^?)((?:\[:\w+:\]|\\[\Wdswfnrt_]|[^\\\]])+)\]|(\\[dsw]))(\+?)$/;
const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));

/** Classes of RE2, which TensorFlow uses, that JavaScript lacks or has otherwise. */
const NAMED: Record<string, string | undefined> = {
  "[:alnum:]": "0-9A-Za-z",
  "[:alpha:]": "A-Za-z",
  "[:digit:]": "0-9",
  "[:lower:]": "a-z",
  "[:punct:]": "!-/:-@[-`{-~",
  "[:space:]": "\\t-\\r ",
  "[:upper:]": "A-Z",
  "\\s": "\\t\\n\\f\\r ",
};

/** The characters that the inside of a class names, if they are all ASCII. */
function membersOf(body: string): string[] | undefined {
  const plain = body.replace(/\[:\w+:\]|\\./g, (part) => NAMED[part] ?? part);
  if (/\[:\w+:\]|[^\0-~]/.test(plain)) return undefined;
  try {
    const pattern = new RegExp(`[${plain.replace(/^\^/, "\\^")}]`);
    return ASCII.filter((character) => pattern.test(character));
  } catch {
    return undefined;
  }
}

const literalReplacer =
  (literal: string, replacement: string): Replacer =>
  (lines) => {
    const [indices, parts, size] = applyAll(ops.StringSplitV2, [lines, tensor(literal)]);
    const before = where(indices.gather(1, { axis: 1 }).greater(0), replacement, "");
    return scatterUpdate(fill(size, ""), indices, apply(ops.StringJoin, [before, parts]));
  };

const classReplacer =
  (members: string[], negated: boolean, runs: boolean, replacement: string): Replacer =>
  (lines) => {
    // Bytes are faster to find, and do where every match is ASCII.
    const unit = negated ? "UTF8_CHAR" : "BYTE";
    const rows = lines.expandDims(1);
    const lengths = apply(ops.StringLength, [rows], { unit });
    const columns = range(lengths.max().maximum(0));
    const starts = columns.minimum(lengths);
    const characters = apply(ops.Substr, [rows, starts, starts.onesLike()], { unit });
    const isMember = characters.expandDims(2).equal(tensor(members)).any(2);
    const matches = isMember.notEqual(negated).logicalAnd(columns.less(lengths));
    if (!runs) return where(matches, replacement, characters);
    const follows = matches
      .pad([
        [0, 0],
        [1, 0],
      ])
      .gather(columns, { axis: 1 });
    return where(matches, where(follows, "", replacement), characters);
  };

/** How to run a StaticRegexReplace, if defun can. */
export function replacerOf({ attrs }: NodeDef): Replacer | undefined {
  const [pattern, replacement] = ["pattern", "rewrite"].map((name) =>
    decoded(attrs.get(name)?.s ?? new Uint8Array()),
  );
  if (attrs.get("replace_global")?.b === false || replacement.includes("\\")) return undefined;
  if (LITERAL.test(pattern)) return literalReplacer(pattern.replace(/\\(.)/g, "$1"), replacement);
  const [found, negation, body, shorthand, plus] = CLASS.exec(pattern) ?? [];
  const members = found ? membersOf(body ?? shorthand) : undefined;
  return members && classReplacer(members, Boolean(negation), Boolean(plus), replacement);
}

export const text: Rewrites = {
  StaticRegexReplace: (node, x) =>
    strings.reduceJoin(replacerOf(node.def)!(x.reshape([-1])), 1).reshape(shape(x)),
};

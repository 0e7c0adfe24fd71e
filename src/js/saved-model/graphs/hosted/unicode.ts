// Between strings and code points, and the case and script of characters.
import { invalid } from "../../../internal.js";
import { bytesOf, text } from "../../format/protobuf.js";
import type { ImportedNode } from "../imported-node.js";
import { isSurrogate, MALFORMED, readerOf, writerOf } from "./characters.js";
import {
  checkCount,
  integersOf,
  mapStrings,
  raggedRows,
  rawTensor,
  rowSplits,
  specWith,
  stringsOf,
} from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";
import { scriptOf } from "./scripts.js";

const isCodePoint = (code: number) => code >= 0 && code <= 0x10ffff;

/** What a node does about a character that is malformed. */
function policyOf(node: ImportedNode) {
  const errors = node.text("errors", "replace");
  const replacement = node.int("replacement_char", 0xfffd);
  if (!isCodePoint(replacement)) throw invalid(`the replacement ${replacement} is no code point`);
  return { isStrict: errors === "strict", ignores: errors === "ignore", replacement };
}

/** Gives the code points of a string, and the offset of each. */
function decoderOf(node: ImportedNode) {
  const encoding = node.text("input_encoding");
  const read = readerOf(encoding);
  const { isStrict, ignores, replacement } = policyOf(node);
  const least = node.attr("replace_control_characters").b ? 0x20 : 0;
  return (bytes: Uint8Array) => {
    checkCount(bytes.length);
    const [codes, starts]: number[][] = [[], []];
    for (let at = 0; at < bytes.length; ) {
      const [code, length] = read(bytes, at);
      if (code === MALFORMED && isStrict)
        throw invalid(`byte ${at} of a string is not ${encoding}`);
      if (code >= least || !ignores) {
        codes.push(code >= least ? code : replacement);
        starts.push(at);
      }
      at += length;
    }
    return { codes, starts };
  };
}

const decode =
  (withOffsets: boolean): HostedOp =>
  (node, x) => {
    const decoder = decoderOf(node);
    const splits = node.dtype("Tsplits", "int64");
    const count = x.dims && !x.dims.includes(-1) ? x.size + 1 : -1;
    return {
      inputs: [specWith("string")],
      outputs: {
        row_splits: specWith(splits, [count]),
        char_values: specWith("int32", [-1]),
        ...(withOffsets && { char_to_byte_starts: specWith("int64", [-1]) }),
      },
      kernel(input) {
        checkCount(stringsOf(input).reduce((sum, { length }) => sum + length, 0));
        const rows = stringsOf(input).map(decoder);
        const codes = rows.map((row) => row.codes);
        const offsets = withOffsets
          ? [
              rawTensor(
                "int64",
                rows.flatMap((row) => row.starts),
              ),
            ]
          : [];
        return [rowSplits(splits, codes), rawTensor("int32", codes.flat()), ...offsets];
      },
    };
  };

const isNoncharacter = (code: number) =>
  (code & 0xfffe) === 0xfffe || (code >= 0xfdd0 && code <= 0xfdef);

const encode: HostedOp = (node, _, splits) => {
  const write = writerOf(node.text("output_encoding"));
  const { isStrict, ignores, replacement } = policyOf(node);
  const mended = (code: number) => {
    if (isCodePoint(code) && !isSurrogate(code) && !isNoncharacter(code)) return code;
    if (isStrict) throw invalid(`${code} is no character`);
    return ignores ? code : replacement;
  };
  const count = splits.dims?.[0] ?? -1;
  return {
    inputs: [specWith("int32", [-1]), specWith(node.dtype("Tsplits", "int64"), [-1])],
    outputs: { output: specWith("string", [Math.max(count - 1, -1)]) },
    kernel(values, ends) {
      const rows = raggedRows(integersOf(values).map(mended), ends);
      return [
        rawTensor(
          "string",
          rows.map((codes) => write(codes.filter(isCodePoint))),
        ),
      ];
    },
  };
};

/** TensorFlow hands ICU a C string, which ends at a NUL. */
const changeCase =
  (change: (text: string) => string): HostedOp =>
  (node, x) => {
    if (node.text("encoding") !== "utf-8") throw invalid('the encoding must be "" or "utf-8"');
    return mapStrings(x, (bytes) => bytesOf(change(text(bytes).split("\0", 1)[0])));
  };

export const unicode: HostedOps = {
  StringLower: changeCase((text) => text.toLowerCase()),
  StringUpper: changeCase((text) => text.toUpperCase()),
  UnicodeDecode: decode(false),
  UnicodeDecodeWithOffsets: decode(true),
  UnicodeEncode: encode,
  UnicodeTranscode(node, x) {
    const [decoder, write] = [decoderOf(node), writerOf(node.text("output_encoding"))];
    return mapStrings(x, (bytes) => write(decoder(bytes).codes));
  },
  UnicodeScript: (_, x) => ({
    inputs: [specWith("int32")],
    outputs: { output: specWith("int32", x.dims) },
    kernel(input) {
      const codes = input.elements as Int32Array;
      const scripts = new Map(Array.from(new Set(codes), (code) => [code, scriptOf(code)]));
      return [{ ...input, elements: codes.map((code) => scripts.get(code)!) }];
    },
  }),
};

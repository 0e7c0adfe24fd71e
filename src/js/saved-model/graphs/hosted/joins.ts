// Joining runs of strings.
import { invalid, sizeOf } from "../../../internal.js";
import {
  checkCount,
  integersOf,
  NO_BYTES,
  raggedRows,
  rawTensor,
  StringMaker,
  StringPacker,
  specWith,
  stringsOf,
} from "./elements.js";
import type { HostedOp, HostedOps } from "./hosted-op.js";

const nGrams: HostedOp = (node, _, splits) => {
  const [separator, left, right] = ["separator", "left_pad", "right_pad"].map(
    (name) => node.attr(name).s ?? NO_BYTES,
  );
  const widths = node.attr("ngram_widths").list?.i.map(Number) ?? [];
  if (widths.some((width) => width < 1)) throw invalid(`widths must be positive, got ${widths}`);
  // If it is negative, there is as much padding as leaves one token in each n-gram.
  const padding = node.int("pad_width", 0);
  const keepsShort = node.attr("preserve_short_sequences").b;

  function addOfWidth(tokens: Uint8Array[], width: number, packer: StringPacker): void {
    const pads = padding < 0 ? width - 1 : Math.min(padding, width - 1);
    const count = tokens.length + 2 * pads - width + 1;
    if (count <= 0) return;
    checkCount(count * width);
    const all = new Array(pads).fill(left).concat(tokens, new Array(pads).fill(right));
    for (let i = 0; i < count; i++) packer.join(all, i, width, separator);
  }

  function addRow(tokens: Uint8Array[], packer: StringPacker): void {
    const before = packer.count;
    for (const width of widths) addOfWidth(tokens, width, packer);
    if (packer.count > before || tokens.length === 0 || !keepsShort) return;
    if (padding < 0) throw invalid("a short sequence can be kept only with a fixed pad_width");
    addOfWidth(tokens, tokens.length + 2 * padding, packer);
  }

  const dtype = node.dtype("Tsplits", "int64");
  return {
    inputs: [specWith("string", [-1]), specWith(dtype, [-1])],
    outputs: { ngrams: specWith("string", [-1]), ngrams_splits: specWith(dtype, splits.dims) },
    kernel(data, ends) {
      const packer = new StringPacker();
      const counts = raggedRows(stringsOf(data), ends).map((row) => {
        // With no tokens at all, TensorFlow makes nothing of padding alone.
        if (data.elements.length > 0) addRow(row, packer);
        return packer.count;
      });
      return [packer.finish(), rawTensor(dtype, [0, ...counts])];
    },
  };
};

const segmentJoin: HostedOp = (node, x, ids) => ({
  inputs: [
    specWith("string"),
    specWith(node.dtype("Tindices")),
    specWith(node.dtype("Tnumsegments", "int32"), []),
  ],
  outputs: { output: specWith("string", x.dims && ids.dims && [-1, ...x.dims.slice(ids.rank)]) },
  kernel(data, segments, total) {
    const [count] = integersOf(total);
    if (count < 0 || segments.shape.some((size, i) => size !== data.shape[i])) {
      throw invalid(
        `strings of shape [${data.shape}] cannot go by ids of shape [${segments.shape}] into ${count} segments`,
      );
    }
    const inner = data.shape.slice(segments.shape.length);
    const width = sizeOf(inner);
    checkCount(count * width);
    const groups = new Array<Uint8Array[] | undefined>(count * width);
    for (const [i, id] of integersOf(segments).entries()) {
      if (id < 0 || id >= count) throw invalid(`id ${id} is not in [0, ${count})`);
      for (let j = 0; j < width; j++) {
        const part = stringsOf(data)[i * width + j];
        // TensorFlow puts no separator after the empty strings that a segment starts with.
        if (part.length > 0 || groups[id * width + j]) (groups[id * width + j] ??= []).push(part);
      }
    }
    const maker = new StringMaker();
    const joined = Array.from(groups, (parts) =>
      parts ? maker.join(parts, node.attr("separator").s) : NO_BYTES,
    );
    return [rawTensor("string", joined, [count, ...inner])];
  },
});

export const joins: HostedOps = { StringNGrams: nGrams, UnsortedSegmentJoin: segmentJoin };

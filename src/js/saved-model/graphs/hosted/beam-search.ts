// CTC's beam search (Graves, 2012), over a tree of the label sequences that are in the beam.
import { invalid } from "../../../internal.js";
import { checkLimit, LIMITS } from "../../format/limits.js";
import type { RawTensor } from "../../format/values.js";
import { integersOf, longest, rawTensor, sparseSpecs, sparseTensor, specWith } from "./elements.js";
import type { HostedOps } from "./hosted-op.js";

/** Log probabilities of the paths to a prefix: those that end in a blank, in its label, and all. */
interface Score {
  blank: number;
  label: number;
  total: number;
}

interface Prefix {
  parent?: Prefix;
  label: number;
  children: Map<number, Prefix>;
  /** After this step and before it; `NEVER` outside the beam. */
  now: Score;
  before: Score;
}

const NEVER: Score = { blank: -Infinity, label: -Infinity, total: -Infinity };

function logAdd(a: number, b: number): number {
  const most = Math.max(a, b);
  return most === -Infinity ? most : most + Math.log1p(Math.exp(-Math.abs(a - b)));
}

/** The paths to `prefix` that `label` may follow as a new label: a repeat needs a blank between. */
const leadingTo = (prefix: Prefix, label: number) =>
  label === prefix.label ? prefix.before.blank : prefix.before.total;

/** The beam after one more step, best first. The blank is the last class. */
function advance(branches: readonly Prefix[], logits: Float32Array, width: number): Prefix[] {
  const normalizer = logits.reduce(logAdd, -Infinity);
  const emit = (label: number) => logits[label] - normalizer;
  for (const prefix of branches) prefix.before = prefix.now;
  for (const prefix of branches) {
    const { parent, before } = prefix;
    const entered = parent && parent.now !== NEVER ? leadingTo(parent, prefix.label) : -Infinity;
    const label = parent ? logAdd(before.label, entered) + emit(prefix.label) : -Infinity;
    const blank = before.total + emit(logits.length - 1);
    prefix.now = { blank, label, total: logAdd(blank, label) };
  }

  const beam = [...branches].sort((a, b) => b.now.total - a.now.total);
  const isCandidate = (total: number) => total > (beam[width - 1]?.now.total ?? -Infinity);
  for (const parent of branches) {
    if (!isCandidate(parent.before.total)) continue;
    for (let label = 0; label < logits.length - 1; label++) {
      let child = parent.children.get(label);
      if (child && child.now !== NEVER) continue;
      const total = leadingTo(parent, label) + emit(label);
      if (!isCandidate(total)) {
        if (child) child.before = NEVER;
        continue;
      }
      child ??= { parent, label, children: new Map(), now: NEVER, before: NEVER };
      parent.children.set(label, child);
      child.now = { blank: -Infinity, label: total, total };
      if (beam.length === width) beam.pop()!.now = NEVER;
      const at = beam.findIndex((other) => other.now.total < total);
      beam.splice(at < 0 ? beam.length : at, 0, child);
    }
  }
  return beam;
}

function labelsOf(prefix: Prefix, mergeRepeated: boolean): number[] {
  const labels: number[] = [];
  for (let at = prefix; at.parent; at = at.parent) {
    if (!mergeRepeated || at.label !== labels.at(-1)) labels.push(at.label);
  }
  return labels.reverse();
}

/** The last beam of each sequence. */
function search(logits: RawTensor, lengths: number[], width: number): Prefix[][] {
  const [steps, batch, classes] = logits.shape;
  if (classes === 0 || lengths.length !== batch || lengths.some((length) => length > steps)) {
    throw invalid(`the lengths of the sequences do not fit logits of [${logits.shape}]`);
  }
  return lengths.map((length, sequence) => {
    const now = { blank: 0, label: -Infinity, total: 0 };
    let beam: Prefix[] = [{ label: -1, children: new Map(), now, before: NEVER }];
    for (let step = 0; step < length; step++) {
      const start = (step * batch + sequence) * classes;
      beam = advance(
        beam,
        (logits.elements as Float32Array).subarray(start, start + classes),
        width,
      );
    }
    return beam;
  });
}

export const beamSearch: HostedOps = {
  CTCBeamSearchDecoder(node, input) {
    const [width, count] = [node.int("beam_width", 1), node.count("top_paths", 1)];
    checkLimit("the beam", width, LIMITS.parts, "paths");
    if (count < 1 || count > width) throw invalid("top_paths must be from 1 to beam_width");
    const dtype = input.dtype === "float64" ? "float64" : "float32";
    const merges = node.attr("merge_repeated").b ?? true;
    const [decoded_indices, decoded_values, decoded_shape] = sparseSpecs("int64", 2).map((part) =>
      Array(count).fill(part),
    );
    const log_probability = specWith(dtype, [input.dims?.[1] ?? -1, count]);
    return {
      inputs: [specWith(dtype, [-1, -1, -1]), specWith("int32", [-1])],
      outputs: { decoded_indices, decoded_values, decoded_shape, log_probability },
      kernel(logits, lengths) {
        const beams = search(logits, integersOf(lengths), width);
        if (beams.some((beam) => beam.length < count))
          throw invalid(`there are fewer than ${count} paths`);
        const paths = Array.from({ length: count }, (_, rank) => {
          const rows = beams.map((beam) => labelsOf(beam[rank], merges));
          const indices = rows.flatMap((row, i) => row.flatMap((_, j) => [i, j]));
          return sparseTensor("int64", indices, rows.flat(), [rows.length, longest(rows)]);
        });
        const totals = beams.flatMap((beam) => beam.slice(0, count).map(({ now }) => now.total));
        return [
          ...[0, 1, 2].flatMap((part) => paths.map((path) => path[part])),
          rawTensor(dtype, totals, [beams.length, count]),
        ];
      },
    };
  },
};

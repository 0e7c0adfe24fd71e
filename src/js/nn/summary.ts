// The table that `Module.summary` gives.
import { QuantizedWeights, Variable } from "../index.js";
import { className, type Dims, pathText } from "../internal.js";
import { partsOf, reachable } from "./fields.js";

/** What the table tells of a module. */
export interface Summarized {
  readonly isBuilt: boolean;
  /** The shape of each tensor that its last call gave. */
  readonly outputs: readonly Dims[];
}

const shapeText = (dims: Dims) => `[${dims?.map((n) => (n < 0 ? "null" : n)).join(",") ?? "..."}]`;
const countText = (n: number) => n.toLocaleString("en-US");

type Weight = Variable | QuantizedWeights;

const isWeight = (part: object) => part instanceof Variable || part instanceof QuantizedWeights;
const sizeOf = (weight: Weight) =>
  weight instanceof Variable ? weight.size : weight.shape[0] * weight.shape[1];
const countOf = (weights: readonly Weight[]) =>
  weights.reduce((n, weight) => n + sizeOf(weight), 0);

function tableText(rows: readonly string[][]): string[] {
  const widths = rows[0].map((_, i) => Math.max(...rows.map((row) => row[i].length)));
  const cell = (text: string, i: number) =>
    i === widths.length - 1 ? text.padStart(widths[i]) : text.padEnd(widths[i]);
  return rows.map((row) => row.map(cell).join("  "));
}

/** `about` gives undefined for what is no module. A shared weight is counted where it is first found. */
export function summarize(root: object, about: (object: object) => Summarized | undefined): string {
  const rows = [["Layer", "Type", "Last output", "Weights"]];
  const all = new Set<Weight>();
  for (const [module, path] of reachable(root)) {
    const facts = about(module);
    if (!facts) continue;
    const ownParts = (object: object) =>
      isWeight(object) || (object !== module && about(object)) ? [] : partsOf(object);
    const parts = [...reachable(module, ownParts).keys()].slice(1);
    const weights = parts.filter(isWeight).filter((v) => !all.has(v));
    for (const weight of weights) all.add(weight);
    if (weights.length === 0 && facts.isBuilt && parts.some(about)) continue;
    const { name } = module as { name?: unknown };
    rows.push([
      (typeof name === "string" && name) || pathText("", path).replace(/^\./, "") || "(itself)",
      className(module),
      facts.outputs.map(shapeText).join(" "),
      facts.isBuilt ? countText(countOf(weights)) : "not built",
    ]);
  }
  const trainable = countOf(
    [...all].filter((weight) => weight instanceof Variable && weight.trainable),
  );
  const total = `${countText(countOf([...all]))} weights, of which ${countText(trainable)} are trainable`;
  return [...tableText(rows), total].join("\n");
}

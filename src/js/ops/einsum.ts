// The graph op takes one or two operands and an explicit result, so other equations are rewritten as
// steps of that form.
import { describe, invalid } from "../base/errors.js";
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike } from "../dispatch/convert.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";

/** The labels of some terms, with repeats. An ellipsis is one label. */
const labelsOf = (...terms: string[]): string[] => terms.join(",").match(/\.\.\.|[^,]/g) ?? [];

/** NumPy's rule: the ellipsis, and then the labels that appear once, in alphabetical order. */
function implicitResult(terms: string[]): string {
  const labels = labelsOf(...terms);
  const kept = labels.filter((l) => l === "..." || labels.indexOf(l) === labels.lastIndexOf(l));
  return [...new Set(kept)].sort().join("");
}

/**
 * Sums products of elements as an equation says: "ij,jk->ik" is a matrix product, "ii" a trace, and
 * "..." stands for batch axes. Three or more operands are combined from left to right.
 */
export function einsum(equation: string, ...operands: TensorLike[]): Tensor {
  const form =
    typeof equation === "string" &&
    /^([a-z.,]*)(?:->([a-z.]*))?$/i.exec(equation.replace(/\s/g, ""));
  if (!form)
    throw invalid(`einsum: expected an equation such as "ij,jk->ik", got ${describe(equation)}`);
  const terms = form[1].split(",");
  if (terms.length !== operands.length) {
    throw invalid(`einsum: "${equation}" takes ${terms.length} operands, got ${operands.length}`);
  }
  const result = form[2] ?? implicitResult(terms);
  const inputs = alike(operands, "einsum");
  while (inputs.length > 2) {
    const pair = terms.splice(0, 2);
    const needed = new Set(["...", ...labelsOf(result, ...terms)]);
    const kept = [...new Set(labelsOf(...pair))].filter((label) => needed.has(label)).join("");
    inputs.unshift(apply(ops.Einsum, inputs.splice(0, 2), { equation: `${pair}->${kept}` }));
    terms.unshift(kept);
  }
  return apply(ops.Einsum, inputs, { equation: `${terms}->${result}` });
}

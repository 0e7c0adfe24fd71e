// The sources that need no callback: `range`, `fromTensors` and `fromTensorSlices`.
import { Spec, type Tensor } from "../index.js";
import {
  describe,
  flatten,
  invalid,
  isMap,
  isPlainObject,
  ops,
  type Signature,
  specOf,
  toIndices,
  toValue,
  widened,
} from "../internal.js";
import { addDatasetOp, checkDense, type Recipe } from "./recipe.js";

const toIndex = (value: unknown, label: string) =>
  typeof value === "bigint" ? toValue(value, label) : toIndices(value, label);

export function rangeRecipe(start: unknown, stop: unknown, step: unknown): Recipe {
  const label = "Dataset.range";
  if (step === 0) throw invalid(`${label}: the step must not be 0`);
  const bounds = widened(...[start, stop, step].map((bound) => toIndex(bound, label)));
  const odd = bounds.find((bound) => bound.dims?.length);
  if (odd) throw invalid(`${label}: expected scalars, got ${describe(odd)}`);
  const layout = flatten(new Spec(bounds[0].code, []), "leaves", label, "") as Recipe["layout"];
  return { layout, emit: () => addDatasetOp(ops._RangeDataset, bounds)[0] };
}

const isPlain = (value: unknown): boolean =>
  Array.isArray(value) ? value.every(isPlain) : Object(value) !== value;

/** An array of plain values is one tensor. Any other array, an object or a Map is a structure. */
function tensorsIn(value: unknown, label: string): Signature<Tensor> {
  const convert = (part: unknown): unknown => {
    if (Array.isArray(part) && isPlain(part)) return toValue(part, label);
    if (Array.isArray(part)) return part.map(convert);
    if (isMap(part)) return new Map([...part].map(([key, x]) => [key, convert(x)]));
    if (!isPlainObject(part)) return part;
    return Object.fromEntries(Object.entries(part).map(([key, x]) => [key, convert(x)]));
  };
  const { structure, leaves } = flatten(convert(value), "leaves", label, "the tensors");
  return { structure, leaves: leaves.map((leaf) => toValue(leaf, label)) };
}

export function tensorsRecipe(value: unknown): Recipe {
  const { structure, leaves } = tensorsIn(value, "Dataset.fromTensors");
  return {
    layout: { structure, leaves: leaves.map(specOf) },
    emit: () => addDatasetOp(ops._TensorDataset, leaves)[0],
  };
}

export function slicesRecipe(value: unknown): Recipe {
  const label = "Dataset.fromTensorSlices";
  const { structure, leaves } = tensorsIn(value, label);
  checkDense(label, structure);
  const lengths = new Set(leaves.flatMap(({ dims }) => (dims?.[0] === -1 || !dims ? [] : dims[0])));
  if (leaves.length === 0 || lengths.size > 1 || leaves.some(({ dims }) => dims?.length === 0)) {
    const got = leaves.map(describe).join(", ") || "none";
    throw invalid(`${label}: expected tensors with a first axis of one size, got ${got}`);
  }
  return {
    layout: {
      structure,
      leaves: leaves.map(({ code, dims }) => new Spec(code, dims?.slice(1) ?? null)),
    },
    emit: () => addDatasetOp(ops._TensorSliceDataset, leaves)[0],
  };
}

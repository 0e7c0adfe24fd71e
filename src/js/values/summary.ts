// A tensor's elements as short text.
import type { Complex } from "../base/dtype.js";
import { describe } from "../base/errors.js";
import { marshalling, marshalSpec } from "../wasm/marshal.js";
import { checked, core, readString } from "../wasm/runtime.js";
import type { EagerTensor } from "./tensor.js";

/** The fewest digits that read back as the same float32. */
function shortest(value: number): string {
  for (let digits = 1; digits <= 9 && value !== 0; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return describe(value);
}

const complexText = ({ re, im }: Complex): string =>
  `${shortest(re)}${im < 0 || Object.is(im, -0) ? "-" : "+"}${shortest(Math.abs(im))}i`;

function elementText(tensor: EagerTensor, index: number): string {
  const value = tensor.element(index);
  if (tensor.dtype === "float32") return shortest(value as number);
  if (tensor.dtype === "complex64") return complexText(value as Complex);
  return tensor.dtype === "int64" ? String(value) : describe(value);
}

/** The core chooses the elements and lays them out. */
export function summarize(tensor: EagerTensor): string {
  const template = marshalling(() => {
    marshalSpec(tensor);
    return readString(checked(core.summaryTemplate()));
  });
  return template.replace(/\d+/g, (index) => elementText(tensor, Number(index)));
}

// A tensor's elements as short text.
import { describe } from "../base/errors.js";
import type { EagerTensor } from "./tensor.js";

// A tensor with more elements shows only the ends of each axis.
const SHOWN_WHOLE = 100;
const EDGE = 3;
const MOST_SHOWN = 300;

/** The fewest digits that read back as the same float32. */
function shortest(value: number): string {
  for (let digits = 1; digits <= 9 && value !== 0; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return String(rounded);
  }
  return describe(value);
}

export function summarize(tensor: EagerTensor): string {
  const { dims, dtype, size } = tensor;
  let shown = 0;
  const slice = (axis: number, index: number): string => {
    if (axis === dims.length) {
      const value = tensor.element(index);
      shown++;
      if (dtype === "float32") return shortest(value as number);
      return dtype === "int64" ? String(value) : describe(value);
    }
    const count = dims[axis];
    const parts = [];
    for (let i = 0; i < count && size > 0; i++) {
      if (shown >= MOST_SHOWN || (size > SHOWN_WHOLE && i === EDGE && count > 2 * EDGE)) {
        parts.push("...");
        if (shown >= MOST_SHOWN) break;
        i = count - EDGE;
      }
      parts.push(slice(axis + 1, index * count + i));
    }
    return `[${parts.join(", ")}]`;
  };
  return slice(0, 0);
}

// The check on integers that count something.
import { invalid } from "../base/errors.js";
import { toIndices } from "../dispatch/convert.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { greaterEqual } from "./logic.js";
import { assert } from "./text/print.js";

/** Integers, none negative. Those that are known are checked at once, and leave no node. */
export function requireCounts(label: string, name: string, value: unknown): Tensor {
  const counts = toIndices(value, label);
  const message = `${label}: ${name} cannot be negative`;
  if (!(counts instanceof EagerTensor)) assert(greaterEqual(counts, 0), message);
  else if (counts.view<Int32Array>().some((count) => count < 0)) throw invalid(message);
  return counts;
}

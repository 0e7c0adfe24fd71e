// Tensors in text. A scalar is written as its element is.
import { describe, df, Tensor, Variable } from "./defun.js";
import { convert, isArrayWithTensor, isScalar } from "./operands.js";
import { refuse } from "./refusal.js";
import { read } from "./unset.js";

const DIGITS: Partial<Record<df.DType, number>> = { float32: 7, float64: 15 };

function floatText(x: Tensor, precision: number): Tensor {
  // Adding zero drops the sign of -0.
  const finite = df.strings.fromNumber(x.add(0), { precision, shortest: true });
  const infinite = df.where(x.less(0), "-Infinity", "Infinity");
  return df.where(x.isNaN(), "NaN", df.where(x.isInf(), infinite, finite));
}

/** A string, or a string tensor for a value that the graph will have. */
export function textOf(value: unknown): string | Tensor {
  if (isArrayWithTensor(value)) return joined(value as unknown[]);
  if (!(value instanceof Tensor)) return `${read(value)}`;
  if (df.executingEagerly() || !(value.node || value instanceof Variable)) {
    return isScalar(value) && value.dtype !== "complex64"
      ? `${value.item()}`
      : value.dtype === "string"
        ? value
        : `${value}`;
  }
  if (message && !(message.marks && isScalar(value))) return describe(value);
  if (value.dtype === "string") return value;
  if (!isScalar(value)) {
    refuse(`${describe(value)} has no text while tracing; give it to console.log by itself`);
  }
  const x = value.weak ? convert(value, "real") : value;
  const precision = DIGITS[x.dtype];
  return precision ? floatText(x, precision) : df.strings.fromNumber(x);
}

// An Error's message must be a string, so there a mark holds the place of each tensor.
const MARK = /\u{F0000}(\d+)\u{F0000}/u;
let message: { tensors: Tensor[]; marks: boolean } | undefined;

/**
 * Calls `callback`, whose text is all plain: a tensor in it is marked, or else only described. Also
 * gives what turns marked text into a tensor.
 */
export function withPlainText<T>(callback: () => T, marks: boolean): [T, (text: string) => Tensor] {
  const outer = message;
  const tensors: Tensor[] = [];
  message = { tensors, marks };
  const expand = (text: string) =>
    df.strings.join(text.split(MARK).map((part, i) => (i % 2 ? tensors[Number(part)] : part)));
  try {
    return [callback(), expand];
  } finally {
    message = outer;
  }
}

export function concatenate(values: readonly unknown[]): string | Tensor {
  const parts = values.map(textOf).filter((part) => part !== "");
  if (parts.every((part) => typeof part === "string")) return parts.join("");
  if (!message) return parts.length === 1 ? parts[0] : df.strings.join(parts);
  const marked = (part: string | Tensor) =>
    typeof part === "string" ? part : `\u{F0000}${message!.tensors.push(part) - 1}\u{F0000}`;
  return parts.map(marked).join("");
}

/** As an array's `join`. */
export const joined = (items: readonly unknown[], separator: unknown = ","): string | Tensor =>
  concatenate(items.flatMap((item, i) => [i > 0 ? separator : "", item ?? ""]));

/** A value in a template, as it is now. */
export const hole = (value: unknown): unknown =>
  value instanceof Tensor && !(value instanceof Variable) ? value : textOf(value);

export const template = (strings: readonly string[], ...values: unknown[]): string | Tensor =>
  concatenate(strings.flatMap((text, i) => (i < values.length ? [text, values[i]] : [text])));

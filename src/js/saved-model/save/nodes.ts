// The pieces that TensorFlow's graphs are written from.
import { isHandle, type Shaped } from "../../internal.js";
import { shapeOf, typeNumber } from "../format/dtypes.js";
import { bytesOf, type MessageInit } from "../format/protobuf.js";
import { type RawTensor, writeConstant } from "../format/values.js";

export type Attr = MessageInit<"Attr">;
export type NodeInit = MessageInit<"NodeDef"> & { name: string };

/** To TensorFlow, a handle is a scalar. */
export const outerShape = ({ code, dims }: Shaped): MessageInit<"Shape"> =>
  shapeOf(isHandle(code) ? [] : dims);

export const typeAttr = (dtype: string): Attr => ({ type: typeNumber(dtype) });
export const textAttr = (text: string): Attr => ({ s: bytesOf(text) });
export const typesAttr = (items: readonly { dtype: string }[]): Attr => ({
  list: { type: items.map(({ dtype }) => typeNumber(dtype)) },
});
export const shapesAttr = (items: readonly Shaped[]): Attr => ({
  list: { shape: items.map(outerShape) },
});

export const node = (
  name: string,
  op: string,
  inputs: readonly string[] = [],
  attrs: Record<string, Attr> = {},
): NodeInit => ({ name, op, inputs, attrs: Object.entries(attrs) });

export const constantNode = (name: string, value: RawTensor): NodeInit =>
  node(name, "Const", [], {
    dtype: typeAttr(value.dtype),
    value: { tensor: writeConstant(value) },
  });

export const rawStrings = (texts: readonly string[], shape = [texts.length]): RawTensor => ({
  dtype: "string",
  shape,
  elements: texts.map(bytesOf),
});

const PYTHON_WORDS = new Set(
  (
    "False None True and as assert async await break class continue def del elif else except " +
    "finally for from global if import in is lambda nonlocal not or pass raise return self try " +
    "while with yield"
  ).split(" "),
);

/** Hands out names that differ, and that are fit for nodes, functions and Python's parameters. */
export class Namer {
  readonly #taken = new Set(PYTHON_WORDS);
  readonly #counts = new Map<string, number>();

  /** The name of a node may keep its scopes, and so stay the one that `prune` knows it by. */
  take(wanted: string, isNode = false): string {
    const stem = wanted
      .replace(isNode ? /[^\w./-]+/g : /\W+/g, "_")
      .replace(/^_+|_+$/g, "")
      .replace(/^(?![a-z])/i, "x");
    let name = stem;
    let count = this.#counts.get(stem) ?? 0;
    while (this.#taken.has(name)) name = `${stem}_${++count}`;
    this.#counts.set(stem, count);
    this.#taken.add(name);
    return name;
  }
}

// TensorFlow's element types and shapes, as numbered in its files.
import { DefunError, type DType } from "../../index.js";
import type { Message, MessageInit } from "./protobuf.js";

/** What an edge of a graph can carry. */
export type AnyDType = DType | "resource" | "variant";
/** Sizes, -1 where unknown; null for any rank. */
export type Dims = readonly number[] | null;

// The index of a name is its number.
const NAMES = (
  "invalid float32 float64 int32 uint8 int16 int8 string complex64 int64 bool qint8 quint8 " +
  "qint32 bfloat16 qint16 quint16 uint16 complex128 float16 resource variant uint32 uint64"
).split(" ");
const NATIVE = new Set(
  "float32 float64 int32 int64 uint8 bool complex64 string resource variant".split(" "),
);
/** TensorFlow 1 adds this to the number of a type for a reference to a variable. */
const REFERENCE = 100;

/** Types that defun lacks, with the dtype that holds their values. For uint64 it holds the bits. */
export const WIDER: ReadonlyMap<string, DType> = new Map([
  ["float16", "float32"],
  ["bfloat16", "float32"],
  ["int8", "int32"],
  ["int16", "int32"],
  ["uint16", "int32"],
  ["uint32", "int64"],
  ["uint64", "int64"],
  ["qint8", "int32"],
  ["quint8", "uint8"],
  ["qint16", "int32"],
  ["quint16", "int32"],
  ["qint32", "int32"],
]);

export const typeName = (type: number): string => NAMES[type % REFERENCE] ?? `type ${type}`;
export const typeNumber = (dtype: string): number => NAMES.indexOf(dtype);
export const isNative = (type: number): boolean => NATIVE.has(typeName(type));
export const canHold = (type: number): boolean => isNative(type) || WIDER.has(typeName(type));

/** The dtype that holds values of `type`. */
export function dtypeOf(type: number): AnyDType {
  const name = typeName(type);
  if (!canHold(type)) throw new DefunError("Unimplemented", `defun has no dtype ${name}`);
  return WIDER.get(name) ?? (name as AnyDType);
}

export const dimsOf = (shape: Message<"Shape"> | undefined): Dims =>
  shape?.unknownRank ? null : (shape?.dims.map((dim) => dim.size) ?? []);

export const shapeOf = (dims: Dims): MessageInit<"Shape"> =>
  dims ? { dims: dims.map((size) => ({ size })) } : { unknownRank: true };

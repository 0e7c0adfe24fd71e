// The elements of tensors as bytes, for constants and for checkpoints.
import { BinaryReader, BinaryWriter } from "@bufbuild/protobuf/wire";
import { DefunError, type DType } from "../../index.js";
import { dimsOf, dtypeOf, shapeOf, typeName, typeNumber } from "./dtypes.js";
import { checkLimit, decoding, LIMITS, Malformed } from "./limits.js";
import type { Message, MessageInit } from "./protobuf.js";

export type Numbers = Float32Array | Float64Array | Int32Array | BigInt64Array | Uint8Array;

/** A tensor outside the core. Strings are their bytes. */
export interface RawTensor {
  dtype: DType;
  shape: readonly number[];
  elements: Numbers | Uint8Array[];
}

/** The value of each float16, by its bits. */
function tableOfHalves(): Float32Array {
  const table = new Float32Array(2 ** 16);
  for (let exponent = 0; exponent < 32; exponent++) {
    const unit = 2 ** (Math.max(exponent, 1) - 25);
    const lead = exponent ? 1024 : 0;
    for (let fraction = 0, at = exponent << 10; fraction < 1024; fraction++, at++) {
      table[at] = exponent < 31 ? (lead + fraction) * unit : fraction ? Number.NaN : Infinity;
      table[at + 2 ** 15] = -table[at];
    }
  }
  return table;
}

let halves: Float32Array | undefined;

/** By a table, since a model has millions of them. */
function widenHalves(elements: Uint16Array): Float32Array {
  const table = (halves ??= tableOfHalves());
  const values = new Float32Array(elements.length);
  for (let i = 0; i < values.length; i++) values[i] = table[elements[i]];
  return values;
}

interface Layout {
  array: {
    new (buffer: ArrayBuffer, offset?: number, length?: number): ArrayBufferView;
    BYTES_PER_ELEMENT: number;
  };
  /** The field of a constant that lists such elements. */
  list:
    | "floats"
    | "doubles"
    | "complexes"
    | "ints"
    | "longs"
    | "bools"
    | "halves"
    | "unsigned"
    | "unsignedLongs";
  /** How many items of the array, and of the list, make an element; 1 by default. */
  parts?: number;
  convert?(elements: never): Numbers;
}

const toInt32 = (elements: Int8Array) => Int32Array.from(elements);
const LAYOUTS: Record<string, Layout | undefined> = {
  float32: { array: Float32Array, list: "floats" },
  float64: { array: Float64Array, list: "doubles" },
  complex64: { array: Float32Array, list: "complexes", parts: 2 },
  int32: { array: Int32Array, list: "ints" },
  int64: { array: BigInt64Array, list: "longs" },
  uint8: { array: Uint8Array, list: "ints" },
  bool: { array: Uint8Array, list: "bools", convert: (a: Uint8Array) => a.map(Math.sign) },
  int8: { array: Int8Array, list: "ints", convert: toInt32 },
  int16: { array: Int16Array, list: "ints", convert: toInt32 },
  uint16: { array: Uint16Array, list: "ints", convert: toInt32 },
  uint32: {
    array: Uint32Array,
    list: "unsigned",
    convert: (a: Uint32Array) => BigInt64Array.from(a, BigInt),
  },
  uint64: { array: BigInt64Array, list: "unsignedLongs" },
  float16: {
    array: Uint16Array,
    list: "halves",
    convert: widenHalves,
  },
  bfloat16: {
    array: Uint16Array,
    list: "halves",
    convert: (a: Uint16Array) => new Float32Array(Int32Array.from(a, (bits) => bits << 16).buffer),
  },
};

/** A quantized integer is stored as a plain one. */
const findLayout = (type: number) => LAYOUTS[typeName(type).replace(/^q/, "")];

function layoutOf(type: number): Layout {
  const layout = findLayout(type);
  if (layout) return layout;
  throw new DefunError("Unimplemented", `defun cannot read stored values of ${typeName(type)}`);
}

export const isString = (type: number): boolean => typeName(type) === "string";
export const canRead = (type: number): boolean => isString(type) || Boolean(findLayout(type));
export const partsIn = (type: number): number => LAYOUTS[typeName(type)]?.parts ?? 1;
/** The bytes that an element takes in a file; for a string, the least. */
export const widthOf = (type: number): number =>
  isString(type) ? 1 : layoutOf(type).array.BYTES_PER_ELEMENT * partsIn(type);

/** A shape that must be wholly known, and its number of elements. */
export function extentOf(message: Message<"Shape"> | undefined) {
  const shape = dimsOf(message);
  if (!shape || shape.some((size) => size < 0))
    throw new Malformed("a tensor has no definite shape");
  return { shape, count: shape.reduce((a, b) => a * b, 1) };
}

/** The elements in `bytes`, which may be shared with the result. */
export function numbersIn(type: number, bytes: Uint8Array): Numbers {
  const { array, convert } = layoutOf(type);
  const width = array.BYTES_PER_ELEMENT;
  const { buffer, byteOffset } = bytes.byteOffset % width ? new Uint8Array(bytes) : bytes;
  const elements = new array(buffer as ArrayBuffer, byteOffset, bytes.length / width);
  return convert ? convert(elements as never) : (elements as Numbers);
}

export const rawBytes = (elements: ArrayBufferView): Uint8Array =>
  new Uint8Array(elements.buffer, elements.byteOffset, elements.byteLength);

/** Strings are stored as all their lengths, then `gap` bytes, then all their bytes. */
export function stringsIn(bytes: Uint8Array, count: number, gap: number): Uint8Array[] {
  if (count > bytes.length) throw new Malformed("a tensor has more strings than bytes");
  const reader = new BinaryReader(bytes);
  const lengths = decoding(() => Array.from({ length: count }, () => Number(reader.uint64())));
  let end = reader.pos + gap;
  const strings = lengths.map((length) => bytes.subarray(end, (end += length)));
  if (end !== bytes.length) throw new Malformed("the lengths of a tensor's strings do not add up");
  return strings;
}

export function lengthsOf(strings: readonly Uint8Array[]): BinaryWriter {
  const writer = new BinaryWriter();
  for (const string of strings) writer.uint32(string.length);
  return writer;
}

/** Throws `Malformed` if the message contradicts itself. */
export function readConstant(message: Message<"Tensor">): RawTensor {
  const { content, dtype: type } = message;
  const { shape, count } = extentOf(message.shape);
  const stored = { dtype: dtypeOf(type) as DType, shape };
  if (content.length > 0) {
    if (isString(type)) return { ...stored, elements: stringsIn(content, count, 0) };
    if (content.length !== count * widthOf(type)) {
      throw new Malformed(`a constant of shape [${shape}] has ${content.length} bytes`);
    }
    return { ...stored, elements: numbersIn(type, content) };
  }

  // Otherwise the elements are listed, and the last one stands for all the rest.
  const listed = message[isString(type) ? "strings" : layoutOf(type).list];
  const parts = partsIn(type);
  if (listed.length > count * parts || listed.length % parts)
    throw new Malformed(`a constant of shape [${shape}] has too many values`);
  const repeated = (count - listed.length / parts) * (isString(type) ? 64 : widthOf(type));
  checkLimit(`a constant of shape [${shape}]`, repeated, LIMITS.repeatedBytes);
  if (isString(type)) {
    const last = message.strings.at(-1) ?? new Uint8Array();
    checkLimit("a repeated string", (count - listed.length) * last.length, LIMITS.repeatedBytes);
    const elements = Array.from({ length: count }, (_, i) => message.strings[i] ?? last);
    return { ...stored, elements };
  }
  // Whatever the class of the array, it converts what it is given.
  const elements = new (layoutOf(type).array)(new ArrayBuffer(count * widthOf(type))) as Int32Array;
  elements.set(listed as number[]);
  for (let i = listed.length; i > 0 && i < elements.length; i++) elements[i] = elements[i - parts];
  return { ...stored, elements: numbersIn(type, rawBytes(elements)) };
}

export function writeConstant({ dtype, shape, elements }: RawTensor): MessageInit<"Tensor"> {
  const data = Array.isArray(elements) ? { strings: elements } : { content: rawBytes(elements) };
  return { dtype: typeNumber(dtype), shape: shapeOf(shape), ...data };
}

// Encodes and decodes the messages of schema.ts, and derives their types from it. Maps become Maps,
// so that any key is safe, and bytes stay views of the input.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";
import { decoding, LIMITS, Malformed } from "./limits.js";
import { schema } from "./schema.js";

type Schema = typeof schema;
export type Name = keyof Schema;

interface Scalars {
  bool: boolean;
  bytes: Uint8Array;
  double: number;
  fixed32: number;
  float: number;
  int32: number;
  int64: bigint;
  sint64: bigint;
  /** An int64 read as a number, which is exact for any size that passes the limits. */
  size: number;
  /** An int64 that is a number, unless that would round it. */
  integer: number | bigint;
  string: string;
}

type Read<T> = T extends Name ? Message<T> : Scalars[T & keyof Scalars];
type ReadField<F> = F extends readonly [number, infer T, ...infer Kind]
  ? Kind extends ["repeated" | "lazy"]
    ? Read<T>[]
    : Kind extends ["map"]
      ? Map<string, Read<T>>
      : Kind extends ["optional"]
        ? Read<T> | undefined
        : Read<T> | (T extends Name ? undefined : never)
  : never;
/** A decoded message. Only messages and optional fields can be absent. */
export type Message<N extends Name> = { readonly [F in keyof Schema[N]]: ReadField<Schema[N][F]> };

type Write<T> = T extends Name ? MessageInit<T> : Scalars[T & keyof Scalars];
type WriteField<F> = F extends readonly [number, infer T, ...infer Kind]
  ? Kind extends ["repeated" | "lazy"]
    ? readonly Write<T>[]
    : Kind extends ["map"]
      ? Iterable<readonly [string, Write<T>]>
      : Write<T>
  : never;
/** A message to encode. */
export type MessageInit<N extends Name> = {
  -readonly [F in keyof Schema[N]]?: WriteField<Schema[N][F]>;
};

interface Codec<T> {
  wire: WireType;
  zero: T;
  read(reader: BinaryReader): T;
  write(writer: BinaryWriter, value: T): void;
}

const { Varint, Bit32, Bit64, LengthDelimited } = WireType;
// The default decoder would drop a byte order mark from the start of a name.
const utf8 = new TextDecoder("utf-8", { ignoreBOM: true });
export const text = (bytes: Uint8Array): string => utf8.decode(bytes);
export const bytesOf = (value: string): Uint8Array => new TextEncoder().encode(value);
export const viewOf = (bytes: Uint8Array): DataView =>
  new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

const exactly = (x: bigint | string) => (Number.isSafeInteger(Number(x)) ? Number(x) : BigInt(x));

const SCALARS: { [T in keyof Scalars]: Codec<Scalars[T]> } = {
  bool: { wire: Varint, zero: false, read: (r) => r.bool(), write: (w, v) => w.bool(v) },
  bytes: {
    wire: LengthDelimited,
    zero: new Uint8Array(),
    read: (r) => r.bytes(),
    write: (w, v) => w.bytes(v),
  },
  double: { wire: Bit64, zero: 0, read: (r) => r.double(), write: (w, v) => w.double(v) },
  fixed32: { wire: Bit32, zero: 0, read: (r) => r.fixed32(), write: (w, v) => w.fixed32(v) },
  float: { wire: Bit32, zero: 0, read: (r) => r.float(), write: (w, v) => w.float(Math.fround(v)) },
  int32: { wire: Varint, zero: 0, read: (r) => r.int32(), write: (w, v) => w.int32(v) },
  int64: { wire: Varint, zero: 0n, read: (r) => BigInt(r.int64()), write: (w, v) => w.int64(v) },
  sint64: { wire: Varint, zero: 0n, read: (r) => BigInt(r.sint64()), write: (w, v) => w.sint64(v) },
  size: { wire: Varint, zero: 0, read: (r) => Number(r.int64()), write: (w, v) => w.int64(v) },
  integer: { wire: Varint, zero: 0, read: (r) => exactly(r.int64()), write: (w, v) => w.int64(v) },
  string: {
    wire: LengthDelimited,
    zero: "",
    read: (r) => r.string(),
    write: (w, v) => w.string(v),
  },
};

interface Field {
  key: string;
  number: number;
  type: string;
  kind: string | undefined;
  scalar: Codec<unknown> | undefined;
}
type Fields = Record<string, unknown>;
interface Layout {
  fields: Map<number, Field>;
  /** The prototype of each decoded message, which saves storing the fields that are absent. */
  defaults: Fields;
}

const NO_ITEMS = Object.freeze([]);
const NO_ENTRIES = new Map();
const layouts = new Map<string, Layout>();

const absent = (kind: string | undefined, scalar: Codec<unknown> | undefined) =>
  kind === "repeated" ? NO_ITEMS : kind === "map" ? NO_ENTRIES : kind ? undefined : scalar?.zero;

/** A field whose messages are kept as bytes under `bytesKey` until it is first read. */
function defineLazy(defaults: Fields, key: string, bytesKey: string, type: string): void {
  defaults[bytesKey] = NO_ITEMS;
  Object.defineProperty(defaults, key, {
    get(this: Fields) {
      const value = (this[bytesKey] as Uint8Array[]).map((bytes) => decode(type as Name, bytes));
      Object.defineProperty(this, key, { value });
      return value;
    },
  });
}

/** `name` is a message's, or "=T" for the entry of a map whose values are T. */
function layoutOf(name: string): Layout {
  let layout = layouts.get(name);
  if (layout) return layout;
  const declared: Record<string, readonly [number, string, string?]> = name.startsWith("=")
    ? { key: [1, "string"], value: [2, name.slice(1)] }
    : schema[name as Name];
  layout = { fields: new Map(), defaults: {} };
  for (const [key, [number, type, kind]] of Object.entries(declared)) {
    const scalar: Codec<unknown> | undefined =
      kind === "map" ? undefined : SCALARS[type as keyof Scalars];
    layout.fields.set(number, {
      key,
      number,
      kind,
      scalar,
      type: kind === "map" ? `=${type}` : type,
    });
    if (kind === "lazy") defineLazy(layout.defaults, key, `${key}Bytes`, type);
    else layout.defaults[key] = absent(kind, scalar);
  }
  layouts.set(name, layout);
  return layout;
}

function append(message: Fields, key: string, value: unknown): void {
  if (message[key] === NO_ITEMS) message[key] = [];
  (message[key] as unknown[]).push(value);
}

function store(message: Fields, { key, kind, type }: Field, value: unknown): void {
  if (kind === "repeated") {
    append(message, key, value);
  } else if (kind === "map") {
    if (message[key] === NO_ENTRIES) message[key] = new Map();
    const entry = value as Fields;
    const item = entry.value ?? Object.create(layoutOf(type.slice(1)).defaults);
    (message[key] as Map<unknown, unknown>).set(entry.key, item);
  } else {
    message[key] = value;
  }
}

/** Reads the length of a length-delimited field, and gives the offset of its end. */
function endOfField(reader: BinaryReader, limit: number): number {
  const end = reader.uint32() + reader.pos;
  if (end > limit) throw new Malformed("a field runs past the end");
  return end;
}

function read(reader: BinaryReader, name: string, end: number, depth: number): Fields {
  if (depth > LIMITS.nesting) throw new Malformed(`it nests more than ${LIMITS.nesting} deep`);
  const { fields, defaults } = layoutOf(name);
  const message: Fields = Object.create(defaults);
  while (reader.pos < end) {
    const [number, wire] = reader.tag();
    const field = fields.get(number);
    if (!field) {
      reader.skip(wire, number);
    } else if (field.scalar?.wire === wire) {
      store(message, field, field.scalar.read(reader));
    } else if (wire === LengthDelimited && field.kind === "lazy") {
      append(message, `${field.key}Bytes`, reader.bytes());
    } else if (wire === LengthDelimited && !field.scalar) {
      store(message, field, read(reader, field.type, endOfField(reader, end), depth + 1));
    } else if (wire === LengthDelimited && field.scalar && field.kind === "repeated") {
      const stop = endOfField(reader, end);
      while (reader.pos < stop) store(message, field, field.scalar.read(reader));
    } else {
      throw new Malformed(`field ${number} of a ${name} has the wrong type`);
    }
  }
  if (reader.pos > end) throw new Malformed("a field runs past the end");
  return message;
}

function write(writer: BinaryWriter, name: string, message: Fields): BinaryWriter {
  for (const { key, number, type, kind, scalar } of layoutOf(name).fields.values()) {
    const value = message[key];
    if (value === undefined || (!kind && value === scalar?.zero)) continue;
    for (const item of !kind || kind === "optional" ? [value] : (value as unknown[])) {
      writer.tag(number, scalar?.wire ?? LengthDelimited);
      if (scalar) {
        scalar.write(writer, item);
      } else {
        const entry = item as unknown[];
        const fields = kind === "map" ? { key: entry[0], value: entry[1] } : (item as Fields);
        write(writer.fork(), type, fields).join();
      }
    }
  }
  return writer;
}

/** Throws `Malformed`, and so may reading a lazy field. */
export function decode<N extends Name>(name: N, bytes: Uint8Array): Message<N> {
  return decoding(() => read(new BinaryReader(bytes, text), name, bytes.length, 0)) as Message<N>;
}

export function encode<N extends Name>(name: N, message: MessageInit<N>): Uint8Array {
  return write(new BinaryWriter(), name, message).finish();
}

/** A message with nothing set. */
export const blank = <N extends Name>(name: N): Message<N> =>
  Object.create(layoutOf(name).defaults);

/** The op of each node. Nodes that have not been read yet are left undecoded but for that. */
export function opsOf(owner: Message<"GraphDef"> | Message<"FunctionDef">): string[] {
  const nodes = Object.hasOwn(owner, "nodes")
    ? owner.nodes
    : ((owner as Fields).nodesBytes as Uint8Array[]).map((bytes) => decode("NodeOp", bytes));
  return nodes.map(({ op }) => op);
}

// The attributes of nodes, between JavaScript and the core.
import { checkDType, CODES, dtypeOf } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import { isUint8Array } from "../base/realms.js";
import { Shaped, type Spec } from "../base/spec.js";
import { marshalAside, marshalResident, readTensor } from "../values/marshal.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import {
  type AttrStorage,
  marshalAttr,
  marshalSpecs,
  marshalString,
  readAttr,
  readSpecs,
} from "../wasm/marshal.js";
import type { AttrInfo, Op } from "../wasm/op.js";
import { checked, core, readString } from "../wasm/runtime.js";
import { hostStruct, readFunctions } from "../wasm/structs.js";
import { marshalPointers } from "../wasm/transfer.js";
import { Graph } from "./graph.js";
import { Host } from "./host.js";

/** The value of an attribute. That of a host callback is its name. */
export type AttrValue =
  | number
  | bigint
  | boolean
  | string
  | readonly number[]
  | Tensor
  | Spec
  | readonly Spec[]
  | Graph
  | readonly Graph[];

/** Attributes by TensorFlow's names. Those that are left out keep their defaults. */
export type Attrs = Readonly<Record<string, AttrValue | Host | Uint8Array | undefined>>;

const storageOf = ({ kind }: AttrInfo): AttrStorage =>
  kind === "float" ? "float64" : kind === "int" ? "int64" : "word";

const isInt64 = (value: unknown): value is number | bigint =>
  (typeof value === "bigint" || Number.isInteger(value)) &&
  BigInt.asIntN(64, BigInt(value as number)) === BigInt(value as number);

export function marshalFunctions(graphs: readonly Graph[]): Pointer {
  const items = marshalPointers(graphs.map((graph) => graph.pointer));
  return checked(core.marshalFunctions(graphs.length, items));
}

/** The number or pointer that the core keeps for a value; undefined if it is of the wrong kind. */
function encode(op: Op, { kind, choices }: AttrInfo, value: unknown): number | bigint | undefined {
  const items = Array.isArray(value) ? value : undefined;
  switch (kind) {
    case "int":
      return isInt64(value) ? value : undefined;
    case "bool":
      return typeof value === "boolean" ? Number(value) : undefined;
    case "float":
      return typeof value === "number" ? value : undefined;
    case "dtype":
      if (value !== "resource" && value !== "variant") checkDType(op.label, value);
      return CODES[value as keyof typeof CODES];
    case "choice": {
      const index = choices!.split("|").indexOf(value as string);
      return index < 0 ? undefined : index;
    }
    case "string":
      if (typeof value !== "string" && !isUint8Array(value)) return undefined;
      return marshalString(value);
    case "ints":
      if (!items?.every(isInt64)) return undefined;
      return marshalAside(
        new EagerTensor(CODES.int64, [items.length], BigInt64Array.from(items, BigInt)),
      );
    case "tensor":
      return value instanceof EagerTensor ? marshalResident(value) : undefined;
    case "shape":
      return value instanceof Shaped ? marshalSpecs([value]) : undefined;
    case "specs":
      return items?.every((item) => item instanceof Shaped) ? marshalSpecs(items) : undefined;
    case "function":
      return value instanceof Graph ? value.pointer : undefined;
    case "functions":
      return items?.every((item) => item instanceof Graph) ? marshalFunctions(items) : undefined;
    case "host":
      if (!(value instanceof Host)) return undefined;
      return value.marshal();
  }
}

export function marshalAttrs(op: Op, attrs: Attrs | undefined): void {
  const defs = op.info.attrs;
  if (defs.length > 0) core.defaultAttrs(op.id);
  for (const name in attrs) {
    const value = attrs[name];
    if (value === undefined) continue;
    const index = defs.findIndex((def) => def.name === name);
    if (index < 0) throw invalid(`${op.name} has no attribute ${describe(name)}`);
    const def = defs[index];
    const encoded = encode(op, def, value);
    if (encoded === undefined) {
      const wanted = def.choices ? `one of ${def.choices}` : `of the kind ${def.kind}`;
      throw invalid(`${op.label}: ${name} must be ${wanted}, got ${describe(value)}`);
    }
    marshalAttr(index, storageOf(def), encoded);
  }
}

/** A number, unless that would round it. */
const exactly = (x: number | bigint) => (Number.isSafeInteger(Number(x)) ? Number(x) : x);

function decode({ kind, choices }: AttrInfo, stored: number | bigint, graph: Graph): AttrValue {
  const word = Number(stored);
  switch (kind) {
    case "int":
      return exactly(stored);
    case "bool":
      return word !== 0;
    case "float":
      return word;
    case "dtype":
      return dtypeOf(word);
    case "choice":
      return choices!.split("|")[word];
    case "string":
      return readString(word);
    case "ints":
      return word ? (Array.from(readTensor(word).view<Int32Array>(), exactly) as number[]) : [];
    case "tensor":
      return readTensor(word);
    case "shape":
      return readSpecs(word)[0];
    case "specs":
      return readSpecs(word);
    case "function":
      return graph.viewOf(word);
    case "functions":
      return readFunctions(word).map((pointer) => graph.viewOf(pointer));
    case "host":
      return hostStruct.name(word);
  }
}

/** The attributes of the node at `node`, which is one of `graph`. */
export function readAttrs(op: Op, node: Pointer, graph: Graph): Record<string, AttrValue> {
  const entries = op.info.attrs.flatMap((def, i) => {
    const stored = readAttr(node, i, storageOf(def));
    return def.kind === "function" && !stored ? [] : [[def.name, decode(def, stored, graph)]];
  });
  return Object.fromEntries(entries);
}

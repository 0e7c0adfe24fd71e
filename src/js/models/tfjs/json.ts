// A GraphDef in the JSON form of protocol buffers, as TensorFlow.js's converter writes it. Early
// versions wrote bytes as arrays of numbers and types as numbers, and both are read too.
import { base64Decode } from "@bufbuild/protobuf/wire";
import { isPlainObject } from "../../internal.js";
import {
  blank,
  decoding,
  ENUM_VALUES,
  FIELD_NAMES,
  LIMITS,
  Malformed,
  type Message,
  type Name,
  numbered,
  schema,
} from "../../saved-model/internal.js";

interface Field {
  key: string;
  type: string;
  kind: string | undefined;
}

const TYPES = new Map(numbered(ENUM_VALUES.DataType).map(({ name, number }) => [name, number]));

/** The shapes that a function was first traced for, which the converter's rewriting may outdate. */
const SKIPPED = ["arg_attr"];

const layouts = new Map<string, Map<string, Field>>();

/** The fields of a message that are read, by both of the spellings that JSON allows. */
function fieldsOf(message: Name): Map<string, Field> {
  let fields = layouts.get(message);
  if (fields) return fields;
  layouts.set(message, (fields = new Map()));
  const declared = Object.entries<readonly [number, string, string?]>(schema[message]);
  for (const { name, number } of numbered(FIELD_NAMES[message]!)) {
    const found = declared.find(([, [own]]) => own === number);
    if (!found || SKIPPED.includes(name)) continue;
    const [key, [, type, kind]] = found;
    const camelCase = name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase());
    for (const spelling of [name, camelCase]) fields.set(spelling, { key, type, kind });
  }
  return fields;
}

function scalarOf(type: string, json: unknown): unknown {
  const isText = typeof json === "string";
  if (type === "string" || type === "bool") {
    if (typeof json === (type === "bool" ? "boolean" : type)) return json;
  } else if (type === "bytes") {
    if (isText || Array.isArray(json)) return isText ? base64Decode(json) : Uint8Array.from(json);
  } else if (isText && type === "int32" && TYPES.has(json)) {
    return TYPES.get(json);
  } else if (isText || typeof json === "number") {
    const number = Number(json);
    if (type === "float" || type === "double") {
      const isNumber = json === "NaN" || !Number.isNaN(number);
      if (isNumber) return type === "float" ? Math.fround(number) : number;
    } else if (type.endsWith("32")) {
      if (number === (type === "int32" ? number | 0 : number >>> 0)) return number;
    } else if (!type.endsWith("int64") && Number.isSafeInteger(number)) {
      return number;
    } else if (BigInt(json) === BigInt.asIntN(64, BigInt(json))) {
      return type === "size" ? number : BigInt(json);
    }
  }
  throw new Malformed(`${JSON.stringify(json)?.slice(0, 40)} stands for a value of type ${type}`);
}

function fromJson(type: string, json: unknown, depth: number): unknown {
  if (!Object.hasOwn(schema, type)) return scalarOf(type, json);
  if (depth > LIMITS.nesting) throw new Malformed(`it nests more than ${LIMITS.nesting} deep`);
  if (!isPlainObject(json)) throw new Malformed(`a ${type} is no object`);
  const fields = fieldsOf(type as Name);
  const message = blank(type as Name) as Record<string, unknown>;
  for (const written of Object.keys(json)) {
    const field = fields.get(written);
    const given = json[written];
    if (given === null || !field) continue;
    const { key, type: inner, kind } = field;
    const read = (item: unknown) => fromJson(inner, item, depth + 1);
    const isList = kind === "repeated" || kind === "lazy";
    if (isList ? !Array.isArray(given) : kind === "map" && !isPlainObject(given)) {
      throw new Malformed(`the ${written} of a ${type} is no ${isList ? "array" : "object"}`);
    }
    const value =
      kind === "map"
        ? new Map(Object.entries(given as object).map(([name, item]) => [name, read(item)]))
        : isList
          ? (given as unknown[]).map(read)
          : read(given);
    // A lazy field has only a getter.
    if (kind === "lazy") Object.defineProperty(message, key, { value, configurable: true });
    else message[key] = value;
  }
  return message;
}

/** Throws `Malformed`. */
export const graphOfJson = (json: unknown): Message<"GraphDef"> =>
  decoding(() => fromJson("GraphDef", json, 0)) as Message<"GraphDef">;

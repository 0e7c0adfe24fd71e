// Writing the structure of a function's arguments or result.
import { SparseTensor, type Spec } from "../../index.js";
import {
  CODES,
  type Dims,
  dtypeOf,
  isHandle,
  type Shaped,
  type Signature,
  type Structure,
  unflatten,
} from "../../internal.js";
import { shapeOf, typeNumber } from "../format/dtypes.js";
import { SPARSE_SPEC, VARIABLE_SPEC } from "../format/names.js";
import type { MessageInit } from "../format/protobuf.js";
import { outerShape } from "./nodes.js";

type Value = MessageInit<"Value">;

export const NONE: Value = { none: {} };
export const tuple = (values: readonly Value[]): Value => ({ tuple: { values } });
export const list = (values: readonly Value[]): Value => ({ list: { values } });

export const heldBy = ({ held, dims }: Shaped) => ({
  dtype: typeNumber(dtypeOf(held)),
  shape: shapeOf(dims),
});

/** How a trace's arguments that are keyed by identity map to the numbers of the model's objects. */
export interface Identities {
  /** The number of an object that is keyed by identity, if it is saved. */
  objectId(object: unknown): number | undefined;
  /** For a leaf: the number of the variable that it must be, and any earlier leaf that it aliases. */
  pinnedId?(leaf: number): number | undefined;
  aliases?: ReadonlyMap<number, number>;
}

function typeSpec(kind: number, name: string, components: number, state: Value[]): Value {
  return { typeSpec: { kind, name, components, state: tuple(state) } };
}

function leafValue(spec: Spec, index: number, { pinnedId, aliases }: Identities): Value {
  const tensor = { name: spec.name, dtype: typeNumber(spec.dtype), shape: outerShape(spec) };
  if (!isHandle(spec.code) || !spec.held) return { spec: tensor };
  const held = heldBy(spec);
  if (spec.code !== CODES.resource) return { spec: tensor, held };
  const state = [
    { shape: held.shape },
    { dtype: held.dtype },
    { bool: true },
    { int: BigInt(index) },
  ];
  const identity = { object: pinnedId?.(index), alias: aliases?.get(index) };
  return { ...typeSpec(VARIABLE_SPEC, "VariableSpec", 1, state), ...identity };
}

function constantValue(value: unknown, identities: Identities): Value {
  switch (typeof value) {
    case "undefined":
      return { ...NONE, className: "undefined" };
    case "boolean":
      return { bool: value };
    case "string":
      return { string: value };
    case "bigint":
      if (BigInt.asIntN(64, value) === value) return { int: value, className: "bigint" };
      return { string: String(value), className: "bigint" };
    case "number":
      return Number.isSafeInteger(value) && !Object.is(value, -0)
        ? { int: BigInt(value) }
        : { float: value };
    default:
      return { ...NONE, object: identities.objectId(value) };
  }
}

export function writeStructure(
  { structure, leaves }: Signature<Spec>,
  identities: Identities,
): Value {
  const write = (part: Structure): Value => {
    switch (part.kind) {
      case "leaf":
        return leafValue(leaves[part.index], part.index, identities);
      case "constant":
        return constantValue(part.value, identities);
      case "array":
        return list(part.items.map(write));
      case "object": {
        const { keys, items, order } = part;
        // Only a named tuple of Python's has its leaves in another order.
        if (keys.every((key, i) => i === 0 || keys[i - 1] < key)) {
          return { dict: { fields: keys.map((key, i) => [key, write(items[i])] as const) }, order };
        }
        const fields = keys.map((key, i) => ({ key, value: write(items[i]) }));
        return { namedTuple: { name: "Fields", fields } };
      }
      case "map": {
        const meta = list(part.keys.map((key) => constantValue(key, identities)));
        return { ...list(part.items.map(write)), className: "Map", meta };
      }
      case "composite": {
        const { type, children, meta, hint } = part;
        if (type.prototype !== SparseTensor.prototype) {
          return { ...list([write(children)]), className: type.name, meta: write(meta) };
        }
        const [, values, denseShape] = unflatten(children, leaves) as Spec[];
        const rank = denseShape.dims?.[0] ?? -1;
        const dims = (hint as Dims | undefined) ?? (rank < 0 ? null : Array(rank).fill(-1));
        const state = [{ shape: shapeOf(dims) }, { dtype: typeNumber(values.dtype) }];
        return typeSpec(SPARSE_SPEC, "SparseTensorSpec", 3, state);
      }
    }
  };
  return write(structure);
}

// Reading the structure of a function's arguments or result.
import { SparseTensor, Spec, Variable } from "../../index.js";
import {
  CODES,
  compositeTypeNamed,
  compositeTypeOf,
  type Dims,
  type Signature,
  type Structure,
  unflatten,
} from "../../internal.js";
import { canHold, dimsOf, typeName } from "../format/dtypes.js";
import { LIMITS, Malformed } from "../format/limits.js";
import { RAGGED_SPEC, SPARSE_SPEC, VARIABLE_SPEC } from "../format/names.js";
import { blank, type Message } from "../format/protobuf.js";
import { specIn, tensorOf } from "../format/tensors.js";
import { canRead, readConstant } from "../format/values.js";
import type { RaggedLeaves } from "./ragged.js";

type Value = Message<"Value">;

const constant = (value: unknown): Structure => ({ kind: "constant", value });

/** `items` are the indices, the values and the dense shape. */
export const sparseStructure = (items: Structure[], dims: Dims): Structure => ({
  kind: "composite",
  type: compositeTypeOf(SparseTensor.prototype)!,
  children: { kind: "array", items },
  meta: constant(undefined),
  hint: dims,
});

function primitiveOf(value: Value): unknown {
  const { int, shape, dtype, className } = value;
  if (int !== undefined) {
    return className === "bigint" || !Number.isSafeInteger(Number(int)) ? int : Number(int);
  }
  if (className === "bigint") {
    const { string: digits = "" } = value;
    if (!/^-?\d+$/.test(digits)) throw new Malformed("a bigint has no digits");
    return BigInt(digits);
  }
  if (dtype !== undefined) return typeName(dtype);
  if (shape?.unknownRank || className === "undefined") return shape && null;
  return value.float ?? value.string ?? value.bool ?? null;
}

/** Numbers the leaves in the order that it meets them, which is that of the function's tensors. */
export class StructureReader {
  readonly leaves: Spec[] = [];
  /** As in a `Trace`. */
  readonly pinned = new Map<number, number>();
  readonly aliases = new Map<number, number>();
  readonly ragged: RaggedLeaves[] = [];
  /** The unsupported kinds of value that it met. */
  readonly unsupported: string[] = [];

  constructor(readonly objectAt: (id: number) => unknown = () => undefined) {}

  signature(value: Value | undefined): Signature<Spec> {
    return { structure: this.read(value), leaves: this.leaves };
  }

  #leaf(spec: Spec): Structure {
    return { kind: "leaf", index: this.leaves.push(spec) - 1 };
  }

  #unsupportedValue(what: string): Structure {
    this.unsupported.push(what);
    return constant(null);
  }

  #handle(code: number, content: Spec, value: Value): Structure {
    const variable = value.object === undefined ? undefined : this.objectAt(value.object);
    if (variable instanceof Variable) this.pinned.set(this.leaves.length, variable.serial);
    if (value.alias !== undefined && this.leaves[value.alias]) {
      this.aliases.set(this.leaves.length, value.alias);
    }
    return this.#leaf(new Spec(code, content.dims, content.code));
  }

  #tensor({ name, dtype, shape }: Message<"TensorSpec">, value: Value): Structure {
    if (!canHold(dtype)) return this.#unsupportedValue(`tensors of ${typeName(dtype)}`);
    const spec = specIn(dtype, shape, name || undefined);
    const { held } = value;
    return held ? this.#handle(spec.code, specIn(held.dtype, held.shape), value) : this.#leaf(spec);
  }

  #typeSpec({ kind, name, state }: Message<"TypeSpec">, value: Value): Structure {
    if (kind === RAGGED_SPEC) return this.#ragged(state?.tuple?.values ?? []);
    const [{ shape }, { dtype = 0 }] = [...(state?.tuple?.values ?? []), blank("Value"), value];
    const isKnown = (kind === SPARSE_SPEC || kind === VARIABLE_SPEC) && canHold(dtype);
    if (!isKnown) return this.#unsupportedValue(name || "a composite tensor");
    const dense = specIn(dtype, shape);
    if (kind === VARIABLE_SPEC) return this.#handle(CODES.resource, dense, value);
    const rank = dense.dims?.length ?? -1;
    const parts = [
      new Spec(CODES.int64, [-1, rank]),
      new Spec(dense.code, [-1]),
      new Spec(CODES.int64, [rank]),
    ];
    return sparseStructure(
      parts.map((spec) => this.#leaf(spec)),
      dense.dims,
    );
  }

  /** A ragged tensor is an array: its flat values, then its row splits from the outermost in. */
  #ragged([shape, values, rank, splits]: readonly (Value | undefined)[]): Structure {
    const depth = Number(rank?.int ?? 0);
    const dims = dimsOf(shape?.shape);
    if (!(depth >= 0 && depth < (dims?.length ?? LIMITS.nesting)))
      throw new Malformed("a ragged tensor has an impossible rank");
    const types = [values, ...Array(depth).fill(splits)].map((value) => value?.dtype ?? 0);
    if (!types.every(canHold)) return this.#unsupportedValue(`tensors of ${typeName(types[0])}`);
    if (depth > 0) this.ragged.push(types.map((_, i) => this.leaves.length + i));
    const items = types.map((type, i) => {
      const { code, dims } = specIn(type, shape?.shape);
      return this.#leaf(new Spec(code, i > 0 ? [-1] : dims && [-1, ...dims.slice(depth + 1)]));
    });
    return depth > 0 ? { kind: "array", items } : items[0];
  }

  #object(fields: [string, Value | undefined][], order: readonly string[]): Structure {
    const keys = fields.map(([key]) => key);
    const items = fields.map(([, value]) => this.read(value));
    const known = new Set(keys);
    const kept = new Set([...order.filter((key) => known.has(key)), ...keys]);
    return { kind: "object", keys, items, order: [...kept] };
  }

  /** A Map or a composite is a list, with its class's name and a meta. */
  #list({ values }: Message<"Values">, { className, meta }: Value): Structure {
    const items = values.map((item) => this.read(item));
    if (!meta) return { kind: "array", items };
    if (className === "Map") {
      const keys = unflatten(this.read(meta), []);
      if (!Array.isArray(keys)) throw new Malformed("a Map has no list of keys");
      return { kind: "map", keys: items.map((_, i) => keys[i]), items };
    }
    const type = compositeTypeNamed(className);
    const [children = constant(null)] = items;
    if (!type) return children;
    return { kind: "composite", type, children, meta: this.read(meta), hint: undefined };
  }

  read(value: Value | undefined): Structure {
    if (!value) return constant(null);
    const spec = value.spec ?? value.boundedSpec;
    const list = value.list ?? value.tuple;
    if (spec) return this.#tensor(spec, value);
    if (value.typeSpec) return this.#typeSpec(value.typeSpec, value);
    if (list) return this.#list(list, value);
    if (value.dict) {
      const fields = [...value.dict.fields].sort(([a], [b]) => (a < b ? -1 : 1));
      return this.#object(fields, value.order);
    }
    if (value.namedTuple) {
      return this.#object(
        value.namedTuple.fields.map((field) => [field.key, field.value]),
        [],
      );
    }
    if (value.shape && !value.shape.unknownRank) {
      const items = value.shape.dims.map(({ size }) => constant(size < 0 ? null : size));
      return { kind: "array", items };
    }
    // Only the default of a parameter is a tensor.
    const tensor = value.tensor ?? value.numpy;
    if (tensor) return constant(canRead(tensor.dtype) ? tensorOf(readConstant(tensor)) : null);
    return constant(value.object === undefined ? primitiveOf(value) : this.objectAt(value.object));
  }
}

/** The plain data that a value stands for. */
export function plainValue(value: Value | undefined): unknown {
  const { structure, leaves } = new StructureReader().signature(value);
  return unflatten(structure, leaves);
}

// The tables that a model's nodes make. Its functions may change a mutable one.
import {
  argWhere,
  DefunError,
  type DType,
  initScope,
  LookupTable,
  Spec,
  type Tensor,
  tensor,
} from "../../index.js";
import { applyAll, type Attrs, CODES, type Op, ops, usualDefault } from "../../internal.js";
import { dimsOf, dtypeOf } from "../format/dtypes.js";
import { checkLimit, LIMITS, Malformed } from "../format/limits.js";
import type { NodeDef } from "./definition.js";

/** The ops that make a table. */
export const TABLE_OPS = /^(Anonymous)?(Mutable(Dense)?)?HashTable(OfTensors)?(V2)?$/;

/** The shape of one value of the table that `node` makes: [] or [width]. */
function valueShapeOf({ attrs }: NodeDef): readonly number[] {
  const shape = attrs.get("value_shape")?.shape;
  const dims = shape ? dimsOf(shape) : [];
  if (!dims || dims.length > 1 || dims[0] < 0)
    throw new Malformed("a table's values are neither scalars nor vectors");
  checkLimit("a value of a table", 8 * (dims[0] ?? 1), LIMITS.repeatedBytes);
  return dims;
}

const dtypesOf = ({ attrs }: NodeDef) =>
  ["key_dtype", "value_dtype"].map((name) => dtypeOf(attrs.get(name)?.type ?? 0) as DType);

/** The core's op for the mutable table that `node` makes. A dense table is a plain one here. */
export function creatorOf(node: NodeDef, reservedKeys: readonly Tensor[]): [Op, Attrs] {
  if (reservedKeys.some(({ dims }) => dims?.length)) {
    throw new DefunError("Unimplemented", `defun has ${node.op} only with keys that are scalars`);
  }
  const [key_dtype, value_dtype] = dtypesOf(node);
  const dims = valueShapeOf(node);
  if (dims.length === 0) return [ops.AnonymousMutableHashTable, { key_dtype, value_dtype }];
  const value_shape = new Spec(CODES[value_dtype], dims);
  return [ops.AnonymousMutableHashTableOfTensors, { key_dtype, value_dtype, value_shape }];
}

export class MutableTable extends LookupTable {
  /** What marks the empty and the deleted buckets of a dense table. */
  readonly #reservedKeys: readonly Tensor[];

  constructor(node: NodeDef, defaultValue: Tensor, reservedKeys: readonly Tensor[]) {
    const filled = initScope(() => defaultValue.broadcastTo(valueShapeOf(node)));
    super(dtypesOf(node)[0], filled, "table", creatorOf(node, reservedKeys));
    this.#reservedKeys = reservedKeys;
  }

  override export(): { keys: Tensor; values: Tensor } {
    const attrs = { Tkeys: this.keyDType, Tvalues: this.valueDType, _may_hold_vectors: true };
    const [keys, values] = applyAll(ops.LookupTableExportV2, [this.handle], attrs);
    return { keys, values };
  }

  /** Replaces the entries by those of TensorFlow's export, which for a dense table is all its buckets. */
  import(keys: Tensor, values: Tensor): void {
    let entries = [keys, values];
    if (this.#reservedKeys.length > 0) {
      const flat = keys.reshape([-1]);
      const isUsed = this.#reservedKeys
        .map((key) => flat.notEqual(key))
        .reduce((a, b) => a.logicalAnd(b));
      const rows = values.reshape([flat.dim(0), ...this.defaultValue.shape]);
      entries = [flat, rows].map((x) => x.gatherNd(argWhere(isUsed)));
    }
    applyAll(ops.LookupTableImportV2, [this.handle, ...entries]);
  }
}

export function newTable(
  node: NodeDef,
  defaultValue: Tensor | undefined,
  reservedKeys: readonly Tensor[],
): LookupTable {
  const [keys, values] = dtypesOf(node);
  const miss = defaultValue ?? tensor(usualDefault(values), { dtype: values });
  return node.op.includes("Mutable")
    ? new MutableTable(node, miss, reservedKeys)
    : new LookupTable(keys, miss);
}

// Tensor arrays: lists of tensors that a loop can fill.
import { defineComposite } from "../base/composite.js";
import { type DType, dtypeOf } from "../base/dtype.js";
import { checkOptions, checkType, describe, invalid } from "../base/errors.js";
import { markSelf, seeThroughProxies, unproxied } from "../base/proxies.js";
import { fits, type Shaped, shapesAgree, Spec } from "../base/spec.js";
import { INSPECT } from "../base/symbols.js";
import { apply, applyAll } from "../dispatch/apply.js";
import { type TensorLike, toDType, toIndices } from "../dispatch/convert.js";
import { toValue } from "../dispatch/signature.js";
import { scope } from "../graph/scope.js";
import { type Index, toInt32 } from "../ops/arguments.js";
import { zeros } from "../ops/creation.js";
import { concat, stack } from "../ops/joining.js";
import { slicesOf } from "../ops/protocols.js";
import { List } from "../values/handles.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";

/** A shape as the list ops take it, where -1 is any size, or alone, any rank. */
export const elementShape = (x: Shaped): Tensor => toIndices(x.dims ?? -1, "tensorArray");

const toIndex = (value: unknown, label: string) => toInt32(toIndices(value, label));

/**
 * A list of tensors of one spec. It is a value: a change gives a new array, in constant time. An
 * element that was never written reads as zeros.
 */
export class TensorArray {
  /** @internal */
  constructor(
    /** The list as one tensor, of the dtype "variant". */
    readonly handle: Tensor,
    /** Whether a write past the end makes it longer. */
    readonly dynamicSize: boolean,
  ) {
    markSelf(this);
  }

  /** Of the elements. */
  get spec(): Spec {
    return new Spec(this.handle.held, this.handle.dims);
  }

  get dtype(): DType {
    return dtypeOf(this.handle.held);
  }

  /**
   * Eagerly the elements stay in JavaScript, where a change copies nothing. Whatever is unusual, as
   * an index out of range is, goes to the op all the same.
   */
  get #items(): readonly (Tensor | undefined)[] | undefined {
    return !scope && this.handle instanceof List ? this.handle.items : undefined;
  }

  /** The eager elements, with zeros for those never written; undefined if none was. */
  get #values(): Tensor[] | undefined {
    const items = this.#items;
    const model = items?.find(Boolean);
    if (!model) return undefined;
    const blank = zeros(model.dims!, this.dtype);
    return Array.from(items!, (item) => item ?? blank);
  }

  #with(handle: Tensor): TensorArray {
    return new TensorArray(handle, this.dynamicSize);
  }

  #reading(): [shape: Tensor, attrs: { element_dtype: DType }] {
    return [elementShape(this.handle), { element_dtype: this.dtype }];
  }

  #element(value: TensorLike, label: string): Tensor {
    return toValue(toDType(value, this.dtype, label), label);
  }

  /** The number of elements, as an int32 scalar. */
  size(): Tensor {
    const items = this.#items;
    return items ? toIndices(items.length, "size") : apply(ops.TensorListLength, [this.handle]);
  }

  read(index: Index): Tensor {
    const at = toIndex(index, "tensorArray.read");
    const item = at.dims?.length === 0 && this.#items?.[at.item()];
    const [shape, attrs] = this.#reading();
    return item || apply(ops.TensorListGetItem, [this.handle, at, shape], attrs);
  }

  /** The array with `value` at `index`. */
  write(index: Index, value: TensorLike): TensorArray {
    const at = toIndex(index, "tensorArray.write");
    const item = this.#element(value, "tensorArray.write");
    const items = this.#items;
    if (items && at.dims?.length === 0 && fits(item, this.spec)) {
      const i = at.item();
      if (i >= 0 && (i < items.length || this.dynamicSize)) {
        return this.#with((this.handle as List).with(i, item));
      }
    }
    const attrs = { resize_if_index_out_of_bounds: this.dynamicSize };
    return this.#with(apply(ops.TensorListSetItem, [this.handle, at, item], attrs));
  }

  /** The array with `value` after its last element. */
  push(value: TensorLike): TensorArray {
    const item = this.#element(value, "tensorArray.push");
    const items = this.#items;
    if (items && fits(item, this.spec))
      return this.#with((this.handle as List).with(items.length, item));
    return this.#with(apply(ops.TensorListPushBack, [this.handle, item]));
  }

  /** The elements, which have one shape, along a new first axis. */
  stack(): Tensor {
    const values = this.#values;
    const [shape, attrs] = this.#reading();
    return values ? stack(values) : apply(ops.TensorListStack, [this.handle, shape], attrs);
  }

  /** The same for the elements at some indices. */
  gather(indices: TensorLike): Tensor {
    const at = toIndex(indices, "tensorArray.gather");
    if (this.#items && at.dims?.length === 1 && at.size > 0) {
      return stack(Array.from(at.view<Int32Array>(), (i) => this.read(i)));
    }
    const [shape, attrs] = this.#reading();
    return apply(ops.TensorListGather, [this.handle, at, shape], attrs);
  }

  /** The elements joined along their first axis, in which they may differ. */
  concat(): Tensor {
    const items = this.#items;
    if (items?.length && !items.includes(undefined)) return concat(items as Tensor[]);
    const [shape, attrs] = this.#reading();
    const lengths = toDType([], "int64", "tensorArray.concat");
    return applyAll(ops.TensorListConcatV2, [this.handle, shape, lengths], attrs)[0];
  }

  /** An array of the slices of `value` along its first axis. */
  unstack(value: TensorLike): TensorArray {
    const rows = this.#element(value, "tensorArray.unstack");
    const { spec } = this;
    const row = new Spec(rows.code, rows.dims?.slice(1) ?? null);
    if (rows.code !== spec.code || !shapesAgree(row.dims, spec.dims)) {
      throw invalid(`tensorArray.unstack: the array holds ${spec}, and the slices are ${row}`);
    }
    if (!scope && rows.rank > 0) return this.#with(new List(this.handle, slicesOf(rows)));
    return this.#with(apply(ops.TensorListFromTensor, [rows, elementShape(spec)]));
  }

  /** @internal */
  [INSPECT](): string {
    return `TensorArray of ${this.spec}`;
  }
}

seeThroughProxies(TensorArray);

defineComposite({
  name: "TensorArray",
  prototype: TensorArray.prototype,
  flatten: (array: TensorArray) => ({ children: unproxied(array).handle, meta: array.dynamicSize }),
  unflatten: (handle, dynamicSize) => new TensorArray(handle as Tensor, dynamicSize as boolean),
});

export interface TensorArrayOptions {
  /** How many elements it starts with, none of them written. By default 0. */
  size?: Index;
  /** Whether a write past the end makes it longer. By default, only if no size is given. */
  dynamicSize?: boolean;
}

/** A list for tensors that fit `spec`. */
export function tensorArray(spec: Spec, options: TensorArrayOptions = {}): TensorArray {
  const label = "tensorArray";
  if (!(spec instanceof Spec)) throw invalid(`${label}: expected a spec, got ${describe(spec)}`);
  checkOptions(label, options, ["size", "dynamicSize"]);
  checkType(label, "dynamicSize", options.dynamicSize, "boolean");
  const size = toIndex(options.size ?? 0, label);
  const handle = apply(ops.TensorListReserve, [elementShape(spec), size], {
    element_dtype: spec.dtype,
  });
  return new TensorArray(handle, options.dynamicSize ?? options.size === undefined);
}

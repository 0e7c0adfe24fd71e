// Ops that only select from a large tensor: reshapes, and slices and gathers of its rows. They work on
// its storage where it lies, at a cost that does not grow with the rows that they leave out.
import { allocate, type TypedArray } from "../base/dtype.js";
import { sizeOf } from "../base/spec.js";
import { type Attrs, marshalAttrs } from "../graph/attrs.js";
import { EagerTensor, type Tensor } from "../values/tensor.js";
import { LargeStorage } from "../wasm/large.js";
import { marshalling, marshalSpec, readSpecs } from "../wasm/marshal.js";
import { type Op, ops } from "../wasm/op.js";
import { checked, core } from "../wasm/runtime.js";

type Large = EagerTensor & { readonly storage: LargeStorage };
type Evaluate = (op: Op, inputs: readonly Tensor[], attrs?: Attrs) => Tensor[];

export const isLarge = (x: Tensor | undefined): x is Large =>
  (x as Large | undefined)?.storage instanceof LargeStorage;

/** The core checks the op as ever, but is not given the elements of `x`. */
const resultDims = (op: Op, x: Large, others: readonly Tensor[], attrs?: Attrs) =>
  marshalling(() => {
    for (const input of others) input.marshal();
    marshalAttrs(op, attrs);
    marshalSpec(x);
    return readSpecs(checked(core.inferOutputs(op.id)))[0].dims!;
  });

const integersOf = (x: EagerTensor) => x.elements as Int32Array | BigInt64Array;

// Up to this many elements, a loop is faster than a call of `set`.
const FEW = 16;

function gatherRows(x: Large, [indices, axis]: EagerTensor[], attrs?: Attrs): Tensor | undefined {
  const rows = x.dims[0];
  // The core's kernel is the faster for each row, and makes up for its copy when it takes many.
  if (attrs?.batch_dims || 4 * indices.count > rows) return undefined;
  const dims = resultDims(ops.GatherV2, x, [indices, axis], attrs);
  if (Number(integersOf(axis)[0]) % x.dims.length !== 0) return undefined;
  const from = x.elements as Float32Array;
  const width = from.length / rows;
  const to = allocate(x.dtype, sizeOf(dims)) as Float32Array;
  let at = 0;
  for (const index of integersOf(indices)) {
    // The core says what is wrong.
    if (index < 0 || index >= rows) return undefined;
    const begin = Number(index) * width;
    if (width > FEW) to.set(from.subarray(begin, begin + width), at);
    else for (let i = 0; i < width; i++) to[at + i] = from[begin + i];
    at += width;
  }
  return new EagerTensor(x.code, dims, LargeStorage.of(to));
}

function sliceRows(
  op: Op,
  x: Large,
  bounds: EagerTensor[],
  attrs: Attrs | undefined,
  evaluate: Evaluate,
): Tensor | undefined {
  const dims = resultDims(op, x, bounds, attrs);
  const [begin, , strides] = bounds;
  const steps = strides ? Array.from<number | bigint, number>(integersOf(strides), Number) : [1];
  const has = (mask: string) => Number(attrs?.[mask] ?? 0) & 1;
  if (steps[0] !== 1 || has("ellipsis_mask") || has("new_axis_mask")) return undefined;

  const rows = x.dims[0];
  const isIndex = has("shrink_axis_mask");
  const given = has("begin_mask") && !isIndex ? 0 : Number(integersOf(begin)[0]);
  const first = given < 0 ? Math.max(given + rows, 0) : Math.min(given, rows);
  const count = isIndex ? 1 : dims[0];
  const width = x.storage.length / rows;
  const range = [first * width, (first + count) * width] as const;
  const takenDims = [count, ...x.dims.slice(1)];
  if (sizeOf(dims) === sizeOf(takenDims) && steps.every((step) => step > 0)) {
    return new EagerTensor(x.code, dims, x.storage.range(...range));
  }

  // The core cuts along the other axes, and is given only these rows.
  if (2 * count > rows) return undefined;
  const taken = new EagerTensor(x.code, takenDims, (x.elements as TypedArray).subarray(...range));
  const fromTop = integersOf(begin).slice();
  new Uint8Array(fromTop.buffer).fill(0, 0, fromTop.BYTES_PER_ELEMENT);
  const inputs = [taken, new EagerTensor(begin.code, begin.dims, fromTop), ...bounds.slice(1)];
  return evaluate(
    op,
    inputs,
    strides && { ...attrs, end_mask: Number(attrs?.end_mask ?? 0) | 1 },
  )[0];
}

/** The result of an op whose first input is large, or undefined if the core should compute it. */
export function selectFrom(
  op: Op,
  x: Large,
  others: Tensor[],
  attrs: Attrs | undefined,
  evaluate: Evaluate,
): Tensor | undefined {
  const { storage } = x;
  if (op.info.kind === "view" && !storage.isDetached) {
    return new EagerTensor(
      x.code,
      resultDims(op, x, others, attrs),
      storage.range(0, storage.length),
    );
  }
  if (!storage.hasArray || !others.every((input) => input instanceof EagerTensor)) return undefined;
  if (op === ops.GatherV2) return gatherRows(x, others, attrs);
  if (op === ops.Slice || op === ops.StridedSlice) return sliceRows(op, x, others, attrs, evaluate);
  return undefined;
}

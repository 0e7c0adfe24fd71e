// Weights that are stored in few bits, and the two ops that read them.
import { checkOptions, describe, invalid } from "../base/errors.js";
import { Identified } from "../base/identity.js";
import { DESCRIBE, DISPOSE } from "../base/symbols.js";
import { apply, applyAll } from "../dispatch/apply.js";
import { type TensorLike, toDType } from "../dispatch/convert.js";
import { initScope } from "../dispatch/graph-builder.js";
import { eagerValue } from "../dispatch/lift.js";
import { type Variable, variable } from "../dispatch/variable.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { range, zeros } from "./creation.js";

const DTYPES = ["float16", "int8", "int4"] as const;

export interface QuantizeOptions {
  /** How each weight is stored. By default, "int8". */
  dtype?: (typeof DTYPES)[number];
}

/** A matrix that `quantize` has stored. It is a constant to gradients. */
export class QuantizedWeights extends Identified {
  readonly dtype: (typeof DTYPES)[number];
  readonly shape: readonly [rows: number, columns: number];
  /** @internal As variables they stay in the core, are never folded, and go into checkpoints. */
  readonly codes: Variable;
  /** @internal */
  readonly scales: Variable;
  /** @internal It is empty. The codes are padded, so without its shape a checkpoint of other columns would fit. */
  readonly columns: Variable;

  /** @internal */
  constructor(weights: Tensor, dtype: (typeof DTYPES)[number]) {
    super();
    const [codes, scales] = initScope(() => applyAll(ops._Quantize, [weights], { dtype }));
    this.dtype = dtype;
    this.shape = Object.freeze([weights.dims![0], weights.dims![1]]);
    this.codes = variable(codes, { name: "codes", trainable: false });
    this.scales = variable(scales, { name: "scales", trainable: false });
    const empty = () => zeros([0, this.shape[1]]);
    this.columns = variable(empty, { name: "columns", trainable: false });
    Object.freeze(this);
  }

  /** The bytes that it is stored in. */
  get bytes(): number {
    return this.codes.size + 4 * this.scales.size;
  }

  /** The float32 matrix that it stands for. */
  dequantize(): Tensor {
    return this.rows(range(this.shape[0]));
  }

  /** @internal */
  rows(indices: Tensor): Tensor {
    const { codes, scales, dtype, shape } = this;
    return apply(ops._QuantizedGather, [indices, codes, scales], { dtype, columns: shape[1] });
  }

  /** @internal The product of `x` and the weights. */
  project(x: Tensor, transpose_b: boolean): Tensor {
    const { codes, scales, dtype, shape } = this;
    const attrs = { dtype, columns: shape[1], transpose_b };
    return apply(ops._QuantizedMatMul, [x, codes, scales], attrs);
  }

  /** Frees it now, without waiting for the garbage collector. */
  dispose(): void {
    for (const part of [this.codes, this.scales, this.columns]) part.dispose();
  }

  /** @internal */
  [DESCRIBE](): string {
    return (
      `quantized ${this.dtype}[${this.shape}], which only matmul takes as its second operand ` +
      "and gather as its table; dequantize() gives a tensor"
    );
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

/**
 * A float32 matrix in a half, a quarter or an eighth of its size, or a little more. The result stands
 * for the weights as the second operand of `matmul`, and as the table of `gather`.
 */
export function quantize(weights: TensorLike, options: QuantizeOptions = {}): QuantizedWeights {
  checkOptions("quantize", options, ["dtype"]);
  const { dtype = "int8" } = options;
  if (!DTYPES.includes(dtype)) {
    throw invalid(`quantize: dtype must be "float16", "int8" or "int4", got ${describe(dtype)}`);
  }
  return new QuantizedWeights(
    eagerValue(() => toDType(weights, "float32", "quantize")),
    dtype,
  );
}

// Moving elements to and from the diagonals of matrices, of numbers or bools.
import { apply } from "../dispatch/apply.js";
import { alike, type TensorLike, toIndices, toTensor } from "../dispatch/convert.js";
import {
  choice,
  type Index,
  type Indices,
  numbers,
  refuseExtra,
  type Settings,
  settings,
  toInt32,
} from "../ops/arguments.js";
import { zeros } from "../ops/creation.js";
import type { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";

const ALIGNMENTS = ["right_left", "left_right", "left_left", "right_right"] as const;

interface BandOptions {
  /**
   * Which diagonal: 0, the default, is the main one, and positive ones are above it. `[low, high]` is
   * a band, whose diagonals are the rows of a matrix, highest first.
   */
  k?: Indices;
  /** At which end of their rows the diagonals above and below the main one are; "right_left" by default. */
  align?: (typeof ALIGNMENTS)[number];
}

interface DiagPartOptions extends BandOptions {
  /** The scalar that fills the rest, zero by default. */
  paddingValue?: TensorLike;
}

interface DiagOptions extends DiagPartOptions {
  /** By default the least that holds the diagonals; the matrices are square if neither is given. */
  numRows?: Index;
  numCols?: Index;
}

const int32 = (value: Indices, label: string) => toInt32(toIndices(value, label));

const attrsOf = ({ align }: BandOptions, label: string) => ({
  align: choice(label, "align", align, ALIGNMENTS).toUpperCase(),
});

function withPadding(x: TensorLike, { paddingValue }: DiagPartOptions, label: string): Tensor[] {
  if (paddingValue !== undefined) return alike([x, paddingValue], label);
  const input = toTensor(x, label);
  return [input, zeros([], input.dtype)];
}

/** Matrices that have the vectors of `diagonal` on a diagonal. */
export function diag(diagonal: TensorLike, ...rest: Settings<Indices, DiagOptions>): Tensor {
  const label = "linalg.diag";
  const names = ["k", "numRows", "numCols", "paddingValue", "align"] as const;
  const given = settings<DiagOptions>(label, rest, names);
  const { k = 0, numRows = -1, numCols = -1 } = given;
  const [values, padding] = withPadding(diagonal, given, label);
  const sizes = [k, numRows, numCols].map((value) => int32(value, label));
  return apply(ops.MatrixDiagV3, [values, ...sizes, padding], attrsOf(given, label));
}

/** A diagonal of each matrix. */
export function diagPart(x: TensorLike, ...rest: Settings<Indices, DiagPartOptions>): Tensor {
  const label = "linalg.diagPart";
  const given = settings<DiagPartOptions>(label, rest, ["k", "paddingValue", "align"]);
  const [matrices, padding] = withPadding(x, given, label);
  const inputs = [matrices, int32(given.k ?? 0, label), padding];
  return apply(ops.MatrixDiagPartV3, inputs, attrsOf(given, label));
}

/** `x` with a diagonal of each matrix replaced. `diagonal` has the shape that `diagPart` gives. */
export function setDiag(
  x: TensorLike,
  diagonal: TensorLike,
  ...rest: Settings<Indices, BandOptions>
): Tensor {
  const label = "linalg.setDiag";
  const given = settings<BandOptions>(label, rest, ["k", "align"]);
  const inputs = [...alike([x, diagonal], label), int32(given.k ?? 0, label)];
  return apply(ops.MatrixSetDiagV3, inputs, attrsOf(given, label));
}

/** The sum of the main diagonal of each matrix. */
export function trace(x: TensorLike, ...rest: []): Tensor {
  refuseExtra("linalg.trace", rest);
  return diagPart(numbers([x], "linalg.trace")[0]).sum(-1);
}

// Discrete Fourier transforms. They take O(n log n) time for any length, and the inverses divide by n.
import { describe, invalid } from "../../base/errors.js";
import { apply } from "../../dispatch/apply.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import { Tensor } from "../../values/tensor.js";
import { type Op, ops } from "../../wasm/op.js";
import {
  fixedIntegers,
  type Index,
  type Indices,
  normalAxis,
  type Settings,
  settings,
  sizeAlong,
  toVector,
} from "../arguments.js";
import { roll } from "../repeating.js";
import { stridedSlice } from "../slicing.js";
import { cast } from "../values.js";
import { padUpTo, toSignal, toSize } from "./axes.js";
import { larger, minus, plus, quotient, type Size, times } from "../size-arithmetic.js";

/** A float32 is a complex64 with no imaginary part. Any other dtype would be rounded. */
export function toSpectrum(x: TensorLike, label: string, axes: number): Tensor {
  const input = toSignal(x, label, axes);
  if (input.dtype === "complex64") return input;
  if (input.dtype === "float32") return cast(input, "complex64");
  throw invalid(`${label}: needs float32 or complex64, got ${describe(input)}; cast it`);
}

interface FftOptions<Length> {
  /**
   * The length of the signal. The input is cut or padded with zeros to fit it. By default it is the
   * input's own, which the inverse of a real transform takes to be even.
   */
  fftLength?: Length;
}

type OneLength = Settings<Index, FftOptions<Index>>;
type TwoLengths = Settings<Indices, FftOptions<Indices>>;

/** The lengths that a user gave, one for each axis. */
function readLengths(label: string, rest: readonly unknown[], axes: number): Size[] | undefined {
  const { fftLength } = settings<FftOptions<Indices>>(label, rest, ["fftLength"]);
  if (fftLength === undefined) return undefined;
  const isList =
    fftLength instanceof Tensor ? fftLength.dims?.length === 1 : typeof fftLength === "object";
  const lengths = isList ? [...(fftLength as Iterable<Index>)] : [fftLength as Index];
  if (lengths.length !== axes) {
    throw invalid(
      `${label}: fftLength needs ${axes === 1 ? "one size" : "two sizes"}, got ${lengths.length}`,
    );
  }
  return lengths.map((length) => toSize(label, "fftLength", length));
}

function transform(op: Op, x: TensorLike, axes: number, rest: readonly unknown[]): Tensor {
  const input = toSpectrum(x, op.label, axes);
  const lengths = readLengths(op.label, rest, axes);
  if (!lengths) return apply(op, [input]);
  const ends = [0, ...lengths];
  return apply(op, [
    stridedSlice(
      padUpTo(input, lengths),
      ends.map(() => 0),
      ends,
      { ellipsisMask: 1 },
    ),
  ]);
}

/** The Fourier transform along the last axis, of complex64 or float32. It is complex64. */
export const fft = (x: TensorLike, ...rest: OneLength): Tensor => transform(ops.FFT, x, 1, rest);

/** The inverse of `fft`. */
export const ifft = (x: TensorLike, ...rest: OneLength): Tensor => transform(ops.IFFT, x, 1, rest);

/** The Fourier transform over the last two axes. */
export const fft2 = (x: TensorLike, ...rest: TwoLengths): Tensor =>
  transform(ops.FFT2D, x, 2, rest);

/** The inverse of `fft2`. */
export const ifft2 = (x: TensorLike, ...rest: TwoLengths): Tensor =>
  transform(ops.IFFT2D, x, 2, rest);

const lastSizes = (x: Tensor, axes: number): Size[] =>
  Array.from({ length: axes }, (_, i) => sizeAlong(x, i - axes));

function fromReals(op: Op, x: TensorLike, axes: number, rest: readonly unknown[]): Tensor {
  const input = toSignal(x, op.label, axes);
  const lengths = readLengths(op.label, rest, axes);
  const padded = lengths ? padUpTo(input, lengths) : input;
  return apply(op, [padded, toVector(lengths ?? lastSizes(input, axes), op.label)]);
}

function toReals(op: Op, x: TensorLike, axes: number, rest: readonly unknown[]): Tensor {
  const input = toSpectrum(x, op.label, axes);
  const given = readLengths(op.label, rest, axes);
  const sizes = given ?? lastSizes(input, axes);
  const [others, last] = [sizes.slice(0, -1), sizes[axes - 1]];
  const lengths = given ?? [...others, larger(times(minus(last, 1), 2), 0)];
  const padded = given ? padUpTo(input, [...others, plus(quotient(last, 2), 1)]) : input;
  return apply(op, [padded, toVector(lengths, op.label)]);
}

/**
 * The Fourier transform of float32 along the last axis. It gives the terms from frequency 0 to
 * `fftLength / 2`, of which the others are the conjugates.
 */
export const rfft = (x: TensorLike, ...rest: OneLength): Tensor => fromReals(ops.RFFT, x, 1, rest);

/** The inverse of `rfft`, as float32. To get a signal of odd length back, give `fftLength`. */
export const irfft = (x: TensorLike, ...rest: OneLength): Tensor => toReals(ops.IRFFT, x, 1, rest);

/** The same as `rfft`, over the last two axes. Only the last is halved. */
export const rfft2 = (x: TensorLike, ...rest: TwoLengths): Tensor =>
  fromReals(ops.RFFT2D, x, 2, rest);

/** The inverse of `rfft2`. */
export const irfft2 = (x: TensorLike, ...rest: TwoLengths): Tensor =>
  toReals(ops.IRFFT2D, x, 2, rest);

interface ShiftOptions {
  /** One axis or several, each counted from the end if it is negative. All by default. */
  axis?: number | readonly number[];
}

/** Rolls each axis by half of its size, forwards if `direction` is 1. */
function shift(label: string, x: TensorLike, rest: readonly unknown[], direction: 1 | -1): Tensor {
  const input = toTensor(x, label).operand();
  const { axis = input.dims && [...input.dims.keys()] } = settings<ShiftOptions>(label, rest, [
    "axis",
  ]);
  if (axis === null) throw invalid(`${label}: the rank is not known while tracing; give the axis`);
  return fixedIntegers(label, "axis", axis).reduce((rolled, at) => {
    const size = sizeAlong(input, input.dims ? normalAxis(label, at, input.dims.length) : at);
    return roll(rolled, times(quotient(size, 2), direction), at);
  }, input);
}

/** Moves frequency 0 from the start of each axis to its middle. */
export const fftShift = (
  x: TensorLike,
  ...rest: Settings<ShiftOptions["axis"], ShiftOptions>
): Tensor => shift("signal.fftShift", x, rest, 1);

/** The inverse of `fftShift`. */
export const ifftShift = (
  x: TensorLike,
  ...rest: Settings<ShiftOptions["axis"], ShiftOptions>
): Tensor => shift("signal.ifftShift", x, rest, -1);

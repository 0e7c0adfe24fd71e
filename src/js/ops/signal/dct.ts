// Discrete cosine transforms, as Fourier transforms of a signal that is mirrored or padded.
import { describe, invalid } from "../../base/errors.js";
import type { TensorLike } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { choice, type Settings, settings, sizeAlong } from "../arguments.js";
import { div, mul } from "../arithmetic.js";
import { complex, real } from "../complex.js";
import { range } from "../creation.js";
import { concat } from "../joining.js";
import { equal, where } from "../logic.js";
import { exp, sqrt } from "../math.js";
import { cast } from "../values.js";
import { padUpTo, resizeLast, sliceLast, toLength, toRealSignal } from "./axes.js";
import { irfft, rfft } from "./fft.js";
import { minus, type Size, times } from "../size-arithmetic.js";

type DctType = 1 | 2 | 3 | 4;

interface DctOptions {
  /** 2 by default. */
  type?: DctType;
  /** What the last axis is first cut or padded with zeros to. */
  length?: number;
  /** "ortho" makes the transform orthonormal, for types 2 to 4. With "none", the default, it is twice the sum of cosines. */
  norm?: "none" | "ortho";
}

/** For each k < n, the turn by `sign` π k / 2n, which moves a signal by half a sample. */
function halfSampleShift(n: Size, sign: 1 | -1): Tensor {
  const fractions = div(cast(range(0, n), "float32"), cast(n, "float32"));
  return exp(complex(0, mul(fractions, (sign * Math.PI) / 2)));
}

function secondType(x: Tensor, n: Size): Tensor {
  const spectrum = sliceLast(rfft(x, times(n, 2)), 0, n);
  return mul(real(mul(spectrum, halfSampleShift(n, -1))), 2);
}

function thirdType(x: Tensor, n: Size): Tensor {
  const spectrum = mul(cast(x, "complex64"), halfSampleShift(n, 1));
  return mul(sliceLast(irfft(spectrum, times(n, 2)), 0, n), cast(times(n, 2), "float32"));
}

/** With no norm. */
const TRANSFORMS: Record<DctType, (x: Tensor, n: Size) => Tensor> = {
  1: (x) => real(rfft(concat([x, sliceLast(x, -2, 0, -1)], -1))),
  2: secondType,
  3: thirdType,
  4: (x, n) => sliceLast(secondType(padUpTo(x, [times(n, 2)]), times(n, 2)), 1, null, 2),
};

const INVERSE_TYPES = { 1: 1, 2: 3, 3: 2, 4: 4 } as const;

function transform(
  label: string,
  x: TensorLike,
  rest: readonly unknown[],
  inverse: boolean,
): Tensor {
  const given = settings<DctOptions>(label, rest, ["type", "length", "norm"]);
  const { type: named = 2, length } = given;
  if (![1, 2, 3, 4].includes(named))
    throw invalid(`${label}: type must be 1, 2, 3 or 4, got ${describe(named)}`);
  const type = inverse ? INVERSE_TYPES[named] : named;
  const isOrthonormal = choice(label, "norm", given.norm, ["none", "ortho"]) === "ortho";
  if (isOrthonormal && type === 1) throw invalid(`${label}: type 1 has no norm "ortho"`);
  let input = toRealSignal(x, label);
  if (length !== undefined) input = resizeLast(input, toLength(label, "length", length));
  const n = sizeAlong(input, -1);
  if (typeof n === "number") toLength(label, "the size of the last axis", n, type === 1 ? 2 : 1);
  if (!isOrthonormal && !inverse) return TRANSFORMS[type](input, n);
  // A transform and then the one of the inverse type multiply by this.
  const gain = cast(times(type === 1 ? minus(n, 1) : n, 2), "float32");
  if (!isOrthonormal) return div(TRANSFORMS[type](input, n), gain);
  const firstTimes = (y: Tensor, factor: number) => mul(y, where(equal(range(0, n), 0), factor, 1));
  const terms = div(
    TRANSFORMS[type](type === 3 ? firstTimes(input, Math.SQRT2) : input, n),
    sqrt(gain),
  );
  return type === 2 ? firstTimes(terms, Math.SQRT1_2) : terms;
}

/** The discrete cosine transform of float32, along the last axis. */
export const dct = (x: TensorLike, ...rest: Settings<DctType, DctOptions>): Tensor =>
  transform("signal.dct", x, rest, false);

/** The inverse of `dct` with the same options. Unlike TensorFlow's, it needs no scaling afterwards. */
export const idct = (x: TensorLike, ...rest: Settings<DctType, DctOptions>): Tensor =>
  transform("signal.idct", x, rest, true);

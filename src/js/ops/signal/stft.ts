// The short-time Fourier transform, and its inverse.
import { describe, invalid } from "../../base/errors.js";
import { type TensorLike, toDType } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { flag, type Index, settings, sizeAlong } from "../arguments.js";
import { divNoNan, mul } from "../arithmetic.js";
import { broadcastTo } from "../layout.js";
import { square } from "../math.js";
import { ensureShape } from "../values.js";
import {
  padLast,
  reshapeLast,
  resizeLast,
  sliceLast,
  toLength,
  toRealSignal,
  toSize,
} from "./axes.js";
import { irfft, rfft, toSpectrum } from "./fft.js";
import { frame, type FrameOptions, type Framing, overlapAndAdd, readFraming } from "./frames.js";
import { minus, plus, remainder } from "../size-arithmetic.js";
import { hannWindow } from "./weights.js";

interface StftOptions extends FrameOptions {
  /** What each frame is padded to. By default, the least power of two that holds it. */
  fftLength?: number;
  /** What each frame is multiplied by, or a function from its length to that. `hannWindow` by default. */
  window?: TensorLike | ((length: number) => TensorLike);
  /**
   * Pads both ends with zeros, so that frame t is centred on sample `t * frameStep`, and the last
   * centre is at or past the end.
   */
  center?: boolean;
}

interface InverseStftOptions extends StftOptions {
  /** How many samples to give. By default, all that the frames span, less the padding of `center`. */
  length?: Index;
}

const NAMES = ["frameLength", "frameStep", "fftLength", "window", "padEnd", "center"] as const;

function readOptions(label: string, given: StftOptions) {
  const [frameLength, frameStep] = readFraming(label, given);
  const { fftLength = 2 ** (32 - Math.clz32(frameLength - 1)), window = hannWindow } = given;
  const weights = toDType(
    typeof window === "function" ? window(frameLength) : window,
    "float32",
    label,
  );
  const [size, ...others] = weights.dims ?? [-1];
  if (weights.dtype !== "float32" || others.length > 0 || (size !== frameLength && size !== -1)) {
    throw invalid(`${label}: the window must be float32[${frameLength}], got ${describe(weights)}`);
  }
  const [padEnd, center] = [
    flag(label, "padEnd", given.padEnd),
    flag(label, "center", given.center),
  ];
  if (padEnd && center) throw invalid(`${label}: center pads the end already; leave out padEnd`);
  return {
    frameLength,
    frameStep,
    fftLength: toLength(label, "fftLength", fftLength, frameLength),
    window: size === frameLength ? weights : ensureShape(weights, [frameLength]),
    padEnd,
    center,
  };
}

/**
 * The spectrum of each windowed frame of a float32 signal: from `[..., samples]` to complex64
 * `[..., frames, fftLength / 2 + 1]`.
 */
export function stft(x: TensorLike, ...rest: Framing<StftOptions>): Tensor {
  const label = "signal.stft";
  const { frameLength, frameStep, fftLength, window, padEnd, center } = readOptions(
    label,
    settings<StftOptions>(label, rest, NAMES),
  );
  let input = toRealSignal(x, label);
  if (center) {
    const before = frameLength >> 1;
    const toWholeStep = remainder(minus(0, sizeAlong(input, -1)), frameStep);
    input = padLast(input, [[before, plus(toWholeStep, frameLength - before)]]);
  }
  return rfft(mul(frame(input, frameLength, frameStep, { padEnd }), window), fftLength);
}

/**
 * The signal whose `stft`, with the same options, is nearest to `spectra`. So it undoes `stft`, for any
 * window and step, at every sample that some frame gave a weight. The others are 0.
 */
export function inverseStft(spectra: TensorLike, ...rest: Framing<InverseStftOptions>): Tensor {
  const label = "signal.inverseStft";
  const given = settings<InverseStftOptions>(label, rest, [...NAMES, "length"]);
  const { frameLength, frameStep, fftLength, window, center } = readOptions(label, given);
  let input = toSpectrum(spectra, label, 2);
  const [found, bins] = [input.dims?.at(-1) ?? -1, (fftLength >> 1) + 1];
  if (found < 0) input = reshapeLast(input, 1, [bins]);
  else if (found !== bins) {
    throw invalid(
      `${label}: an fftLength of ${fftLength} has ${bins} bins, got ${describe(input)}; give the options that stft had`,
    );
  }
  const frames = mul(sliceLast(irfft(input, fftLength), 0, frameLength), window);
  const weights = broadcastTo(square(window), [sizeAlong(input, -2), frameLength]);
  const signal = divNoNan(overlapAndAdd(frames, frameStep), overlapAndAdd(weights, frameStep));
  const before = center ? frameLength >> 1 : 0;
  if (given.length === undefined)
    return center ? sliceLast(signal, before, before - frameLength) : signal;
  return resizeLast(sliceLast(signal, before, null), toSize(label, "length", given.length, 0));
}

// Constant weights for signals: windows and the mel filter bank. They are computed in double
// precision, and rounded once.
import { allocate } from "../../base/dtype.js";
import { describe, invalid } from "../../base/errors.js";
import { tensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { choice, flag, settings } from "../arguments.js";
import { toLength } from "./axes.js";

interface FloatOptions {
  /** The dtype of the result, float32 by default. */
  dtype?: "float32" | "float64";
}

/** A tensor with `at(i)` as element i. */
function tabulate(
  label: string,
  shape: number[],
  options: FloatOptions,
  at: (i: number) => number,
): Tensor {
  const dtype = choice(label, "dtype", options.dtype, ["float32", "float64"]);
  const values = allocate(
    dtype,
    shape.reduce((a, b) => a * b),
  );
  for (let i = 0; i < values.length; i++) values[i] = at(i);
  return tensor(values, { shape, copy: false });
}

interface WindowOptions extends FloatOptions {
  /**
   * True by default: the window of one more sample, without its last, as spectral analysis needs. As in
   * TensorFlow, a window of odd length is symmetric either way.
   */
  periodic?: boolean;
}

function raisedCosine(
  label: string,
  mean: number,
  given: number,
  rest: readonly unknown[],
): Tensor {
  const options = settings<WindowOptions>(label, rest, ["periodic", "dtype"]);
  const length = toLength(label, "the length", given);
  const period =
    flag(label, "periodic", options.periodic ?? true) && length % 2 === 0 ? length : length - 1;
  return tabulate(label, [length], options, (i) =>
    length === 1 ? 1 : mean - (1 - mean) * Math.cos((2 * Math.PI * i) / period),
  );
}

/** The Hann window, 0.5 - 0.5 cos. */
export const hannWindow = (length: number, ...rest: [options?: WindowOptions]): Tensor =>
  raisedCosine("signal.hannWindow", 0.5, length, rest);

/** The Hamming window, 0.54 - 0.46 cos. */
export const hammingWindow = (length: number, ...rest: [options?: WindowOptions]): Tensor =>
  raisedCosine("signal.hammingWindow", 0.54, length, rest);

interface MelOptions extends FloatOptions {
  /** How many bands the result has, 20 by default. */
  numMelBins?: number;
  /** `fftLength / 2 + 1`; 129 by default. */
  numSpectrogramBins?: number;
  /** In hertz, 8000 by default. */
  sampleRate?: number;
  /** Where the lowest band starts, 125 by default. */
  lowerEdgeHertz?: number;
  /** Where the highest band ends, 3800 by default. */
  upperEdgeHertz?: number;
}

/** The scale of HTK. */
const melOf = (hertz: number) => 1127 * Math.log1p(hertz / 700);

/**
 * The matrix `[numSpectrogramBins, numMelBins]` that a spectrogram is multiplied by to give a mel
 * spectrogram. Each band is a triangle with a peak of 1, as in TensorFlow.
 */
export function melWeights(...rest: [options?: MelOptions]): Tensor {
  const label = "signal.melWeights";
  const options = settings<MelOptions>(label, rest, [
    "numMelBins",
    "numSpectrogramBins",
    "sampleRate",
    "lowerEdgeHertz",
    "upperEdgeHertz",
    "dtype",
  ]);
  const bands = toLength(label, "numMelBins", options.numMelBins ?? 20);
  const bins = toLength(label, "numSpectrogramBins", options.numSpectrogramBins ?? 129, 2);
  const { sampleRate = 8000, lowerEdgeHertz: lower = 125, upperEdgeHertz: upper = 3800 } = options;
  const given = [lower, upper, sampleRate];
  if (!(given.every(Number.isFinite) && lower >= 0 && lower < upper && upper <= sampleRate / 2)) {
    throw invalid(
      `${label}: needs 0 <= lowerEdgeHertz < upperEdgeHertz <= sampleRate / 2, got ` +
        given.map((value) => describe(value)).join(", "),
    );
  }
  const spacing = (melOf(upper) - melOf(lower)) / (bands + 1);
  return tabulate(label, [bins, bands], options, (i) => {
    const hertz = (Math.floor(i / bands) * sampleRate) / 2 / (bins - 1);
    const peak = (i % bands) + 1;
    return Math.max(0, 1 - Math.abs((melOf(hertz) - melOf(lower)) / spacing - peak));
  });
}

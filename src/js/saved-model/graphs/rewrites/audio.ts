// The features of TensorFlow's speech models. Its windows, mel bands and cosines are not those of `signal`.
import { range, signal, type Tensor, where } from "../../../index.js";
import { invalid } from "../../../internal.js";
import type { Rewrite, Rewrites } from "../imported-node.js";
import { addAssert } from "./indexed.js";

const indices = (count: number | Tensor) => range(count).cast("float64");

/** From `[samples, channels]` to `[channels, frames, bins]`. */
const spectrogram: Rewrite = (node, sound) => {
  const [length, step] = [node.int("window_size", 0), node.int("stride", 0)];
  if (length < 2 || step < 1) {
    throw invalid(`window_size must be 2 or more and stride 1 or more, got ${length} and ${step}`);
  }
  const hann = indices(length)
    .mul(Math.PI / length)
    .sin()
    .square()
    .cast("float32");
  const frames = signal.frame(sound.ensureShape([null, null]).transpose(), length, step);
  const magnitudes = signal.rfft(frames.mul(hann), 2 ** Math.ceil(Math.log2(length))).abs();
  return node.attr("magnitude_squared").b ? magnitudes.square() : magnitudes;
};

/** The mel scale is this logarithm times a constant, which cancels out. */
const MEL_BREAK = 700;

/** The weight of each bin in each of `bands` triangles, which are evenly spaced in mels. */
function melWeights(bins: Tensor, binWidth: Tensor, bands: number, limits: number[]): Tensor {
  const [low, high] = limits.map((hertz) => Math.log1p(hertz / MEL_BREAK));
  const mels = bins.mul(binWidth).div(MEL_BREAK).log1p();
  const places = mels.sub(low).mul((bands + 1) / (high - low));
  return places.expandDims(1).sub(indices(bands).add(1)).abs().neg().add(1).maximum(0);
}

/** What stands for an empty band, so that it has a logarithm. */
const LEAST_ENERGY = 1e-12;

/** From squared magnitudes, `[channels, frames, bins]`, to `[channels, frames, coefficients]`. */
const mfcc: Rewrite = (node, input, rate) => {
  const lower = node.float("lower_frequency_limit", 20);
  const upper = node.float("upper_frequency_limit", 4000);
  const bands = node.count("filterbank_channel_count", 40);
  const count = node.count("dct_coefficient_count", 13);
  if (!(lower >= 0 && upper > lower)) {
    throw invalid(`the frequency limits must rise from 0 or more, got ${lower} and ${upper}`);
  }
  if (count < 1 || count > bands) {
    throw invalid(`dct_coefficient_count must be from 1 to the ${bands} channels, got ${count}`);
  }
  const power = input.ensureShape([null, null, null]).cast("float64");
  const length = power.dim(2);
  addAssert(
    rate.ensureShape([]).greater(0).logicalAnd(length.greater(1)),
    "Mfcc needs a positive sample rate, and a spectrogram of two bins or more",
  );
  const bins = indices(length);
  const binWidth = rate.cast("float64").div(length.sub(1).mul(2).cast("float64"));
  // The bin that is nearest to the lower limit is left out, so the constant term always is.
  const binAt = (hertz: number) => binWidth.reciprocal().mul(hertz);
  const isUsed = bins.greater(binAt(lower).add(0.5)).logicalAnd(bins.lessEqual(binAt(upper)));
  const energies = where(isUsed, power, 0)
    .sqrt()
    .matmul(melWeights(bins, binWidth, bands, [lower, upper]));
  const angles = indices(bands)
    .add(0.5)
    .expandDims(1)
    .mul(indices(count))
    .mul(Math.PI / bands);
  const cepstrum = energies
    .maximum(LEAST_ENERGY)
    .log()
    .matmul(angles.cos().mul(Math.sqrt(2 / bands)));
  // TensorFlow gives zeros if the upper limit lies past the last bin.
  return where(binAt(upper).less(length.cast("float64")), cepstrum, 0).cast("float32");
};

export const audio: Rewrites = { AudioSpectrogram: spectrogram, Mfcc: mfcc };

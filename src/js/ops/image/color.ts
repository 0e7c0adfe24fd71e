// Colour. Each op takes pixels of any shape, whose channels are the last axis.
import { describe, invalid } from "../../base/errors.js";
import { type TensorLike, toTensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";
import { floats } from "../arguments.js";
import { concat } from "../joining.js";
import { where } from "../logic.js";

/** Applies `f` to floats. Bytes stand for 0 to 1, and come back as bytes, as in TensorFlow. */
function inFloats(label: string, given: TensorLike, f: (x: Tensor) => Tensor): Tensor {
  const x = toTensor(given, label);
  if (x.dtype !== "uint8") return f(floats([x], label, " to one of those, or to uint8")[0]);
  return f(x.cast("float32").mul(1 / 255))
    .mul(255.5)
    .cast("uint8");
}

/** The three channels, each with a last axis of one. */
function channelsOf(label: string, x: Tensor): Tensor[] {
  if (x.dims && x.dims.at(-1) !== 3 && x.dims.at(-1) !== -1) {
    throw invalid(`${label}: the last axis must have 3 channels, got ${describe(x)}`);
  }
  return x.split([1, 1, 1], -1);
}

/** The hue of each pixel, its largest channel, and how far its least is below that. */
function analyze(label: string, rgb: Tensor) {
  const [r, g, b] = channelsOf(label, rgb);
  const value = r.maximum(g).maximum(b);
  const chroma = value.sub(r.minimum(g).minimum(b));
  // The divisors are never zero, which would make the gradient of grey NaN.
  const colorful = chroma.greater(0);
  const sixths = (difference: Tensor, start: number) =>
    difference.div(where(colorful, chroma, 1)).add(start);
  const hue = where(
    r.equal(value),
    sixths(g.sub(b), 0),
    where(g.equal(value), sixths(b.sub(r), 2), sixths(r.sub(g), 4)),
  ).div(6);
  const lit = value.greater(0);
  return {
    hue: where(colorful, where(hue.less(0), hue.add(1), hue), 0),
    saturation: where(lit, chroma.div(where(lit, value, 1)), 0),
    value,
    chroma,
  };
}

/** How far each channel of the pure colour of a hue is below 1. */
const lackOf = (hue: Tensor) =>
  hue.mul(6).sub([3, 2, 4]).abs().mul([-1, 1, 1]).add([2, -1, -1]).clip(0, 1);

const toRgb = (hue: Tensor, saturation: Tensor, value: Tensor) =>
  lackOf(hue).mul(saturation).neg().add(1).mul(value);

/** Hue, saturation and value, from red, green and blue. All are from 0 to 1. */
export const rgbToHsv = (images: TensorLike): Tensor =>
  inFloats("image.rgbToHsv", images, (x) => {
    const { hue, saturation, value } = analyze("image.rgbToHsv", x);
    return concat([hue, saturation, value], -1);
  });

/** The inverse of `rgbToHsv`. */
export const hsvToRgb = (images: TensorLike): Tensor =>
  inFloats("image.hsvToRgb", images, (x) => {
    const [hue, saturation, value] = channelsOf("image.hsvToRgb", x);
    return toRgb(hue, saturation, value);
  });

/** The luma of each pixel, as one channel. */
export const rgbToGrayscale = (images: TensorLike): Tensor =>
  inFloats("image.rgbToGrayscale", images, (x) => {
    const [r, g, b] = channelsOf("image.rgbToGrayscale", x);
    return r.mul(0.2989).add(g.mul(0.587)).add(b.mul(0.114));
  });

/** Adds `delta` to every channel. Floats are not clipped. */
export const adjustBrightness = (images: TensorLike, delta: TensorLike): Tensor =>
  inFloats("image.adjustBrightness", images, (x) => x.add(delta));

/**
 * Multiplies by `factor` how far each pixel is from the mean of its channel in its image. The last
 * three axes are [height, width, channels].
 */
export const adjustContrast = (images: TensorLike, factor: TensorLike): Tensor =>
  inFloats("image.adjustContrast", images, (x) => {
    const mean = x.mean([-3, -2], { keepDims: true });
    return x.sub(mean).mul(factor).add(mean);
  });

/** Turns the hue of RGB pixels by `delta`, where 1 is a whole turn. */
export const adjustHue = (images: TensorLike, delta: TensorLike): Tensor =>
  inFloats("image.adjustHue", images, (x) => {
    const { hue, value, chroma } = analyze("image.adjustHue", x);
    return value.sub(lackOf(hue.add(delta).mod(1)).mul(chroma));
  });

/** Multiplies the saturation of RGB pixels by `factor`, as far as 1. */
export const adjustSaturation = (images: TensorLike, factor: TensorLike): Tensor =>
  inFloats("image.adjustSaturation", images, (x) => {
    const { hue, saturation, value } = analyze("image.adjustSaturation", x);
    return toRgb(hue, saturation.mul(factor).clip(0, 1), value);
  });

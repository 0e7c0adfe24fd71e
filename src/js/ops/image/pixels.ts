// Pixels, between tensors and what browsers and image libraries hold them in.
import { checkOptions, describe, invalid, precondition } from "../../base/errors.js";
import { isFloat } from "../../base/spec.js";
import { type TensorLike, tensor, toTensor } from "../../dispatch/convert.js";
import type { Tensor } from "../../values/tensor.js";

/** Rows of pixels from the top, with a byte for each channel. An `ImageData` is one. */
export interface Pixels<Data = Uint8Array | Uint8ClampedArray> {
  readonly data: Data;
  readonly width: number;
  readonly height: number;
}

// These go by the globals that a program has, so that one without the DOM's types still compiles.
type Instance<Name extends string> = Name extends unknown
  ? typeof globalThis extends Record<Name, { prototype: infer T }>
    ? T
    : never
  : never;
type Canvas = Instance<"HTMLCanvasElement" | "OffscreenCanvas">;
type Drawable =
  Canvas | Instance<"HTMLImageElement" | "HTMLVideoElement" | "ImageBitmap" | "VideoFrame">;
type Rgba = [Instance<"ImageData">] extends [never]
  ? Pixels<Uint8ClampedArray>
  : Instance<"ImageData">;

const CHANNELS = [1, 3, 4];

/** Gray is the luma of ITU-R BT.601, as in `rgbToGrayscale`. What is missing of alpha is opaque. */
function convert(given: ArrayLike<number>, from: number, to: number, scale = 1) {
  const count = given.length / from;
  const bytes = new Uint8ClampedArray(count * to);
  const step = from === 1 ? 0 : 1;
  for (let i = 0, at = 0, out = 0; i < count; i++, at += from) {
    const r = given[at] * scale;
    const g = given[at + step] * scale;
    const b = given[at + 2 * step] * scale;
    bytes[out++] = to === 1 ? 0.299 * r + 0.587 * g + 0.114 * b : r;
    if (to === 1) continue;
    bytes[out++] = g;
    bytes[out++] = b;
    if (to === 4) bytes[out++] = from === 4 ? given[at + 3] * scale : 255;
  }
  return bytes;
}

/** The pixels that `source` has now, at its own size, whatever size it is shown at. */
function draw(source: Drawable): Pixels {
  const sizes = Object(source) as Record<string, number | undefined>;
  const width = sizes.videoWidth ?? sizes.naturalWidth ?? sizes.displayWidth ?? sizes.width;
  const height = sizes.videoHeight ?? sizes.naturalHeight ?? sizes.displayHeight ?? sizes.height;
  if (width === undefined || height === undefined || typeof OffscreenCanvas === "undefined") {
    throw invalid(
      `fromPixels: expected {data, width, height}, or in a browser a canvas, an image or a video, got ${describe(source)}`,
    );
  }
  const { complete = true, readyState = 2 } = sizes;
  if (!width || !height || !complete || readyState < 2) {
    throw precondition(
      "fromPixels: it has no pixels now; wait until it has loaded, and do not close it",
    );
  }
  const context = new OffscreenCanvas(width, height).getContext("2d", {
    willReadFrequently: true,
  })!;
  try {
    context.drawImage(source, 0, 0, width, height);
    return context.getImageData(0, 0, width, height);
  } catch (error) {
    const { name, message } = error as Error;
    const cure =
      name === "SecurityError" ? ' Load it with CORS, by crossOrigin = "anonymous".' : "";
    throw (cure ? precondition : invalid)(`fromPixels: ${message}${cure}`);
  }
}

/**
 * A picture as uint8 [height, width, channels]. There are 3 channels by default; 1 is gray, and 4 has
 * alpha too. A plain `{data, width, height}` may have 1, 3 or 4 bytes for each pixel.
 */
export function fromPixels(source: Pixels | Drawable, options?: { channels?: 1 | 3 | 4 }): Tensor {
  checkOptions("fromPixels", options, ["channels"]);
  const { channels = 3 } = options ?? {};
  if (!CHANNELS.includes(channels)) {
    throw invalid(`fromPixels: channels must be 1, 3 or 4, got ${describe(channels)}`);
  }
  const { data, width, height } = (source as Pixels)?.data
    ? (source as Pixels)
    : draw(source as Drawable);
  const given = data.length === 0 && width * height === 0 ? 1 : data.length / (width * height);
  const isBytes = /^Uint8/.test(data[Symbol.toStringTag]);
  if (!isBytes || !CHANNELS.includes(given)) {
    throw invalid(
      `fromPixels: the data of ${width} by ${height} pixels must be 1, 3 or 4 bytes for each, got ${isBytes ? `${data.length} bytes` : describe(data)}`,
    );
  }
  const bytes = new Uint8Array(convert(data, given, channels).buffer);
  return tensor(bytes, { shape: [height, width, channels], copy: false });
}

/**
 * The `ImageData` of [height, width], or of [height, width, channels] with 1, 3 or 4 of those; in
 * Node, its `{data, width, height}`. Floats run from 0 to 1 and integers from 0 to 255, and are clamped
 * to that, but a float below -0.5 or above 1.5 is an error. A `canvas` is given the picture's size, and shows it.
 */
export function toPixels(picture: TensorLike, options?: { canvas?: Canvas }): Rgba {
  checkOptions("toPixels", options, ["canvas"]);
  const x = toTensor(picture, "toPixels").concrete("toPixels");
  const [height, width, channels = 1, extra] = x.dims;
  const hasLevels = /int|float|bool/.test(x.dtype);
  if (
    !hasLevels ||
    !(height > 0 && width > 0) ||
    extra !== undefined ||
    !CHANNELS.includes(channels)
  ) {
    throw invalid(`toPixels: expected [height,width] or [height,width,1|3|4], got ${describe(x)}`);
  }
  const levels = (x.dtype === "int64" ? x.cast("float32").concrete("toPixels") : x).elements;
  // A model or a bicubic resize overshoots a little. Further out, the picture has another range.
  const stray = isFloat(x) && (levels as Float32Array).find((level) => Math.abs(level - 0.5) > 1);
  if (stray) {
    throw invalid(
      `toPixels: floats must run from 0 to 1, got ${stray}; use div(255) for 0 to 255, or clip(0, 1)`,
    );
  }
  const data = convert(
    levels as Uint8Array,
    channels,
    4,
    isFloat(x) || x.dtype === "bool" ? 255 : 1,
  );
  const pixels = (
    globalThis.ImageData ? new ImageData(data, width) : { data, width, height }
  ) as ImageData;
  const { canvas } = options ?? {};
  if (canvas === undefined) return pixels;
  const context = (canvas as OffscreenCanvas)?.getContext?.("2d");
  if (!context) throw invalid(`toPixels: canvas must have a 2d context, got ${describe(canvas)}`);
  Object.assign(canvas, { width, height });
  context.putImageData(pixels, 0, 0);
  return pixels;
}

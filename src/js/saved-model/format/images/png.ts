// PNG, by fast-png, with the conversions between colour types that TensorFlow asks of libpng.
import type { DecodedPng } from "fast-png";
import { Unzlib } from "fflate";
import { DefunError } from "../../../index.js";
import { fastPng } from "../codecs.js";
import { decoding, Malformed } from "../limits.js";
import { viewOf } from "../protobuf.js";
import { checkPixels, type Picture } from "./picture.js";

const SIGNATURE_BYTES = 8;
const CHANNELS_OF_COLOR_TYPE = [1, 0, 3, 1, 2, 0, 4];
/** The chunks that bear on the pixels. Some of the others are compressed, and so could be bombs. */
const NEEDED = new Set(["IHDR", "PLTE", "tRNS", "IDAT", "IEND"]);

function* chunksOf(bytes: Uint8Array) {
  for (let at = SIGNATURE_BYTES, type = ""; type !== "IEND"; ) {
    const end = at + 12 + (at + 4 <= bytes.length ? viewOf(bytes).getUint32(at) : 0);
    if (end > bytes.length) throw new Malformed("the PNG is truncated");
    type = String.fromCharCode(...bytes.subarray(at + 4, at + 8));
    yield { type, whole: bytes.subarray(at, end), data: bytes.subarray(at + 8, end - 4) };
    at = end;
  }
}

/** Counts what compressed data inflates to, and fails as soon as that is more than `most` bytes. */
function inflationMeter(most: number) {
  // Deflate shrinks data by at most 1,032 times, so a piece gives at most 4 MB.
  const PIECE = 4096;
  const meter = {
    bytes: 0,
    add(data: Uint8Array) {
      for (let at = 0; at < data.length; at += PIECE) {
        inflator.push(data.subarray(at, at + PIECE));
        if (meter.bytes > most) throw new Malformed("the PNG has more data than pixels");
      }
    },
  };
  const inflator = new Unzlib((piece) => {
    meter.bytes += piece.length;
  });
  return meter;
}

/** Checks the sizes that the library does not, and gives it only the chunks that are needed. */
function read(bytes: Uint8Array): DecodedPng & { gamma: number } {
  const [header] = chunksOf(bytes);
  if (header.type !== "IHDR" || header.data.length !== 13)
    throw new Malformed("the PNG has no header");
  const [width, height] = [0, 4].map((at) => viewOf(header.data).getUint32(at));
  checkPixels(height, width);
  const [depth, colorType, , , isInterlaced] = header.data.subarray(8);
  if (isInterlaced && depth < 8) {
    throw new DefunError("Unimplemented", "an interlaced PNG must have 8 or 16 bits a sample");
  }
  const least = height * (1 + Math.ceil((width * depth * CHANNELS_OF_COLOR_TYPE[colorType]) / 8));
  if (!(least > height && depth <= 16)) throw new Malformed("the PNG's header is corrupt");

  // Interlacing adds a byte to each row of each of its passes.
  const meter = inflationMeter(least + 2 * height + 65536);
  const kept = new Uint8Array(bytes.length);
  kept.set(bytes.subarray(0, SIGNATURE_BYTES));
  let [end, gamma, isSrgb] = [SIGNATURE_BYTES, 1, false];
  for (const { type, whole, data } of chunksOf(bytes)) {
    if (type === "IHDR" && end > SIGNATURE_BYTES) throw new Malformed("the PNG has two headers");
    if (type === "IDAT") meter.add(data);
    if (type === "gAMA" && data.length === 4) gamma = viewOf(data).getUint32(0) / 1e5 || 1;
    isSrgb ||= type === "sRGB";
    if (NEEDED.has(type)) kept.set(whole, (end += whole.length) - whole.length);
  }
  if (meter.bytes < least) throw new Malformed("the PNG has too little data");
  return {
    ...fastPng.module.decode(kept.subarray(0, end), { checkCrc: true }),
    gamma: isSrgb ? 0.45455 : gamma,
  };
}

/** Gives a function that writes a pixel's red, green, blue and alpha. Each is from 0 to `white`. */
function pixelReader(png: DecodedPng, white: number, opaque: number) {
  const { data, depth, channels, width, palette, transparency } = png;
  const rowBytes = Math.ceil((width * depth) / 8);
  const sample = (pixel: number, channel: number) => {
    if (depth >= 8) return data[pixel * channels + channel];
    const bit = (pixel % width) * depth;
    const byte = data[Math.floor(pixel / width) * rowBytes + (bit >> 3)];
    return (byte >> (8 - depth - (bit & 7))) & (2 ** depth - 1);
  };
  const scale = white / (2 ** depth - 1);
  return (pixel: number, rgba: number[]) => {
    if (palette && channels === 1) {
      const color = palette[sample(pixel, 0)];
      for (let i = 0; i < 3; i++) rgba[i] = color?.[i] ?? 0;
      rgba[3] = color?.[3] ?? opaque;
      return;
    }
    let isKey = transparency !== undefined;
    for (let i = 0; i < 3; i++) {
      const channel = channels < 3 ? 0 : i;
      const value = sample(pixel, channel);
      isKey &&= value === transparency![channel];
      rgba[i] = value * scale;
    }
    if (channels % 2 === 0) rgba[3] = sample(pixel, channels - 1);
    else rgba[3] = isKey ? 0 : transparency ? white : opaque;
  };
}

/** libpng's weights, in 32,768ths. It applies them to linear light if the file states its gamma. */
function grayMaker(gamma: number, white: number) {
  const weigh = (r: number, g: number, b: number) => (9797 * r + 19234 * g + 3737 * b) / 32768;
  const curve = (x: number, power: number) => Math.round(white * (x / white) ** power);
  return ([r, g, b]: number[]) => {
    if (r === g && g === b) return r;
    if (Math.abs(gamma - 1) < 0.05) return Math.floor(weigh(r, g, b) + (white > 255 ? 0.5 : 0));
    const linear = weigh(curve(r, 1 / gamma), curve(g, 1 / gamma), curve(b, 1 / gamma));
    return curve(Math.round(linear), gamma);
  };
}

/** `wanted` is 1, 3 or 4 channels, or 0 for as many as the file has. */
export function decodePng(bytes: Uint8Array, wanted: number, bits: 8 | 16): Picture {
  const png = decoding(() => read(bytes));
  const { height, width, depth } = png;
  const palette = png.channels === 1 ? png.palette : undefined;
  const channels = wanted || (palette?.[0]?.length ?? png.channels);
  const sizes = { height, width, channels };
  if (!palette && channels === png.channels && depth === bits) {
    return { ...sizes, samples: png.data as Uint8Array };
  }
  const white = depth === 16 ? 65535 : 255;
  // Where TensorFlow adds an alpha channel, it does not scale it from the file's depth.
  const readPixel = pixelReader(png, white, 2 ** depth - 1);
  const grayOf = grayMaker(png.gamma, white);
  const scale = bits === 16 ? 65535 / white : 256 / (white + 1);
  const samples = new (bits === 16 ? Uint16Array : Uint8Array)(height * width * channels);
  const rgba = [0, 0, 0, 0];
  for (let pixel = 0, at = 0; at < samples.length; pixel++) {
    readPixel(pixel, rgba);
    if (channels < 3) [rgba[0], rgba[1]] = [grayOf(rgba), rgba[3]];
    for (let i = 0; i < channels; i++) samples[at++] = rgba[i] * scale;
  }
  return { ...sizes, samples };
}

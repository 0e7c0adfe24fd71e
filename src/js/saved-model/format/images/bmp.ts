// BMP as TensorFlow reads it: rows of bytes, with no compression and no palette. A library would
// apply those, and so give other pixels.
import { Malformed } from "../limits.js";
import { viewOf } from "../protobuf.js";
import { checkPixels, type Picture } from "./picture.js";

/** `wanted` is 1, 3 or 4 channels, or 0 for as many as the file has. */
export function decodeBmp(bytes: Uint8Array, wanted: number): Picture {
  if (bytes.length < 32) throw new Malformed("the BMP is truncated");
  const [start, width, rows] = [10, 18, 22].map((at) => viewOf(bytes).getInt32(at, true));
  const own = viewOf(bytes).getUint16(28, true) / 8;
  if (![1, 3, 4].includes(own)) throw new Malformed("a BMP must have 8, 24 or 32 bits a pixel");
  const height = Math.abs(rows);
  checkPixels(height, width);
  const pitch = 4 * Math.ceil((width * own) / 4);
  if (start < 0 || start + height * pitch > bytes.length)
    throw new Malformed("the BMP is truncated");

  const channels = wanted || own;
  const samples = new Uint8Array(height * width * channels).fill(255);
  for (let y = 0, to = 0; y < height; y++) {
    // The rows go up, unless their number is negative. The colours are blue, green and red.
    const row = start + pitch * (rows < 0 ? y : height - 1 - y);
    for (let from = row; from < row + width * own; from += own, to += channels) {
      for (let c = 0; c < Math.min(channels, Math.max(own, 3)); c++) {
        samples[to + c] = bytes[from + (own === 1 ? 0 : c === 3 ? 3 : 2 - c)];
      }
    }
  }
  return { height, width, channels, samples };
}

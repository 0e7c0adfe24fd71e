// GIF, by gifuct-js. As in TensorFlow, each frame is drawn over those before it.
import { decompressFrame, parseGIF } from "gifuct-js";
import { decoding, Malformed } from "../limits.js";
import { checkPixels, type Picture } from "./picture.js";

/** With `firstOnly`, the other frames are not decoded. */
export const decodeGif = (bytes: Uint8Array, firstOnly: boolean): Picture =>
  decoding(() => {
    const gif = parseGIF(new Uint8Array(bytes).buffer);
    const all = gif.frames.filter((frame) => "image" in frame);
    const frames = firstOnly ? all.slice(0, 1) : all;
    // TensorFlow goes by the largest frame, and not by the size that the file states.
    const [height, width] = (["height", "width"] as const).map((side) =>
      all.reduce((most, { image }) => Math.max(most, image.descriptor[side]), 0),
    );
    checkPixels(height, width, frames.length);

    const size = height * width * 3;
    const samples = new Uint8Array(frames.length * size);
    for (const [i, frame] of frames.entries()) {
      if (!(frame.image.data.minCodeSize <= 8)) throw new Malformed("the GIF is corrupt");
      if (i > 0) samples.copyWithin(i * size, (i - 1) * size, i * size);
      const { dims, pixels, colorTable, transparentIndex } = decompressFrame(frame, gif.gct, false);
      for (let y = 0; y < dims.height && dims.top + y < height; y++) {
        for (let x = 0; x < dims.width && dims.left + x < width; x++) {
          const index = pixels[y * dims.width + x];
          if (index === transparentIndex) continue;
          const color = colorTable?.[index];
          if (!color) throw new Malformed("the GIF uses a colour that it does not have");
          const at = i * size + 3 * ((dims.top + y) * width + dims.left + x);
          for (let c = 0; c < 3; c++) samples[at + c] = color[c];
        }
      }
    }
    return { frames: frames.length, height, width, channels: 3, samples };
  });

// What the image codecs share.
import { checkLimit, LIMITS, Malformed } from "../limits.js";

/** Decoded pixels. Their shape is [height, width, channels]. */
export interface Picture {
  height: number;
  width: number;
  channels: number;
  samples: Uint8Array | Uint16Array;
}

/** Call this with the sizes that a header declares, before anything is allocated for them. */
export function checkPixels(height: number, width: number): void {
  if (!(height > 0 && width > 0)) throw new Malformed("the image has no pixels");
  checkLimit("the image", height * width, LIMITS.pixels, "pixels");
}

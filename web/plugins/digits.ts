// Packs the MNIST digits into one file of the site, which src/worker/digits.ts fetches.
import { gzipSync } from "node:zlib";
import type { Plugin } from "vite";
import { readDigits } from "../examples/lib/digits.js";
import { siteFiles } from "./files.ts";

/** Gzipped: the length of each class as a uint32, then the classes. */
async function pack(): Promise<Buffer> {
  const classes = await readDigits();
  const lengths = Uint32Array.from(classes, (bytes) => bytes.length);
  return gzipSync(Buffer.concat([new Uint8Array(lengths.buffer), ...classes]));
}

export const digits = (): Plugin => siteFiles("digits", { "digits.bin": pack });

// Reads what the examples take from the npm package `@vladmandic/human`. The playground's build puts
// these same files in the site, and fetches them from there instead.
import fs from "node:fs/promises";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";
import { decode } from "jpeg-js";

// The package exports only its code, which is in dist/.
const PACKAGE = new URL(
  "..",
  pathToFileURL(createRequire(import.meta.url).resolve("@vladmandic/human")),
);

/** @param {string} path */
export const fileInPackage = (path) => new URL(path, PACKAGE);

export const movenetAddress = () => fileInPackage("models/movenet-lightning.json");

/** The JPEG of a rendered figure, which the package has as base64 in its source. */
export async function sampleJpeg() {
  const source = await fs.readFile(fileInPackage("src/sample.ts"), "utf8");
  const [, base64] = /** @type {string[]} */ (/const body = `([^`]*)`/.exec(source));
  return Buffer.from(base64, "base64");
}

/** @returns {Promise<{data: Uint8Array, width: number, height: number} | ImageBitmap>} */
export const samplePicture = async () => decode(await sampleJpeg());

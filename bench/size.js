// What a page downloads for the `defun` entry.
import fs from "node:fs";
import { gzipSync } from "node:zlib";

const PARTS = { JavaScript: ["index.js", "core.js"], WebAssembly: ["generated/wasm.js"] };

const gzipped = (files) =>
  files
    .map((file) => gzipSync(fs.readFileSync(new URL(`../dist/${file}`, import.meta.url))).length)
    .reduce((sum, length) => sum + length);

export function measureSize() {
  const parts = Object.entries({ ...PARTS, Total: Object.values(PARTS).flat() });
  const size = {
    title: "The `defun` entry",
    columns: ["Part", "KB, gzipped"],
    rows: parts.map(([part, files]) => [part, gzipped(files) / 1000]),
  };
  return { setting: "the release build, with gzip's default level", tables: { size } };
}

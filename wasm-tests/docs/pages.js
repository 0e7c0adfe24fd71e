// Reads the code out of the README and the manual, for the tests that run it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { ROOT } from "../support/scratch.js";

export const readPage = (page) => fs.readFileSync(path.join(ROOT, page), "utf8");

/** Each fenced block, as `{info, code, line}`. `info` is the text after its opening fence. */
export const blocksIn = (text) =>
  Array.from(text.matchAll(/^```(.*)\n([\s\S]*?)^```/gm), ({ 1: info, 2: code, index }) => ({
    info,
    code,
    line: text.slice(0, index).split("\n").length,
  }));

/**
 * Checks that `printed` is just the lines that `code` claims, each in a comment `// => line`. In a
 * claim, `<time>` stands for a measured number. Nothing else may differ.
 */
export function assertPrinted(code, printed) {
  const claims = Array.from(code.matchAll(/\/\/ => ?(.*)/g), (match) => match[1]);
  const lines = printed
    .split("\n")
    .map((line, i) => (claims[i] && fits(line, claims[i]) ? claims[i] : line));
  assert.deepEqual(lines, [...claims, ""]);
}

function fits(line, claim) {
  const parts = claim.split("<time>").map((part) => part.replace(/[$()*+.?[-^{|}]/g, "\\$&"));
  return new RegExp(`^${parts.join("\\d+(\\.\\d+)?")}$`).test(line);
}

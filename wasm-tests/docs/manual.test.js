// The README and the manual: each snippet runs, and each link leads somewhere.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import { promisify } from "node:util";
import { ROOT, scratch } from "../support/scratch.js";

const pages = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs")).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

/** Runs a snippet in a directory of its own. The text after each `// =>` must be in what it prints. */
async function runSnippet(code) {
  const cwd = scratch({ "snippet.mjs": code, "node_modules/.keep": "" });
  fs.symlinkSync(ROOT, path.join(cwd, "node_modules/defun"));
  const { stdout } = await promisify(execFile)(process.execPath, ["snippet.mjs"], { cwd });
  let rest = stdout;
  for (const [, claim] of code.matchAll(/\/\/ => (.*)/g)) {
    assert.ok(rest.includes(claim), `expected "${claim}" in:\n${rest}`);
    rest = rest.slice(rest.indexOf(claim) + claim.length);
  }
}

for (const page of pages) {
  const text = fs.readFileSync(path.join(ROOT, page), "utf8");
  describe(page, () => {
    for (const { 1: code, index } of text.matchAll(/^```js\n(.*?)^```/gms)) {
      it(`runs the snippet at line ${text.slice(0, index).split("\n").length}`, () =>
        runSnippet(code));
    }

    it("links to files that exist", () => {
      const prose = text.replace(/^```.*?^```/gms, "").replace(/`[^`]*`/g, "");
      const targets = [...prose.matchAll(/\]\((?!https?:)([^)#]+)[^)]*\)/g)].map(
        (match) => match[1],
      );
      assert.deepEqual(
        targets.filter((target) => !fs.existsSync(path.join(ROOT, path.dirname(page), target))),
        [],
      );
    });
  });
}

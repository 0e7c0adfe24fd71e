// The README and the manual: each snippet prints what it says, and each link leads somewhere.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import { promisify } from "node:util";
import { ROOT, scratch } from "../support/scratch.js";
import { assertPrinted, blocksIn, readPage } from "./pages.js";

const pages = [
  "README.md",
  ...fs.readdirSync(path.join(ROOT, "docs")).map((name) => `docs/${name}`),
].filter((name) => name.endsWith(".md"));

const withoutBlocks = (text) => text.replace(/^```.*?^```/gms, "");

/** As GitHub makes them from the headings. */
const anchorsIn = (text) =>
  Array.from(withoutBlocks(text).matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const SAMPLE_MODEL = "digits-0-to-4.keras";

/** Runs a snippet in a directory of its own. Its warnings count as printed, where they come. */
async function runSnippet(code) {
  const cwd = scratch({ "main.mjs": code, "node_modules/.keep": "" });
  fs.symlinkSync(ROOT, path.join(cwd, "node_modules/defun"));
  if (code.includes(SAMPLE_MODEL)) {
    fs.symlinkSync(path.join(ROOT, "web/examples/lib", SAMPLE_MODEL), path.join(cwd, SAMPLE_MODEL));
  }
  const hook = code.includes('"use autograph"') ? ["--import", "defun/autograph/register"] : [];
  const command = ["-c", 'NO_COLOR=1 exec "$@" main.mjs 2>&1', "sh", process.execPath, ...hook];
  const { stdout } = await promisify(execFile)("sh", command, { cwd }).catch((error) =>
    assert.fail(`the snippet failed:\n${error.stdout}`),
  );
  assertPrinted(code, stdout);
}

it("a claim holds only for the whole of a line, and each line needs one", () => {
  assertPrinted("f(); // => took <time> ms [1]\n// => 2", "took 0.25 ms [1]\n2\n");
  for (const printed of ["10\n", " 1\n", "1\n1\n", "0\n1\n", ""]) {
    assert.throws(() => assertPrinted("f(); // => 1", printed), printed);
  }
  assert.throws(() => assertPrinted("f(); // => <time> ms", "NaN ms\n"));
});

for (const page of pages) {
  const text = readPage(page);
  describe(page, () => {
    for (const { info, code, line } of blocksIn(text)) {
      if (info === "js") it(`runs the snippet at line ${line}`, () => runSnippet(code));
    }

    it("links to files and headings that exist", () => {
      const prose = withoutBlocks(text).replace(/`[^`]*`/g, "");
      const links = [...prose.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)];
      const broken = links.filter(([, file, anchor]) => {
        const target = file ? path.join(path.dirname(page), file) : page;
        if (!fs.existsSync(path.join(ROOT, target))) return true;
        return anchor !== undefined && !anchorsIn(readPage(target)).includes(anchor);
      });
      assert.deepEqual(
        broken.map(([link]) => link),
        [],
      );
    });
  });
}

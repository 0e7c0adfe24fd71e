// The lines that the README and the manual give for installing, run as they stand. Each builds.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { assertPrinted, blocksIn, readPage } from "../docs/pages.js";
import { ROOT, run, scratch, writeFiles } from "../support/scratch.js";
import { ENV } from "./installed.js";

/** Makes `repository` a clone of the sources as they are now, committed or not. */
function clone(repository) {
  const sources = run(ROOT, [
    "git",
    "ls-files",
    "-z",
    "--cached",
    "--others",
    "--exclude-standard",
  ]);
  for (const file of sources.split("\0")) {
    const from = path.join(ROOT, file);
    if (file && fs.existsSync(from)) fs.cpSync(from, path.join(repository, file));
  }
  const git = (...args) =>
    run(repository, ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", ...args]);
  git("init");
  git("add", ".");
  git("commit", "--no-gpg-sign", "--message", "Sources");
}

const [readme, manual] = ["README.md", "docs/getting-started.md"].map((page) =>
  blocksIn(readPage(page)),
);
const installsIn = (blocks) =>
  blocks
    .filter(({ info, code }) => info === "sh" && code.includes("npm install"))
    .map(({ code }) => code);
const example = readme.find(({ info }) => info === "js").code;

const parent = scratch();
clone(path.join(parent, "defun"));

it("the README's first commands install the package", () => {
  assert.deepEqual(installsIn(readme), [readme[0].code]);
});

for (const lines of new Set([...installsIn(readme), ...installsIn(manual)])) {
  it(`the README's example runs after ${lines.match(/npm install.*/)[0]}`, () => {
    const project = fs.mkdtempSync(path.join(parent, "project-"));
    writeFiles(project, { "package.json": "{}", "main.mjs": example });
    const quiet = { npm_config_prefer_offline: "true", npm_config_audit: "false" };
    run(project, ["sh", "-ec", lines], { ...ENV, ...quiet });
    assertPrinted(example, run(project, [process.execPath, "main.mjs"], { ...ENV, NO_COLOR: "1" }));
  });
}

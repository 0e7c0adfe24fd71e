// Installing from a git URL, which builds the package.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import { pathToFileURL } from "node:url";
import { ROOT, run, scratch } from "../support/scratch.js";
import { ENV, FIFTEEN, install } from "./installed.js";

it("a git URL installs and runs", () => {
  // A repository of the sources as they are now, committed or not.
  const repository = scratch();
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

  const project = install(`git+${decodeURI(pathToFileURL(repository))}`);
  const program = `import * as df from "defun"; console.log(${FIFTEEN})`;
  assert.equal(
    run(project, [process.execPath, "--input-type=module", "--eval", program], ENV),
    "15\n",
  );
});

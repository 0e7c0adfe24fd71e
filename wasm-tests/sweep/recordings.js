// What TensorFlow made of each expression, kept on disk under a hash of all that it depends on.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

const RECORDER = fileURLToPath(new URL("record.py", import.meta.url));
const TENSORFLOW = fileURLToPath(new URL("../../scripts/tensorflow.sh", import.meta.url));
const CACHE = path.join(
  process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"),
  "defun/sweep",
);
const [version] = /^version=.*/m.exec(fs.readFileSync(TENSORFLOW, "utf8"));
const common = createHash("sha256").update(version).update(fs.readFileSync(RECORDER));

/** The folder of an expression's SavedModel. */
export function folderOf({ source, inputs }) {
  const hash = common.copy().update(JSON.stringify([source, inputs]));
  for (const [, name] of source.matchAll(/\bfrom (\w+) import/g)) {
    hash.update(fs.readFileSync(new URL(`${name}.py`, import.meta.url)));
  }
  return path.join(CACHE, hash.digest("hex").slice(0, 24));
}

/** `{calls}`, or `{error}` if TensorFlow could not run the expression. */
export const recordingOf = (expression) =>
  JSON.parse(fs.readFileSync(path.join(folderOf(expression), "calls.json")));

/** Runs TensorFlow on those of the expressions that it has not seen. */
export function recordNew(expressions) {
  const missing = expressions
    .map((expression) => ({ ...expression, folder: folderOf(expression) }))
    .filter(({ folder }) => !fs.existsSync(folder));
  if (missing.length === 0) return;
  console.error(`TensorFlow is recording ${missing.length} expressions into ${CACHE}.`);
  fs.mkdirSync(CACHE, { recursive: true });
  const list = path.join(CACHE, `${process.pid}.json`);
  fs.writeFileSync(list, JSON.stringify(missing));
  try {
    execFileSync("bash", [TENSORFLOW, RECORDER, list], { stdio: "pipe", maxBuffer: 2 ** 28 });
  } finally {
    fs.rmSync(list);
  }
}

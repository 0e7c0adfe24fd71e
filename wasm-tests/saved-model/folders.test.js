import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import * as df from "defun";
import { load, save } from "defun/saved-model";
import { scratch, writeFiles } from "../support/scratch.js";
import { assertRejected, scaler } from "./support.js";

/** Each of its files tells which version it is. */
const version = (n) => ({
  ...scaler(n),
  fixed: df.tensor(n),
  words: df.lookupTable({ text: `${Array.from({ length: n }, (_, i) => i).join("\n")}` }),
});

async function versionIn(folder) {
  const { factor, fixed, words } = await load(folder);
  assert.deepEqual([fixed.item(), Number(words.size().item())], [factor.item(), factor.item()]);
  return factor.item();
}

describe("saving over a model", () => {
  it("leaves the old one or the new one, whole, wherever the process dies", async (t) => {
    const folder = scratch();
    await save(version(1), folder);
    // What is on the disk before each change is what a death there would leave.
    const remains = [];
    let copying = false;
    const noting = (change) =>
      function (...args) {
        if (!copying) {
          copying = true;
          remains.push(scratch());
          fs.cpSync(folder, remains.at(-1), { recursive: true });
          copying = false;
        }
        return change.apply(this, args);
      };
    for (const name of ["renameSync", "rmSync", "mkdirSync"])
      t.mock.method(fs, name, noting(fs[name]));
    await save(version(2), folder);
    t.mock.restoreAll();

    const found = [];
    for (const left of remains) {
      found.push(await versionIn(left));
      await save(version(3), left);
      assert.equal(await versionIn(left), 3);
    }
    assert.match(found.join(""), /^1{3,}2{5,}$/);
  });

  it("keeps the user's files, and none of the old model's", async () => {
    const folder = scratch();
    await save(version(1), folder);
    writeFiles(folder, { "notes.txt": "mine", "assets/mine.txt": "mine" });
    await save(scaler(2), folder);
    assert.deepEqual(fs.readdirSync(folder), [
      "assets",
      "notes.txt",
      "saved_model.pb",
      "variables",
    ]);
    assert.deepEqual(fs.readdirSync(path.join(folder, "assets")), ["mine.txt"]);
  });

  it("keeps the last of several saves that overlap", async () => {
    const folder = scratch();
    await Promise.all([1, 2, 3].map((n) => save(version(n), folder)));
    assert.equal(await versionIn(folder), 3);
  });

  it("keeps the old one if the new one cannot be saved", async () => {
    const folder = scratch();
    await save(version(1), folder);
    await assert.rejects(save(version(2), folder, { signatures: { f: 1 } }));
    assert.equal(await versionIn(folder), 1);
  });
});

it("a folder that holds something else is never written to", async () => {
  const folder = scratch({ "thesis.txt": "mine" });
  await assertRejected(
    save(scaler(1), folder),
    /holds other files \(thesis\.txt\)/,
    "FailedPrecondition",
  );
  await assertRejected(
    save(scaler(1), path.join(folder, "thesis.txt")),
    /is a file/,
    "FailedPrecondition",
  );
  assert.deepEqual(fs.readdirSync(folder), ["thesis.txt"]);
});

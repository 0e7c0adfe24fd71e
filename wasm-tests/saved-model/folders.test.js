import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import { save } from "defun/saved-model";
import { scratch, writeFiles } from "../support/scratch.js";
import { assertRejected, scaler } from "./support.js";
import { version, versionIn } from "./versions.js";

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
      // The lock of a dead process expires.
      for (const name of fs.readdirSync(left)) fs.utimesSync(path.join(left, name), 0, 0);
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

  it("clears the draft of a killed process that had this one's pid, as in a container", async () => {
    const folder = scratch({ [`.defun-draft-${process.pid}-1000-AbCdEf/saved_model.pb`]: "" });
    await save(scaler(1), folder);
    assert.deepEqual(fs.readdirSync(folder), ["saved_model.pb", "variables"]);
  });

  it("writes its draft again if a save in another container clears it", async (t) => {
    const folder = scratch();
    const open = t.mock.method(fs.promises, "open");
    open.mock.mockImplementationOnce((file, flags) => {
      fs.rmSync(path.join(folder, fs.readdirSync(folder)[0]), { recursive: true });
      fs.mkdirSync(path.dirname(file), { recursive: true });
      t.mock.restoreAll();
      return fs.promises.open(file, flags);
    }, 1);
    await save(version(2), folder);
    assert.equal(await versionIn(folder), 2);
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

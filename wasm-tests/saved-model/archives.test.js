import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, it } from "node:test";
import { crc32, gzipSync } from "node:zlib";
import { load, save, toFiles } from "defun/saved-model";
import { zipSync } from "fflate";
import { scratch } from "../support/scratch.js";
import { tar, tarGz } from "./archives.js";
import { assertRejected, DATA, filesOf, MODEL, scaler } from "./support.js";

const files = await toFiles(scaler(2));
const under = (folder) => Array.from(files, ([name, bytes]) => [folder + name, bytes]);
const factorIn = async (source) => (await load(source)).scale(1).item();

describe("a tar archive", () => {
  it("opens as the tar command writes it, with long names too", async () => {
    const top = scratch();
    const deep = path.join(top, "in", "a long name, ünd more ".repeat(6).trim(), "7");
    await save(scaler(5), deep);
    for (const [flags, folder] of [
      ["czf", deep],
      ["czf", path.join(top, "in")],
      ["cf", deep],
    ]) {
      execFileSync("tar", [flags, path.join(top, "archive"), "-C", folder, "."]);
      assert.equal(await factorIn(path.join(top, "archive")), 5);
      assert.equal(await factorIn(fs.readFileSync(path.join(top, "archive"))), 5);
    }
  });

  it("has its hard links followed, and its symbolic links left out", async () => {
    const linked = (type) =>
      tarGz([["first", files.get(DATA)], ...new Map(files).set(DATA, { type, linkname: "first" })]);
    assert.equal(await factorIn(await linked("link")), 2);
    await assertRejected(
      load(await linked("symlink")),
      /data-00000-of-00001 .* is missing/,
      "NotFound",
    );
  });

  it("is damaged if it is cut short, or has a wrong checksum", async () => {
    const whole = await tarGz(files);
    const flipped = whole.with(-6, whole.at(-6) ^ 1);
    for (const bytes of [
      whole.subarray(0, whole.length >> 1),
      flipped,
      (await tar(files)).subarray(0, 700),
    ]) {
      await assertRejected(load(bytes), /truncated or corrupt.*download/, "DataLoss");
    }
  });

  it("cannot have a name that leads outside", async () => {
    for (const name of ["../x", "/etc/x", "a/../../x", "c:\\x"]) {
      await assertRejected(
        load(await tarGz([...files, [name, new Uint8Array(1)]])),
        /leads outside/,
      );
    }
  });

  it("is refused at the header that declares too much", async () => {
    const header = Buffer.from((await tar([["big", new Uint8Array()]])).subarray(0, 512));
    header.write((2 ** 32).toString(8), 124);
    header.fill(" ", 148, 156);
    header.write(
      `${header
        .reduce((a, b) => a + b)
        .toString(8)
        .padStart(6, "0")}\0`,
      148,
    );
    const archive = gzipSync(Buffer.concat([header, Buffer.alloc(2 ** 20)]));
    await assertRejected(
      load(archive),
      /4,294,967,296 bytes or more; the limit/,
      "ResourceExhausted",
    );
  });
});

describe("a name in a zip that is not ASCII", () => {
  const NAME = "wörd.txt";
  const renamed = (bytes, from, to) =>
    Buffer.from(
      Buffer.from(bytes).toString("latin1").replaceAll(from, to.toString("latin1")),
      "latin1",
    );

  /** The model of tables, whose vocabulary is NAME, and in the zip has the bytes `written`. */
  function zipWith(written, extra) {
    const { "assets/words.txt": words, ...rest } = Object.fromEntries(filesOf("tables"));
    rest[MODEL] = renamed(rest[MODEL], "words.txt", Buffer.from(NAME));
    const stand = "#".repeat(written.length);
    const zip = zipSync({ ...rest, [`assets/${stand}`]: [words, { extra }] });
    return renamed(zip, `assets/${stand}`, Buffer.concat([Buffer.from("assets/"), written]));
  }

  it("may be UTF-8 with no flag, composed or not", async () => {
    await load(zipWith(Buffer.from(NAME)));
    await load(zipWith(Buffer.from(NAME.normalize("NFD"))));
    await assertRejected(
      load(zipWith(Buffer.from("wård.txt"))),
      /wörd\.txt .* is missing/,
      "NotFound",
    );
  });

  it("may be in code page 437", () => load(zipWith(Buffer.from("w\x94rd.txt", "latin1"))));

  it("may be in Info-ZIP's extra field", () => {
    const head = Buffer.alloc(5, 1);
    head.writeUInt32LE(crc32("assets/w_rd.txt"), 1);
    const field = Buffer.concat([head, Buffer.from(`assets/${NAME}`)]);
    return load(zipWith(Buffer.from("w_rd.txt"), { 28789: field }));
  });
});

it("the keys of a Map may start with the folder above", async () => {
  assert.equal(await factorIn(new Map(under("../model/"))), 2);
});

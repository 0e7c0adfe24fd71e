import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";
import { load, toFiles } from "defun/saved-model";
import { gzipSync, zipSync } from "fflate";
import { core } from "../../dist/core.js";
import { collect, held } from "../support/garbage.js";
import { scratch } from "../support/scratch.js";
import { modelOfOneNode } from "./damage.js";
import { assertRejected, DATA, filesOf, INDEX, MODEL, scaler } from "./support.js";

const bytes = (text) => Buffer.from(text, "latin1");
const LFS = bytes("version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n");
const PAGE = bytes("<!DOCTYPE html>\n<html><body>Not found</body></html>");
const WORDS = "assets/words.txt";

function changed(name, file, change) {
  const files = filesOf(name);
  const result = change(Buffer.from(files.get(file)));
  if (result) files.set(file, result);
  else files.delete(file);
  return files;
}

/** Replaces every `from` by `to`, which is as long. */
const replacing = (from, to) => (content) => bytes(content.toString("latin1").replaceAll(from, to));
const flipping = (at) => (content) => content.fill(content[at] ^ 1, at, at + 1);
const naming = (file, cause) => new RegExp(`^${file.replaceAll(".", "\\.")} .*${cause}`);

describe("a damaged model names the file, the cause and the cure", () => {
  for (const file of [MODEL, INDEX, DATA]) {
    it(`if ${file} is truncated`, async () => {
      const files = changed("training", file, (content) =>
        content.subarray(0, content.length >> 1),
      );
      await assertRejected(
        load(files),
        naming(file, "truncated.*download the model again"),
        "DataLoss",
      );
    });
  }

  for (const file of [MODEL, INDEX, DATA, WORDS]) {
    it(`if ${file} is a Git LFS pointer or a web page`, async () => {
      await assertRejected(
        load(changed("tables", file, () => LFS)),
        naming(file, "git lfs pull"),
        "DataLoss",
      );
      await assertRejected(
        load(changed("tables", file, () => PAGE)),
        naming(file, "HTML page"),
        "DataLoss",
      );
    });
  }

  it("if a checksum is wrong, even that of a value that is not used", async () => {
    for (const [file, at] of [
      [INDEX, 20],
      [DATA, 0],
      [DATA, 1400],
    ]) {
      const files = changed("keras_dense", file, flipping(at));
      await assertRejected(load(files), naming(file, "wrong checksum"), "DataLoss");
    }
  });

  it("if a shard, the index or an asset is missing", async () => {
    const shard = [...filesOf("shards").keys()].find((file) => file.includes("data-00001"));
    for (const [name, file] of [
      ["shards", shard],
      ["tables", INDEX],
      ["tables", WORDS],
    ]) {
      const files = changed(name, file, () => undefined);
      await assertRejected(load(files), naming(file, "missing.*whole folder"), "NotFound");
    }
  });

  it("if the variables are another model's", async () => {
    const files = await toFiles(scaler(1));
    const other = await toFiles(scaler([1, 2]));
    for (const file of [INDEX, DATA]) files.set(file, other.get(file));
    await assertRejected(load(files), naming(INDEX, "another model's"), "DataLoss");
  });

  it("and frees what it had made", async () => {
    const before = await collect();
    await assert.rejects(load(changed("keras_dense", DATA, flipping(1400))));
    assert.deepEqual(held(), before);
  });
});

it("a node with too few inputs is damage", async () => {
  const FLOAT = 1;
  for (const [op, count] of [
    ["Xdivy", 1],
    ["DynamicStitch", 0],
    ["ResourceScatterNdAdd", 2],
    ["RaggedTensorToTensor", 3],
    ["Assign", 2],
  ]) {
    const { signatures } = await load(modelOfOneNode(op, Array(count).fill([FLOAT])));
    assert.throws(signatures.f, { code: "DataLoss", message: new RegExp(`node y \\(${op}\\)`) });
  }
});

it("a fault of defun's own is not blamed on the file", async (t) => {
  const { scale } = await load(await toFiles(scaler(2)));
  for (const fault of [new WebAssembly.RuntimeError("unreachable"), new TypeError("a bug")]) {
    t.mock.method(core, "addNode").mock.mockImplementation(() => {
      throw fault;
    });
    assert.throws(
      () => scale(1),
      (error) => error === fault,
    );
    t.mock.restoreAll();
  }
  assert.equal(scale(1).item(), 2);
});

describe("something else in the place of a model is recognised", () => {
  const keras = zipSync({ "config.json": bytes("{}"), "model.weights.h5": bytes("") });
  const cases = {
    "model.keras": [keras, /\.keras archive.*"defun\/models"/],
    "model.h5": [bytes("\x89HDF\r\n\x1a\n"), /HDF5.*"defun\/models"/],
    "model.json": [bytes('{"modelTopology": {}}'), /TensorFlow\.js model/],
    "model.pb.gz": [gzipSync(new Uint8Array(1000)), /gzip, and is no tar archive\. Unpack/],
    "empty.zip": [bytes(""), /is empty/],
  };
  for (const [name, [content, message]] of Object.entries(cases)) {
    it(name, async () => {
      await assertRejected(
        load(new File([content], name)),
        new RegExp(`^${name} .*${message.source}`),
      );
    });
  }

  it("a folder of other things, or none", async () => {
    await assertRejected(load(scratch({ "model.json": "{}" })), /model\.json is a TensorFlow\.js/);
    await assertRejected(load(scratch({ "a.txt": "" })), /no saved_model\.pb.*a\.txt/, "NotFound");
    await assertRejected(load(path.join(scratch(), "none")), /none does not exist/, "NotFound");
    await assertRejected(load(42), /source must be a path/);
  });

  it("a model of a later format", async () => {
    const files = await toFiles(scaler(1));
    // The tag of field 9001, and the version.
    const later = replacing("serve8\x01\xc8\xb2\x04\x02", "serve8\x01\xc8\xb2\x04\x03");
    files.set(MODEL, later(Buffer.from(files.get(MODEL))));
    await assertRejected(load(files), /later defun, in format 3.*Update/, "Unimplemented");
  });
});

it("one picked file never stands for two assets of its name", async () => {
  const files = changed("tables", MODEL, (graph) =>
    replacing("prices.csv", "de/ids.txt")(replacing("words.txt", "e/ids.txt")(graph)),
  );
  files.set("ids.txt", files.get(WORDS));
  const picked = Array.from(files, ([name, content]) => new File([content], path.basename(name)));
  await assertRejected(load(picked), /has both assets\/d?e\/ids\.txt and assets\/d?e\/ids\.txt/);
});

describe("a model stays in its folder and within the limits", () => {
  it("an asset's name cannot lead outside", async () => {
    for (const name of ["../../a.b", "/etc/word", "c:\\a\\b.tx"]) {
      const files = changed("tables", MODEL, replacing("words.txt", name));
      await assertRejected(load(files), /leads outside its folder/, "DataLoss");
    }
  });

  it("nor can that of a file in a zip", async () => {
    const zip = zipSync({ ...Object.fromEntries(filesOf("shards")), "../x": bytes("") });
    await assertRejected(load(zip), /"\.\.\/x", which leads outside/);
  });

  it("a size that a zip declares is checked before it is unpacked", async () => {
    const claiming = (size, level) => {
      const zip = Buffer.from(zipSync(Object.fromEntries(filesOf("shards")), { level }));
      zip.writeUInt32LE(size, zip.lastIndexOf(MODEL) - 22);
      return load(zip);
    };
    await assertRejected(
      claiming(2 ** 32 - 2, 0),
      /4,294,967,294 bytes; the limit/,
      "ResourceExhausted",
    );
    await assertRejected(claiming(2 ** 30, 6), /invalid zip data/, "DataLoss");
  });
});

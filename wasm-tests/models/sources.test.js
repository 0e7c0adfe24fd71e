import assert from "node:assert/strict";
import path from "node:path";
import { describe, it } from "node:test";
import { gzipSync } from "node:zlib";
import * as df from "defun";
import { load } from "defun/models";
import { save, toFiles } from "defun/saved-model";
import { zipSync } from "fflate";
import { tarGz } from "../saved-model/archives.js";
import { below, serve } from "../saved-model/server.js";
import { assertRejected } from "../saved-model/support.js";
import { scratch } from "../support/scratch.js";
import { BINARY, TEXT } from "./frozen.js";
import { dense, edited } from "./tfjs.js";

const predict = df.fn(
  (x) => ({
    y: x
      .matmul([
        [1, -2],
        [3, -4],
      ])
      .add(1)
      .relu(),
  }),
  { inputSignature: [df.spec([null, 2])] },
);
const renamed = (files, from, to) =>
  new Map(Array.from(files, ([name, bytes]) => [name === from ? to : name, bytes]));
const inside = (folder, files) =>
  new Map(Array.from(files, ([name, bytes]) => [folder + name, bytes]));
const CLUTTER = [
  ["package.json", Buffer.from('{"name": "m"}')],
  ["labels.pbtxt", Buffer.from("item { id: 1 }")],
];

/** Each computes the same, and has its main file first. */
const FORMATS = {
  "a SavedModel": await toFiles({ predict }),
  "a TensorFlow.js model": dense(),
  "a TensorFlow.js model of another name": renamed(dense(), "model.json", "face-v2.json"),
  "a frozen graph": new Map([["frozen.pb", BINARY]]),
  "a frozen graph in text": new Map([["frozen.pbtxt", Buffer.from(TEXT)]]),
};

async function check(source, options) {
  const model = await load(source, options);
  assert.deepEqual(model.signatures.serving_default([[1, 2]]).y.toArray(), [[8, 0]]);
  model.dispose();
}

for (const [format, files] of Object.entries(FORMATS)) {
  const [main] = files.keys();
  const cluttered = inside("net/", new Map([...CLUTTER, ...files]));

  describe(format, () => {
    it("opens from a disk: by its main file, its folder, or the folder above", async () => {
      const top = scratch(Object.fromEntries(cluttered));
      for (const place of [`net/${main}`, "net", ""]) await check(path.join(top, place));
    });

    it("opens from memory: as a Map, an archive, or picked files", async () => {
      const picked = Array.from(files, ([name, bytes]) => new File([bytes], path.basename(name)));
      for (const source of [
        files,
        cluttered,
        zipSync(Object.fromEntries(cluttered)),
        await tarGz(cluttered),
        picked,
      ]) {
        await check(source);
      }
    });

    it("opens from a server, with the query of its address", async (t) => {
      const origin = await serve(t, (place, { url }) =>
        url.endsWith("?alt=media") ? below("/o/", cluttered)(place) : [403],
      );
      const seen = [];
      await check(`${origin}/o/net/${main}?alt=media`, {
        onProgress: (progress) => seen.push(progress),
      });
      await check(`${origin}/o/net%2F${main}?alt=media`);
      assert.ok(
        seen.length > 1 && seen.every(({ loaded }, i) => i === 0 || loaded >= seen[i - 1].loaded),
      );
      assert.equal(seen.at(-1).loaded, seen.at(-1).total);
    });
  });
}

describe("a TensorFlow.js model on a server", () => {
  it("opens from its folder's address, or from one with no extension, and each file is read once", async (t) => {
    const asked = [];
    const files = new Map([...dense(), ["latest", dense().get("model.json")]]);
    const origin = await serve(t, (place) => {
      const bytes = below("/m/", files)(place);
      if (bytes) asked.push(place);
      return bytes ?? [403];
    });
    for (const place of ["/m", "/m/", "/m/latest"]) {
      await check(origin + place);
      assert.equal(asked.splice(0).length, dense().size);
    }
  });

  it("says what the server gave for a shard, and can be aborted", async (t) => {
    const answers = {
      gone: undefined,
      denied: [403],
      page: [200, "<p>Home</p>", { "content-type": "text/html" }],
    };
    const origin = await serve(t, (place) => {
      const [, folder, name] = place.split("/");
      return name.includes("shard2") ? answers[folder] : dense().get(name);
    });
    await assertRejected(
      load(`${origin}/gone/model.json?key=1`),
      /shard2\.bin is missing \(404\)/,
      "NotFound",
    );
    await assertRejected(
      load(`${origin}/denied/model.json`),
      /shard2\.bin could not .* 403/,
      "NotFound",
    );
    await assertRejected(
      load(`${origin}/page/model.json`),
      /shard2\.bin is an HTML page/,
      "DataLoss",
    );
    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    await assertRejected(load(`${origin}/gone/model.json`, options), /aborted/, "Cancelled");
  });
});

/** The model with its manifest's paths replaced by `written`, and its shards under `names`. */
function withShards(written, names = written) {
  const files = dense({ shardBytes: 24 / written.length });
  const [[main, json], ...shards] = edited(files, (j) => (j.weightsManifest[0].paths = written));
  return new Map([[main, json], ...shards.map(([, bytes], i) => [names[i], bytes])]);
}

describe("the path of a shard", () => {
  it("is the end of an address on a server", async (t) => {
    const written = ["a.bin?v=2&key=own%2c", "my%20w.bin#part", "100%.bin", "%2541 é.bin"];
    const files = withShards(written, ["a.bin", "my w.bin", "100%.bin", "%41 é.bin"]);
    const asked = [];
    const origin = await serve(t, (place, { url }) => {
      asked.push(url);
      return below("/m/", files)(place);
    });
    await check(`${origin}/m/model.json?key=all&alt=1`);
    assert.ok(asked.includes("/m/a.bin?v=2&key=own%2c&alt=1"));
    assert.ok(asked.includes("/m/my%20w.bin?key=all&alt=1"));
  });

  it("is a file's name elsewhere, also in an archive on a server", async (t) => {
    const files = withShards(["a%20b.bin", "a b.bin"]);
    await check(scratch(Object.fromEntries(files)));
    await check(`${await serve(t, () => zipSync(Object.fromEntries(files)))}/m.zip`);
  });

  it("cannot leave the folder by an escape, and its secrets are not repeated", async () => {
    for (const written of ["%2e%2E/a", "..%2Fa", "..%5ca", "%2Fa", "//me:SECRET@none/a?SECRET"]) {
      const asked = [];
      const fetch = (url) =>
        asked.push(url) && new Response(withShards([written]).get("model.json"));
      const loading = load("mock://host/m/model.json", { fetch });
      await assertRejected(loading, /^(?!.*(SECRET|damaged)).*leads outside its folder/);
      assert.equal(asked.length, 1);
    }
  });
});

it("a shard that fails ends the load at once, and aborts the others", async () => {
  const files = dense({ shardBytes: 2 });
  const waiting = [];
  function fetch(url, { signal }) {
    if (url.endsWith(".json")) return new Response(files.get("model.json"));
    if (url.endsWith("shard3.bin")) return new Response("", { status: 404 });
    return new Promise(() => waiting.push(signal));
  }
  const loading = load("mock://host/model.json", { fetch });
  await assertRejected(loading, /shard3\.bin is missing/, "NotFound");
  assert.deepEqual(
    waiting.map(({ aborted }) => aborted),
    Array(5).fill(true),
  );
});

describe("files that are picked without their folders", () => {
  const pick = (files) =>
    Array.from(files, ([name, bytes]) => new File([bytes], path.basename(name)));
  const twins = withShards(["g1/w.bin", "g2/w.bin"]);

  it("never stand for two paths", async () => {
    await assertRejected(load(pick(twins).slice(0, 2)), /both g1\/w\.bin and g2\/w\.bin/);
    await assertRejected(load(pick(twins)), /2 of the given files are named w\.bin/);
  });

  it("are told apart by their webkitRelativePath", async () => {
    const placed = ([name, bytes]) =>
      Object.assign(pick([[name, bytes]])[0], { webkitRelativePath: `m/${name}` });
    await check(Array.from(twins, placed));
  });

  it("may share a name only if the model does not need it", async () => {
    for (const files of Object.values(FORMATS)) {
      for (const [name, bytes] of files) {
        await assertRejected(
          load(pick([...files, [name, bytes]])),
          /2 of the given files are named/,
        );
      }
      await check(pick([...files, ["a/README", "a"], ["b/README", "b"]]));
    }
  });
});

it("tfjs-node's file:// and a relative path can be loaded from, and saved to", async (t) => {
  const [start, top] = [process.cwd(), scratch(Object.fromEntries(inside("My net/", dense())))];
  process.chdir(top);
  t.after(() => process.chdir(start));
  for (const place of ["./My net/model.json", "My net", `${top}/My%20net`]) {
    await check(`file://${place}`);
  }
  await save({ predict }, "file://./saved");
  await check(path.join(top, "saved"));
});

it("a graph in text may start with a byte order mark", async () => {
  const marked = Buffer.from(`\ufeff${TEXT}`);
  for (const source of [marked, new Map([...CLUTTER, ["g.pbtxt", marked]])]) await check(source);
});

it("a sound file that cannot be unpacked is not called damaged", async () => {
  /** A zip with a field of each entry changed, at its offset in the central directory. */
  function zipWith(offset, value) {
    const zip = Buffer.from(zipSync(Object.fromEntries(dense())));
    for (const { index } of zip.toString("latin1").matchAll(/PK\cA\cB/g))
      zip[index + offset] = value;
    return zip;
  }
  await assertRejected(load(zipWith(8, 1)), /is encrypted with a password/, "Unimplemented");
  await assertRejected(load(zipWith(10, 12)), /is compressed with bzip2/, "Unimplemented");
  await assertRejected(load(Buffer.from("fd377a585a000004", "hex")), /is compressed with xz/);
  await assertRejected(load(gzipSync(BINARY.subarray(0, 99))), /gzip, and is no tar archive/);
  await assertRejected(load(Buffer.from(`\ufeff${TEXT}`, "utf16le")), /UTF-16/);
});

it("a frozen graph opens from its bytes alone", async () => {
  for (const bytes of [BINARY, Buffer.from(TEXT), new Blob([BINARY])]) await check(bytes);
});

it("of several models in a folder, none is guessed", async () => {
  const two = new Map([
    ...renamed(dense(), "model.json", "a.json"),
    ...renamed(dense(), "model.json", "b.json"),
  ]);
  await assertRejected(load(two), /several models: a\.json, b\.json/);
});

describe("a format that is not read is refused by name", () => {
  const bytes = (text) => Buffer.from(text, "latin1");
  for (const [name, content, message] of [
    ["m.safetensors", bytes("\x02\0\0\0\0\0\0\0{}"), /safetensors/],
    ["m.tflite", bytes("\x1c\0\0\0TFL3"), /TensorFlow Lite/],
    ["m.onnx", bytes("\x08\x07\x12\x07pytorch"), /ONNX/],
  ]) {
    it(name, async () => {
      await assertRejected(load(new File([content], name)), message, "Unimplemented");
      await assertRejected(load(content), message, "Unimplemented");
    });
  }

  it("and so is what is no model at all", async () => {
    await assertRejected(load(new File(["hello"], "a.txt")), /a\.txt is no model that defun knows/);
    await assertRejected(load(new File([], "a.pb")), /a\.pb is empty/);
    await assertRejected(
      load(new File(['{"a": 1}'], "a.json")),
      /a\.json is JSON, but no TensorFlow\.js model/,
    );
    await assertRejected(
      load(new Map(CLUTTER)),
      /no model in the given files: it holds labels/,
      "NotFound",
    );
    await assertRejected(
      load(dense(), { tags: "serve" }),
      /tags choose among the graphs of a SavedModel/,
    );
    await assertRejected(load(dense(), { output: "y" }), /output/);
    await assertRejected(load(dense(), { outputs: [1] }), /outputs must be the name of a node/);
  });
});

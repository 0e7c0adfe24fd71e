// Safetensors files, against one that the format's own library wrote.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, it } from "node:test";
import * as df from "defun";
import { readSafetensors, readSafetensorsMetadata, toSafetensors } from "defun/models";
import { assertRefused } from "../support/assertions.js";

const FILE = new URL("safetensors/every-dtype.safetensors", import.meta.url);
const FLOATS = [
  [1.5, -0, Infinity],
  [2 ** -20, Number.NaN, -320],
];
const EXPECTED = {
  float64: ["float64", FLOATS],
  float32: ["float32", FLOATS],
  float16: ["float32", FLOATS],
  bfloat16: ["float32", FLOATS],
  int8: ["int32", [-128, 1, 127]],
  uint8: ["uint8", [0, 1, 255]],
  int16: ["int32", [-32768, 1, 32767]],
  uint16: ["int32", [0, 1, 65535]],
  int32: ["int32", [-(2 ** 31), 1, 2 ** 31 - 1]],
  uint32: ["int64", [0n, 1n, 2n ** 32n - 1n]],
  int64: ["int64", [-(2n ** 63n), 1n, 2n ** 63n - 1n]],
  uint64: ["int64", [0n, 2n ** 63n - 1n]],
  complex64: ["complex64", [{ re: 1, im: -2 }]],
  bool: ["bool", [true, false, true]],
  scalar: ["float32", 7],
  "empty.größe": ["float32", []],
};

const contents = (tensors) =>
  Object.fromEntries(Object.entries(tensors).map(([name, x]) => [name, [x.dtype, x.toArray()]]));

function fileOf(header, data = []) {
  const json = Buffer.from(typeof header === "string" ? header : JSON.stringify(header));
  const length = Buffer.alloc(8);
  length.writeUInt32LE(json.length);
  return Buffer.concat([length, json, Buffer.from(data)]);
}

const entry = (shape, offsets, dtype = "U8") => ({ dtype, shape, data_offsets: offsets });

describe("readSafetensors", () => {
  it("reads each dtype, or the next wider, from any source", async () => {
    const bytes = fs.readFileSync(FILE);
    const fetch = (url) =>
      new Response(bytes, { status: url.endsWith("/model.safetensors") ? 200 : 404 });
    for (const source of [
      FILE,
      new URL(".", FILE),
      bytes,
      new Blob([bytes]),
      new Map([
        ["repo/a.safetensors", bytes],
        ["repo/config.json", Buffer.from("{}")],
      ]),
      "mock://repo/model.safetensors",
      "mock://repo/main",
    ]) {
      const progress = [];
      const tensors = await readSafetensors(source, {
        fetch,
        onProgress: (now) => progress.push(now),
      });
      assert.deepEqual(contents(tensors), EXPECTED);
      assert.deepEqual(tensors["empty.größe"].shape, [0, 3]);
      assert.equal(progress.at(-1).loaded, progress.at(-1).total);
    }
    assert.deepEqual(await readSafetensorsMetadata(FILE), { format: "np" });
  });

  it("reads a tensor that is not aligned, and one of any name", async () => {
    const header = `{"__proto__": ${JSON.stringify(entry([], [0, 1]))}, "b": ${JSON.stringify(entry([1], [1, 5], "I32"))}}`;
    const tensors = await readSafetensors(fileOf(header, [9, 1, 1, 0, 0]));
    assert.deepEqual(
      Object.entries(tensors).map(([name, x]) => [name, x.item()]),
      [
        ["__proto__", 9],
        ["b", 257],
      ],
    );
  });

  it("says what is wrong with a damaged file, before it allocates", async () => {
    const whole = fs.readFileSync(FILE);
    for (const [bytes, message] of [
      [whole.subarray(0, -1), /has \d+ bytes, and its header describes/],
      [Buffer.concat([whole, Buffer.of(0)]), /its header describes/],
      [whole.subarray(0, 100), /ends inside its header/],
      [Buffer.from("\xff\xff\xff\xff\0\0\0\0{}", "latin1"), /ends inside its header/],
      [Buffer.from("\x80\x02}q\0", "latin1"), /is no safetensors file/],
      [new Uint8Array(), /empty|no safetensors/],
      [Buffer.from("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"), /LFS/],
      [fileOf('{"a": '), /header is not JSON/],
      [fileOf({ __metadata__: { a: 1 } }), /metadata are not all strings/],
      [fileOf({ a: null }), /"a" lacks a valid dtype/],
      [fileOf({ a: entry([-1], [1, 0]) }), /lacks a valid/],
      [fileOf({ a: entry([2 ** 40, 2 ** 40], [0, 1]) }, [0]), /do not fit its dtype and shape/],
      [fileOf({ a: entry([2 ** 30], [0, 2 ** 30]) }), /its header describes/],
      [fileOf({ a: entry([0, 2 ** 40], [0, 0]) }), /"a" in .* cannot be a tensor/],
      [fileOf({ a: entry([1], [0, 1]), b: entry([1], [0, 1]) }, [0]), /"b" overlaps/],
      [fileOf({ a: entry([1], [1, 2]) }, [0, 0]), /leaves a gap/],
      [fileOf({ a: entry([1], [0, 1], "F8_E4M3") }, [0]), /"F8_E4M3", which defun does not read/],
      [fileOf({ a: entry([], [0, 8], "U64") }, Array(8).fill(255)), /does not fit int64/],
    ]) {
      await assert.rejects(readSafetensors(bytes), { name: "DefunError", message });
    }
  });
});

describe("toSafetensors", () => {
  it("writes the header that the format asks for, with each tensor aligned", () => {
    const tensors = { flags: [true], w: df.variable([[1, -2]]) };
    const header = {
      __metadata__: { by: "me" },
      w: entry([1, 2], [0, 8], "F32"),
      flags: entry([1], [8, 9], "BOOL"),
    };
    const expected = fileOf(JSON.stringify(header).padEnd(144), [0, 0, 128, 63, 0, 0, 0, 192, 1]);
    assert.deepEqual(Buffer.from(toSafetensors(tensors, { metadata: { by: "me" } })), expected);
  });

  it("writes every dtype but strings", async () => {
    const again = toSafetensors(new Map(Object.entries(await readSafetensors(FILE))));
    assert.deepEqual(contents(await readSafetensors(again)), EXPECTED);
    assertRefused(() => toSafetensors({ a: "text" }), /no dtype for "a"/);
    assertRefused(() => toSafetensors([df.ones([1])]), /tensors by name/);
    assertRefused(() => toSafetensors({ __metadata__: 1 }), /cannot name a tensor/);
  });
});

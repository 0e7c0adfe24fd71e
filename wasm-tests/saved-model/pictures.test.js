// Image files that are damaged or too large are refused quickly, and the next one is decoded.
import assert from "node:assert/strict";
import { it } from "node:test";
import zlib from "node:zlib";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { callsIn, FIXTURES, fixture, replay } from "./recorded.js";

const model = await load(fixture("pictures"));
const calls = callsIn(new URL("pictures.json", FIXTURES));
const files = calls.flatMap(({ path, args }) => (path === "decode" ? args[0].bytes() : []));
const fileOf = (magic) => Buffer.from(files.find((bytes) => bytes[0] === magic));
const [png, jpeg, bmp] = [0x89, 0xff, 0x42].map(fileOf);

const decode = (bytes) => model.decode(df.tensor(new Uint8Array(bytes), { dtype: "string" }));

function assertRefused(bytes, code, message) {
  assert.throws(() => decode(bytes), { name: "DefunError", code, message });
  assert.deepEqual(decode(jpeg).shape, [9, 19, 3]);
}

function withBytes(file, at, bytes) {
  const copy = Buffer.from(file);
  copy.set(bytes, at);
  return copy;
}

function chunk(type, data) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  return bytes;
}

const PNG_HEADER = 33;
const afterHeader = (extra) =>
  Buffer.concat([png.subarray(0, PNG_HEADER), extra, png.subarray(PNG_HEADER)]);

it("an image that declares too many pixels is refused before it is decoded", () => {
  const huge = [
    withBytes(png, 16, [0, 1, 0, 0, 0, 1, 0, 0]),
    withBytes(jpeg, jpeg.indexOf("ffc0", "hex") + 5, [200, 0, 200, 0]),
    withBytes(bmp, 18, [0, 0, 1, 0, 0, 0, 1, 0]),
  ];
  for (const bytes of huge) assertRefused(bytes, "ResourceExhausted", /limit is 134,217,728/);
});

it("a PNG's compressed data is inflated only as far as its pixels go", () => {
  const bomb = zlib.deflateSync(Buffer.alloc(2 ** 23));
  assertRefused(afterHeader(chunk("IDAT", bomb)), "InvalidArgument", /more data than pixels/);
  const profile = chunk("iCCP", Buffer.from("name\0\0not deflated"));
  assert.deepEqual(decode(afterHeader(profile)).toArray(), decode(png).toArray());
});

it("a JPEG may not repeat its scans without end", () => {
  const scan = jpeg.subarray(jpeg.indexOf("ffda", "hex"), -2);
  const bytes = Buffer.concat([jpeg.subarray(0, -2), ...Array(500).fill(scan), jpeg.subarray(-2)]);
  assertRefused(bytes, "ResourceExhausted", /501 scans/);
});

it("a truncated, corrupt or unknown file is refused, with the op and the cause", () => {
  for (const file of [png, jpeg, bmp]) {
    assertRefused(file.subarray(0, -6), "InvalidArgument", /DecodeImage: the \w+ is truncated/);
  }
  const badTable = withBytes(jpeg, jpeg.indexOf("ffdb", "hex") + 4, [9]);
  assertRefused(badTable, "InvalidArgument", /the JPEG is corrupt/);
  assertRefused(withBytes(png, png.length - 13, [~png.at(-13)]), "InvalidArgument", /CRC/);
  assertRefused(Buffer.from("<html>"), "InvalidArgument", /not those of a JPEG, PNG, GIF or BMP/);
  assertRefused(withBytes(png, 24, [4, 0, 0, 0, 1]), "Unimplemented", /interlaced/);
});

it("a GIF is refused by name", () => {
  assertRefused(Buffer.from("GIF89a"), "Unimplemented", /DecodeImage: defun does not decode GIF/);
});

it("a JPEG with stray bytes is decoded, also where it ends in black", () => {
  const black = model.encode(df.zeros([8, 8, 3], "uint8"))[0].bytes()[0];
  for (const file of [jpeg, Buffer.from(black)]) {
    const at = file.indexOf("ffda", "hex");
    const stray = Buffer.concat([file.subarray(0, at), Buffer.from("stray"), file.subarray(at)]);
    assert.deepEqual(decode(stray).toArray(), decode(file).toArray());
  }
});

it("a model that decodes images is saved with its ops", async () => {
  replay(await load(await toFiles(model)), calls);
});

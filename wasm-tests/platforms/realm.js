// A test file for Jest and Vitest, where some of the globals are jsdom's or a `vm` context's, and
// what Node's modules give is of other classes.
import fs from "node:fs";
import http from "node:http";
import { pathToFileURL } from "node:url";
import * as df from "defun";
import { load, save, toFiles, toZip } from "defun/saved-model";

const model = () => ({ v: df.variable(3), words: df.lookupTable({ text: "a\nb" }) });
// Jest's jsdom has no fetch, and its Blobs cannot be read.
const testIf = (feature) => (feature ? test : test.skip);
const urlOf = (file) => new URL(pathToFileURL(file).href);

async function expectModelIn(source, options) {
  const { v, words } = await load(source, options);
  expect([v.item(), words.lookup("b").item()]).toEqual([3, 1n]);
}

test("a vocabulary is read from a file's bytes, or its URL", () => {
  fs.writeFileSync("words.txt", "a\nb");
  const encoded = new TextEncoder().encode("a\nb");
  const texts = [fs.readFileSync("words.txt"), encoded, encoded.buffer];
  for (const source of [...texts.map((text) => ({ text })), { file: urlOf("words.txt") }]) {
    expect(df.lookupTable(source).lookup("b").item()).toBe(1n);
  }
});

test("a Buffer is a string", () => {
  expect(df.tensor([Buffer.from("hi")], { dtype: "string" }).toArray()).toEqual(["hi"]);
});

test("a model is saved to a URL, and opens from there, from bytes and from a Map", async () => {
  await save(model(), urlOf("model"));
  fs.writeFileSync("model.zip", await toZip(model()));
  const zip = fs.readFileSync("model.zip");
  const buffer = zip.buffer.slice(zip.byteOffset, zip.byteOffset + zip.length);
  for (const source of [urlOf("model"), zip, buffer, await toFiles(model())]) {
    await expectModelIn(source, { signal: new AbortController().signal });
  }
});

testIf(Blob.prototype.arrayBuffer)("a model opens from a Blob or a File", async () => {
  const zip = await toZip(model());
  for (const source of [new Blob([zip]), [new File([zip], "m.zip")]]) await expectModelIn(source);
});

testIf(globalThis.fetch)("a model opens from a server", async () => {
  const zip = await toZip(model());
  const server = http.createServer((_, response) => response.end(Buffer.from(zip)));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  const url = new URL(`http://127.0.0.1:${server.address().port}/m.zip`);
  await expectModelIn(url).finally(() => server.close().closeAllConnections());
});

test("a long run lets the event loop turn", async () => {
  const forever = df.fn(() =>
    df.whileLoop(
      (i) => i.greaterEqual(0),
      (i) => [i.abs()],
      [0],
    ),
  );
  const controller = new AbortController();
  setTimeout(() => controller.abort(), 50);
  const run = forever.runAsync([], { signal: controller.signal });
  await expect(run).rejects.toMatchObject({ code: "Cancelled" });
});

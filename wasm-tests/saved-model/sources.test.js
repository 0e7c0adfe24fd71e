import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import { load, save, toFiles, toZip } from "defun/saved-model";
import { zipSync } from "fflate";
import { scratch } from "../support/scratch.js";
import { assertRejected, MODEL, scaler } from "./support.js";

const factorIn = async (source, options) => (await load(source, options)).scale(1).item();
const files = await toFiles(scaler(2));
const under = (folder) => Array.from(files, ([name, bytes]) => [folder + name, bytes]);

describe("a model opens", () => {
  it("from its folder, its saved_model.pb, or the folder above its versions", async () => {
    const top = scratch();
    await save(scaler(9), path.join(top, "9"));
    await save(scaler(10), pathToFileURL(path.join(top, "10")));
    assert.equal(await factorIn(pathToFileURL(path.join(top, "9"))), 9);
    assert.equal(await factorIn(path.join(top, "9", MODEL)), 9);
    assert.equal(await factorIn(top), 10);
  });

  it("from a zip in any form, with or without an enclosing folder", async () => {
    const zip = await toZip(scaler(2));
    const enclosed = zipSync(Object.fromEntries([...under("m/1/"), ...under("__MACOSX/m/")]));
    for (const source of [
      zip,
      zip.slice().buffer,
      new Blob([zip]),
      [new File([zip], "m.zip")],
      enclosed,
    ]) {
      assert.equal(await factorIn(source), 2);
    }
  });

  it("from files that were picked, with or without their folders", async () => {
    const picked = () =>
      under("m/").map(([name, bytes]) => [name, new File([bytes], path.basename(name))]);
    assert.equal(await factorIn(picked().map(([, file]) => file)), 2);
    const placed = picked().map(([name, file]) =>
      Object.assign(file, { webkitRelativePath: name }),
    );
    assert.equal(await factorIn(placed), 2);
  });

  it("unless there are two", () =>
    assertRejected(load(new Map([...under("a/"), ...under("b/")])), /several models: a\/, b\//));
});

describe("a model on a server", () => {
  const served = new Map([...under("/m/"), ...under("/part/").slice(0, 2)]);
  const server = http.createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    if (pathname.startsWith("/app")) response.end("<!doctype html><title>App</title>");
    else response.writeHead(served.has(pathname) ? 200 : 404).end(served.get(pathname));
  });
  const at = (place) => `http://127.0.0.1:${server.address().port}${place}`;
  before(async () => {
    served.set("/m.zip", await toZip(scaler(3))).set("/download", served.get("/m.zip"));
    await once(server.listen(0, "127.0.0.1"), "listening");
  });
  after(() => server.close().closeAllConnections());

  it("opens from the address of its folder or of a zip", async () => {
    const places = ["/m", "/m/?key=1", `/m/${MODEL}`, "/m.zip", "/download"];
    assert.deepEqual(
      await Promise.all(places.map((place) => factorIn(at(place)))),
      [2, 2, 2, 3, 3],
    );
  });

  it("says what the server gave in its place", async () => {
    await assertRejected(
      load(at("/none?key=secret")),
      /\/none\/saved_model\.pb was not found \(404\)/,
      "NotFound",
    );
    await assertRejected(load(at("/app")), /\/app\/saved_model\.pb is an HTML page/, "DataLoss");
    await assertRejected(
      load(at("/part")),
      /variables\.data-00000-of-00001 is missing/,
      "NotFound",
    );
  });

  it("reports its progress, and can be aborted", async () => {
    const seen = [];
    await load(at("/m"), { onProgress: (progress) => seen.push(progress) });
    assert.ok(
      seen.length > 1 && seen.every(({ loaded }, i) => i === 0 || loaded >= seen[i - 1].loaded),
    );
    assert.equal(seen.at(-1).loaded, seen.at(-1).total);

    const controller = new AbortController();
    const options = { signal: controller.signal, onProgress: () => controller.abort() };
    await assertRejected(load(at("/m"), options), /aborted/, "Cancelled");
  });
});

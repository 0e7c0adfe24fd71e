import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import { after, before, describe, it } from "node:test";
import { save, toFiles } from "defun/saved-model";
import * as esbuild from "esbuild";
import { launchChromium, needsBrowser } from "../support/browser.js";
import { ROOT, scratch } from "../support/scratch.js";
import { callsIn, FIXTURES, fixture } from "./recorded.js";
import { scaler } from "./support.js";

const SCRIPT = `
  import * as df from "defun";
  import * as models from "defun/saved-model";
  import * as training from "./wasm-tests/saved-model/training.js";

  const settled = (request) =>
    new Promise((resolve, reject) => {
      request.onsuccess = () => resolve(request.result);
      request.onerror = () => reject(request.error);
    });
  async function inStore(action) {
    const opening = indexedDB.open("models");
    opening.onupgradeneeded = () => opening.result.createObjectStore("files");
    const transaction = (await settled(opening)).transaction("files", "readwrite");
    const request = action(transaction.objectStore("files"));
    await new Promise((resolve) => (transaction.oncomplete = resolve));
    return request.result;
  }
  const factorIn = async (source) => (await models.load(source)).scale(1).item();
  globalThis.kit = { df, ...models, ...training, inStore, factorIn };`;

describe("in a browser", needsBrowser, () => {
  const served = new Map();
  const server = http.createServer(({ url }, response) => {
    const type = url === "/app/" ? "text/html" : "text/javascript";
    response.writeHead(served.has(url) ? 200 : 404, { "Content-Type": type }).end(served.get(url));
  });
  let browser;
  let page;

  before(async () => {
    const stdin = { contents: SCRIPT, resolveDir: ROOT };
    const { outputFiles } = await esbuild.build({
      stdin,
      bundle: true,
      format: "esm",
      write: false,
    });
    served.set("/app/main.js", outputFiles[0].text);
    served.set(
      "/app/",
      '<input type="file" webkitdirectory><script type="module" src="main.js"></script>',
    );
    for (const [name, bytes] of await toFiles(scaler(2))) served.set(`/app/model/${name}`, bytes);
    await once(server.listen(0, "127.0.0.1"), "listening");
    browser = await launchChromium();
    page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/app/`);
  });
  after(async () => {
    await browser?.close();
    server.close().closeAllConnections();
  });

  it("training goes on from IndexedDB after a reload", async () => {
    const expected = await page.evaluate(async () => {
      const state = kit.trainer();
      kit.train(state, 10);
      const files = await kit.toFiles(state);
      await kit.inStore((store) => store.put(files, "latest"));
      return kit.train(state, 10);
    });
    await page.reload();
    const losses = await page.evaluate(async () => {
      const state = kit.trainer();
      await kit.restore(state, await kit.inStore((store) => store.get("latest")));
      return kit.train(state, 10);
    });
    assert.equal(losses.length, 10);
    for (const [i, loss] of losses.entries()) assert.ok(Math.abs(loss - expected[i]) < 1e-5);
  });

  it("each format of image is decoded as TensorFlow does", async () => {
    served.set("/app/pictures.zip", fs.readFileSync(fixture("pictures")));
    const calls = callsIn(new URL("pictures.json", FIXTURES)).filter(
      ({ path }) => path === "decode",
    );
    const files = calls.map(({ args }) => [...args[0].bytes()[0]]);
    const decoded = await page.evaluate(async (files) => {
      const model = await kit.load("pictures.zip");
      const scalar = (bytes) => kit.df.tensor(new Uint8Array(bytes), { dtype: "string" });
      return files.map((bytes) => model.decode(scalar(bytes)).toArray());
    }, files);
    assert.deepEqual(
      decoded,
      calls.map(({ result }) => result.toArray()),
    );
  });

  it("a string is an address, and there is no folder to save to", async () => {
    assert.equal(await page.evaluate(() => kit.factorIn("model")), 2);
    await assert.rejects(
      page.evaluate(() => kit.save({}, "model")),
      /use toZip or toFiles/,
    );
  });

  it("a folder opens when it is picked or dropped", async () => {
    const folder = scratch();
    await save(scaler(3), folder);
    await page.setInputFiles("input", folder);
    assert.equal(await page.evaluate(() => kit.factorIn(document.querySelector("input").files)), 3);

    await page.evaluate(() => {
      globalThis.dropped = new Promise((resolve) => {
        addEventListener("dragover", (event) => event.preventDefault());
        addEventListener("drop", (event) => {
          event.preventDefault();
          resolve(kit.factorIn(event.dataTransfer));
        });
      });
    });
    const devTools = await page.context().newCDPSession(page);
    const data = { items: [], files: [folder], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await devTools.send("Input.dispatchDragEvent", { type, x: 300, y: 300, data });
    }
    assert.equal(await page.evaluate(() => dropped), 3);
  });
});

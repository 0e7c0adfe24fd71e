// Workers in Chromium, driven from a page's main thread, with and without isolation.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { launchChromium, needsBrowser } from "../support/browser.js";
import { ROOT } from "../support/scratch.js";

const imports = {
  defun: "/dist/index.js",
  "defun/data": "/dist/data/index.js",
  "defun/workers": "/dist/workers/index.js",
};
const PAGE = `<!doctype html><link rel="icon" href="data:,">
  <script type="importmap">${JSON.stringify({ imports })}</script>`;
const ISOLATED = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};
const PAGES = {
  "/plain": {},
  "/isolated": ISOLATED,
  "/strict": { ...ISOLATED, "Content-Security-Policy": "worker-src 'none'" },
};

describe("in Chromium", needsBrowser, () => {
  const server = http.createServer(({ url }, response) => {
    if (url in PAGES) {
      response.writeHead(200, { "Content-Type": "text/html", ...PAGES[url] }).end(PAGE);
    } else {
      const script = fs.readFileSync(path.join(ROOT, path.normalize(url)));
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(script);
    }
  });
  let browser;
  before(async () => {
    await once(server.listen(0, "127.0.0.1"), "listening");
    browser = await launchChromium();
  });
  after(async () => {
    await browser?.close();
    server.close().closeAllConnections();
  });

  /** Calls `callback` in a page, on the exports of stress.js. Gives its result and the warnings. */
  async function inPage(url, callback) {
    const page = await browser.newPage();
    const warnings = [];
    page.on("console", (message) => message.type() === "warning" && warnings.push(message.text()));
    try {
      await page.goto(`http://127.0.0.1:${server.address().port}${url}`);
      const module = await page.evaluateHandle(() => import("/wasm-tests/workers/stress.js"));
      return { result: await page.evaluate(callback, module), warnings };
    } finally {
      await page.close();
    }
  }

  const twoSeeds = async ({ stress }) => [await stress(11, 12), await stress(12, 12)];

  // Chromium itself throws if this thread waits, in JavaScript or in WebAssembly.
  it("a random mix of work runs on threads, and the main one never waits", async () => {
    assert.deepEqual(await inPage("/isolated", twoSeeds), { result: [true, true], warnings: [] });
  });

  it("with no SharedArrayBuffer the same runs on one thread, and one warning names the headers", async () => {
    const { result, warnings } = await inPage("/plain", twoSeeds);
    assert.deepEqual([result, warnings.length], [[false, false], 1]);
    for (const header of Object.entries(ISOLATED))
      assert.ok(warnings[0].includes(header.join(": ")));
  });

  it("a worker that is terminated gives an error under runAsync", async () => {
    const { result } = await inPage("/isolated", ({ lastWords }) => {
      const workers = [];
      globalThis.Worker = class extends Worker {
        constructor(...args) {
          super(...args);
          workers.push(this);
        }
      };
      return lastWords(() => workers[0].terminate());
    });
    assert.match(result, /cpu:1 has died: it was terminated/);
  });

  it("a fault in a worker reaches a synchronous caller", async () => {
    const { result } = await inPage("/isolated", ({ fault, SABOTAGE }) => {
      globalThis.Blob = class extends Blob {
        constructor(parts, options) {
          super([SABOTAGE, ...parts], options);
        }
      };
      return fault();
    });
    assert.match(result, /cpu:1 has died: RuntimeError: sabotage/);
  });

  it("a policy that forbids workers gives an error that names the cure", async () => {
    const { result } = await inPage("/strict", ({ stress }) => stress(1, 1).catch(String));
    assert.match(result, /could not start.*worker-src blob:/);
  });
});

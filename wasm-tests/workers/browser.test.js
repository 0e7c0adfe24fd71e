// Workers in Chromium, driven from a page's main thread, with and without isolation.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before, describe, it } from "node:test";
import { buildSync } from "esbuild";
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
// A sandboxed frame has an origin of its own, so to it every file is another origin's.
const PUBLIC = {
  ...ISOLATED,
  "Access-Control-Allow-Origin": "*",
  "Cross-Origin-Resource-Policy": "cross-origin",
};
const PAGES = {
  "/framed": PUBLIC,
  "/plain": {},
  "/isolated": ISOLATED,
  "/strict": { ...ISOLATED, "Content-Security-Policy": "worker-src 'none'" },
  "/trusted-types": {
    ...ISOLATED,
    "Content-Security-Policy": "require-trusted-types-for 'script'",
  },
};

/** A service worker has no import map. It answers a message with its results and warnings. */
function serviceWorker() {
  const contents = `
    import { stress } from "./wasm-tests/workers/stress.js";
    const warnings = [];
    console.warn = (text) => warnings.push(text);
    onmessage = async ({ source }) => {
      const result = [await stress(1, 2).catch(String), await stress(2, 2).catch(String)];
      source.postMessage({ result, warnings });
    };`;
  const options = {
    stdin: { contents, resolveDir: ROOT },
    bundle: true,
    format: "esm",
    write: false,
  };
  return buildSync(options).outputFiles[0].text;
}

function assertOneThread({ result, warnings }, cause) {
  assert.deepEqual(result, [false, false]);
  const ours = warnings.filter((text) => text.startsWith("startWorkers"));
  assert.equal(ours.length, 1);
  assert.match(ours[0], cause);
}

describe("in Chromium", needsBrowser, () => {
  const server = http.createServer(({ url }, response) => {
    if (url in PAGES) {
      response.writeHead(200, { "Content-Type": "text/html", ...PAGES[url] }).end(PAGE);
    } else {
      const script =
        url === "/service.js"
          ? serviceWorker()
          : fs.readFileSync(path.join(ROOT, path.normalize(url)));
      response.writeHead(200, { "Content-Type": "text/javascript", ...PUBLIC }).end(script);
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
  async function inPage(url, callback, enter = (page) => page) {
    const page = await browser.newPage();
    const warnings = [];
    page.on("console", (message) => message.type() === "warning" && warnings.push(message.text()));
    try {
      await page.goto(`http://127.0.0.1:${server.address().port}${url}`);
      const frame = await enter(page);
      const module = await frame.evaluateHandle(() => import("/wasm-tests/workers/stress.js"));
      return { result: await frame.evaluate(callback, module), warnings };
    } finally {
      await page.close();
    }
  }

  const twoSeeds = async ({ stress }) => [await stress(11, 12), await stress(12, 12)];
  const twoPools = async ({ stress }) => [await stress(1, 2), await stress(2, 2)];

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

  it("under Trusted Types it runs on one thread, with one warning", async () => {
    assertOneThread(await inPage("/trusted-types", twoPools), /TrustedScriptURL/);
  });

  it("in a sandboxed iframe it runs on one thread, with one warning", async () => {
    const sandboxed = async (page) => {
      await page.setContent(
        '<iframe sandbox="allow-scripts" allow="cross-origin-isolated *" src="/framed"></iframe>',
      );
      return page.frames()[1];
    };
    assertOneThread(await inPage("/isolated", twoPools, sandboxed), /allow-same-origin/);
  });

  it("in a service worker it runs on one thread, with one warning", async () => {
    const { result } = await inPage("/isolated", async () => {
      const { serviceWorker } = navigator;
      await serviceWorker.register("/service.js", { type: "module" });
      (await serviceWorker.ready).active.postMessage("start");
      return new Promise((resolve) => (serviceWorker.onmessage = ({ data }) => resolve(data)));
    });
    assertOneThread(result, /service worker/);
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

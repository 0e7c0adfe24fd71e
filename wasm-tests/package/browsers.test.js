// The packed package in browsers, with each bundler and with none. A page posts its result back.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, describe, it } from "node:test";
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";
import { launchChromium, needsBrowser, needsFirefox, openInFirefox } from "../support/browser.js";
import { writeFiles } from "../support/scratch.js";
import { BROWSER_ENTRIES, FIFTEEN, install, pack, tool } from "./installed.js";

const html = (script) =>
  `<!doctype html><link rel="icon" href="/icon"><script type="module" src="${script}"></script>`;
const reporting = (expression) =>
  `(async () => ${expression})().catch(String).then((body) => fetch("/report", { method: "POST", body }));`;
const BARE = 'import * as df from "/node_modules/defun/dist/index.js";';

const project = install(pack().tarball, {
  "bare/index.html": html("main.js"),
  "bare/main.js": `${BARE} df.configure({ compile: "always" }); ${reporting(FIFTEEN)}`,
  "worker/index.html": html("main.js"),
  "worker/main.js": 'new Worker("../bare/main.js", { type: "module" });',
  "index.html": html("/src/index.js"),
  "src/index.js": `import * as df from "defun";
    ${BROWSER_ENTRIES.map((entry, i) => `import * as entry${i} from "${entry}"; globalThis.entry${i} = entry${i};`).join("\n")}
    import { remoteCall, startWorkers, workerId } from "defun/workers";
    ${reporting(`{
      const pool = await startWorkers({ count: 1 });
      const id = await df.fn(() => remoteCall("cpu:1", df.fn(() => workerId()), [])).runAsync();
      await pool.stop();
      return id.item() * ${FIFTEEN};
    }`)}`,
});
const at = (...names) => path.join(project, ...names);
const load = (file) => import(pathToFileURL(tool(file)));

// Each gets its entry, and where to put the result, and no other setting.
const BUNDLERS = {
  async vite(outDir) {
    const { build } = await load("vite/dist/node/index.js");
    await build({ root: project, base: "./", logLevel: "error", build: { outDir } });
  },
  async webpack(outDir) {
    const { default: webpack } = await load("webpack/lib/index.js");
    const settings = { context: project, mode: "production", output: { path: outDir } };
    const stats = await new Promise((resolve, reject) =>
      webpack(settings, (error, result) => (error ? reject(error) : resolve(result))),
    );
    const { errors, warnings } = stats.toJson();
    assert.deepEqual(
      [...errors, ...warnings].filter(({ message }) => !/size limit|performance/.test(message)),
      [],
    );
    writeFiles(outDir, { "index.html": html("main.js").replace(' type="module"', "") });
  },
  async esbuild(outDir) {
    const { warnings } = await esbuild.build({
      entryPoints: [at("src/index.js")],
      bundle: true,
      outdir: outDir,
    });
    assert.deepEqual(warnings, []);
    writeFiles(outDir, { "index.html": html("index.js") });
  },
};

const HEADERS = {
  // What the one-thread pages need. Workers come from a blob, and share memory.
  plain: { "Content-Security-Policy": "script-src 'self' 'wasm-unsafe-eval'" },
  isolated: {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
  },
};

const server = http.createServer(async (request, response) => {
  if (request.url === "/report") server.emit("report", (await request.toArray()).join(""));
  const file = at(path.normalize(request.url).replace(/\/$/, "/index.html"));
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return response.writeHead(204).end();
  const type = file.endsWith(".html") ? "text/html" : "text/javascript";
  const headers = request.url.startsWith("/bundled/") ? HEADERS.isolated : HEADERS.plain;
  response.writeHead(200, { "Content-Type": type, ...headers }).end(fs.readFileSync(file));
});
await once(server.listen(0, "127.0.0.1"), "listening");
after(() => server.close().closeAllConnections());

/** `open(url)` gives something with a `close` method. */
async function assertReports(page, open) {
  const report = once(server, "report", { signal: AbortSignal.timeout(120_000) });
  const browser = await open(`http://127.0.0.1:${server.address().port}/${page}/`);
  try {
    assert.deepEqual(await report, ["15"]);
  } finally {
    await browser.close();
  }
}

async function openInChromium(url) {
  const browser = await launchChromium();
  await (await browser.newPage()).goto(url);
  return browser;
}

describe("in Chromium it runs", needsBrowser, () => {
  it("from a bare module script, under a strict policy", () =>
    assertReports("bare", openInChromium));
  it("in a Web Worker", () => assertReports("worker", openInChromium));
  for (const [name, bundle] of Object.entries(BUNDLERS)) {
    it(`bundled by ${name}, workers included`, async () => {
      await bundle(at("bundled", name));
      await assertReports(`bundled/${name}`, openInChromium);
    });
  }
});

describe("in Firefox it runs", needsFirefox, () => {
  it("from a bare module script, under a strict policy", () =>
    assertReports("bare", openInFirefox));
  it("bundled, workers included", async () => {
    await BUNDLERS.esbuild(at("bundled/firefox"));
    await assertReports("bundled/firefox", openInFirefox);
  });
});

// Tests that run in Chromium, on its software adapter. A file of them is loaded twice. In Node, `test`
// registers a test that asks the page to run the one of that name. For the page, the file is bundled
// with page.js in the place of this module. So its top level must work in both, and only define things.
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, test as nodeTest } from "node:test";
import * as esbuild from "esbuild";
import { launchChromium, needsBrowser } from "../../support/browser.js";
import { ROOT } from "../../support/scratch.js";

/** These take a path below the root of the project, which the page can also fetch from "/". */
export const readText = async (file) => fs.readFileSync(path.join(ROOT, file), "utf8");
export const readJson = async (file) => JSON.parse(await readText(file));
export const listFolder = async (folder) => fs.readdirSync(path.join(ROOT, folder));

async function bundle() {
  const { PROGRAM_SEED, PROGRAM_RUNS } = process.env;
  const forPage = (build) =>
    build.onResolve({ filter: /\/host\.js$/ }, ({ resolveDir, path: name }) => {
      const isThis = path.join(resolveDir, name) === import.meta.filename;
      return isThis ? { path: path.join(import.meta.dirname, "page.js") } : undefined;
    });
  const { outputFiles } = await esbuild.build({
    entryPoints: [process.argv[1]],
    bundle: true,
    format: "esm",
    write: false,
    alias: { "node:assert/strict": path.join(import.meta.dirname, "assert.js") },
    external: ["node:*"],
    nodePaths: [path.join(ROOT, "scripts/tools/node_modules")],
    banner: { js: `const process = ${JSON.stringify({ env: { PROGRAM_SEED, PROGRAM_RUNS } })};` },
    plugins: [{ name: "page", setup: forPage }],
  });
  return outputFiles[0].text;
}

const headers = {};

/** Makes the file's page cross-origin isolated, so that the core's memory is shared. */
export function isolate() {
  headers["cross-origin-opener-policy"] = "same-origin";
  headers["cross-origin-embedder-policy"] = "require-corp";
}

const PAGE = '<link rel="icon" href="data:,">';

function serve(script) {
  return http.createServer((request, response) => {
    const name = decodeURIComponent(new URL(request.url, "http://localhost").pathname);
    const file = path.join(ROOT, name);
    const found = fs.statSync(file, { throwIfNoEntry: false });
    if (name === "/")
      response.writeHead(200, { "content-type": "text/html", ...headers }).end(PAGE);
    else if (name === "/tests.js")
      response.writeHead(200, { "content-type": "text/javascript" }).end(script);
    else if (!found || !file.startsWith(ROOT)) response.writeHead(404).end();
    else
      response.end(
        found.isDirectory() ? JSON.stringify(fs.readdirSync(file)) : fs.readFileSync(file),
      );
  });
}

async function open() {
  const server = serve(await bundle());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const browser = await launchChromium({ webgpu: true });
  const page = await browser.newPage();
  page.on("console", (message) => console.log(message.text()));
  await page.goto(`http://127.0.0.1:${server.address().port}/`);
  return { page, close: () => Promise.all([browser.close(), server.close()]) };
}

let opening;
after(async () => (await opening)?.close());

export function test(name) {
  nodeTest(name, needsBrowser, async () => {
    const { page } = await (opening ??= open());
    const failure = await page.evaluate(async (name) => {
      await import("/tests.js");
      return globalThis.runTest(name);
    }, name);
    if (failure) throw new Error(failure);
  });
}

// The playground's production build, its servers, and pages of it in Chromium.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { after, before } from "node:test";
import { unzipSync } from "fflate";
import { siteZip } from "../../scripts/lib/site.js";
import { launchChromium } from "../support/browser.js";
import { ROOT, scratch } from "../support/scratch.js";

const WEB = path.join(ROOT, "web");
const BASE = "/some/sub-path/";
const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".svg": "image/svg+xml",
};

/** Gives a directory that holds the site. */
export const buildSite = async () => scratch(unzipSync(fs.readFileSync(await siteZip())));

/** A plain host: a sub-path, and no special headers. */
export async function plainServer(directory) {
  const server = http.createServer((request, response) => {
    const { pathname } = new URL(request.url, "http://localhost");
    const file = path.join(directory, pathname.slice(BASE.length) || "index.html");
    if (!pathname.startsWith(BASE) || !fs.existsSync(file)) return response.writeHead(404).end();
    const type = TYPES[path.extname(file)] ?? "application/octet-stream";
    response.writeHead(200, { "Content-Type": type }).end(fs.readFileSync(file));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}${BASE}`, close: () => server.close() };
}

/** The server of `npm start`. */
export async function previewServer(outDir) {
  const { preview } = await import("../../web/node_modules/vite/dist/node/index.js");
  const address = { host: "127.0.0.1", port: 0 };
  const server = await preview({ root: WEB, build: { outDir }, preview: address });
  return { url: server.resolvedUrls.local[0], close: () => server.close() };
}

/** What a user does on a page, and sees there. */
class Visit {
  constructor(page, requests) {
    this.page = page;
    this.requests = requests;
  }

  pane(name) {
    return this.page.getByRole("region", { name, exact: true });
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  node(title) {
    return this.page.locator(".node", { has: this.page.getByText(title, { exact: true }) });
  }

  /** Waits until `locator` holds `text`. */
  sees(locator, text) {
    return locator.filter({ hasText: text }).first().waitFor();
  }

  /** Waits for the end of the run, and gives its output. */
  async output() {
    await this.page.locator(".status.finished, .status.failed").waitFor({ state: "attached" });
    return (await this.page.locator("[role=log] > *").allTextContents()).join("\n");
  }

  async choose(example) {
    await this.page.getByLabel("Example").selectOption(example);
    return this.output();
  }

  /** Moves the switch to "CPU" or "GPU". */
  async switchTo(device) {
    await this.button(device).click();
    await this.page.getByRole("button", { name: device, pressed: true }).waitFor();
  }

  /** Replaces the code. Line 1 imports defun. */
  async write(...lines) {
    await this.page.getByRole("textbox", { name: "Code" }).focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(['import * as df from "defun";', ...lines].join("\n"));
  }

  async start(...lines) {
    await this.write(...lines);
    await this.page.keyboard.press("ControlOrMeta+Enter");
  }

  async run(...lines) {
    await this.start(...lines);
    return this.output();
  }

  async stop() {
    await this.button("Stop").click();
    await this.sees(this.status(), "Stopped");
  }

  status() {
    return this.pane("Output").getByRole("status").first();
  }

  /** The code in the editor, without the line that `write` puts first. */
  async code() {
    return (await this.page.locator(".cm-line").allTextContents()).slice(1).join("\n");
  }

  /** Opens another tab, by default at the same address. */
  async newTab(url = this.page.url()) {
    const page = await this.page.context().newPage();
    await page.goto(url);
    return new Visit(page, this.requests);
  }

  /** Drops a file or a folder on the editor. */
  async drop(file) {
    const session = await this.page.context().newCDPSession(this.page);
    const data = { items: [], files: [file], dragOperationsMask: 1 };
    for (const type of ["dragEnter", "dragOver", "drop"]) {
      await session.send("Input.dispatchDragEvent", { type, x: 200, y: 200, data });
    }
  }

  /** Presses a button, and gives the path of the file that the browser saves. */
  async download(name) {
    const [file] = await Promise.all([
      this.page.waitForEvent("download"),
      this.button(name).click(),
    ]);
    return file.path();
  }
}

/** Runs in the page. */
function startAtScratchFile() {
  if (location.protocol !== "about:") sessionStorage.setItem("defun-playground:current", "scratch");
}

/**
 * Call it inside `describe`. It gives a function that opens a page for a test, which then fails on
 * any error in the console, and on any request that leaves the site. `prepare` runs in the page first.
 * A `blank` page opens at the scratch file, which saves running the first example.
 */
export function useSite(serve, { blank = false, webgpu = false } = {}) {
  let server;
  let browser;
  before(async () => {
    server = await serve(await buildSite());
    browser = await launchChromium({ webgpu });
  });
  after(async () => {
    await browser?.close();
    await server?.close();
  });

  return async (t, { address = "", prepare, ...options } = {}) => {
    const site = server.url;
    const context = await browser.newContext({
      viewport: { width: 1440, height: 900 },
      ...options,
    });
    context.setDefaultTimeout(60_000);
    const errors = [];
    const requests = [];
    context.on("console", (message) => message.type() === "error" && errors.push(message.text()));
    context.on("weberror", (error) => errors.push(error.error().stack));
    context.on("request", (request) => requests.push(request.url()));
    t.after(async () => {
      await context.close();
      const strays = requests.filter((url) => !url.startsWith(site) && !/^(blob|data):/.test(url));
      assert.deepEqual({ errors, strays }, { errors: [], strays: [] });
    });
    if (blank) await context.addInitScript(startAtScratchFile);
    if (prepare) await context.addInitScript(prepare);
    const page = await context.newPage();
    await page.goto(`${site}?quick${address}`);
    return new Visit(page, requests);
  };
}

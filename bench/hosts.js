// Where a measurement runs. A host has a `name`, measures its `limit()`, and runs
// `measure(job, pass)` in a process or a page of its own, which rejects if the engine fails. There
// `call(module, job, pass)` runs the default export of a module of this folder, on `job` and `pass`.
// A host is started with the modules that it will call.
import { fork } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { launchChromium } from "../wasm-tests/support/browser.js";
import { measureLimit } from "./limit.js";
import { NODE } from "./results.js";

const HERE = fileURLToPath(new URL(".", import.meta.url));

function measureInProcess(job, pass) {
  return new Promise((resolve, reject) => {
    const child = fork(path.join(HERE, "process.js"), {
      serialization: "advanced",
      stdio: ["ignore", 2, 2, "ipc"],
    });
    let last;
    child.on("message", async (message) => {
      last = message;
      if (!message.passes) return;
      await pass?.();
      child.send("go");
    });
    child.on("close", () =>
      last && !last.passes ? resolve(last.result) : reject(new Error("its process ended")),
    );
    child.send(job);
  });
}

const node = () => ({
  name: NODE,
  limit: measureLimit,
  measure: measureInProcess,
  call: (module, job, pass) => measureInProcess({ ...job, module }, pass),
  close() {},
});

const TYPES = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".wasm": "application/wasm",
};

// The empty page at /isolated, and those in files, may share memory between threads, and have a fine clock.
const ISOLATION = {
  "cross-origin-embedder-policy": "require-corp",
  "cross-origin-opener-policy": "same-origin",
};

/** Serves the bundled benchmark, and the peers' own binaries. */
export async function serve(modules) {
  const { outputFiles } = await build({
    entryPoints: ["measure.js", "limit.js", ...modules],
    absWorkingDir: HERE,
    alias: { "onnxruntime-web": "onnxruntime-web/wasm" },
    outdir: HERE,
    format: "esm",
    bundle: true,
    splitting: true,
    write: false,
    logLevel: "error",
  });
  const bundled = new Map(outputFiles.map((file) => [file.path, file.contents]));
  const server = http.createServer(({ url }, response) => {
    const file = path.join(HERE, new URL(url, "http://localhost").pathname);
    const type = TYPES[path.extname(file)];
    const headers = url === "/isolated" ? ISOLATION : {};
    if (!type) return response.writeHead(200, { "content-type": "text/html", ...headers }).end();
    const body = bundled.get(file) ?? (fs.existsSync(file) ? fs.readFileSync(file) : undefined);
    response.writeHead(body ? 200 : 404, { "content-type": type, ...ISOLATION }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

async function chromium(...modules) {
  const browser = await launchChromium();
  const server = await serve(modules);
  const inPage = async (callback, argument, pass) => {
    const page = await browser.newPage();
    try {
      if (pass) await page.exposeFunction("pass", pass);
      await page.goto(
        `http://127.0.0.1:${server.address().port}/${argument?.threads > 1 ? "isolated" : ""}`,
      );
      return await page.evaluate(callback, argument);
    } finally {
      await page.close();
    }
  };
  return {
    name: `Chromium ${browser.version()}`,
    limit: () => inPage(async () => (await import("/limit.js")).measureLimit()),
    measure: (job, pass) =>
      inPage(
        async ({ engine, workload, size, budget, threads }) => {
          const { measure } = await import("/measure.js");
          return measure(engine, workload, size, { budget, threads, pass: globalThis.pass });
        },
        job,
        pass,
      ),
    call: (module, job, pass) =>
      inPage(
        async (job) => (await import(`/${job.module}`)).default(job, globalThis.pass),
        { ...job, module },
        pass,
      ),
    async close() {
      await browser.close();
      server.close();
    },
  };
}

export const hosts = { node, chromium };

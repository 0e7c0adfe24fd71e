// The files and commands of docs/platforms.md, each in the runtime that it is for.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { describe, it } from "node:test";
import { buildSync } from "esbuild";
import { assertPrinted, blocksIn, readPage } from "../docs/pages.js";
import { ENV, manifest } from "../package/installed.js";
import { launchChromium, needsBrowser } from "../support/browser.js";
import { ROOT, scratch } from "../support/scratch.js";

const HERE = path.join(ROOT, "wasm-tests/platforms");
const TOOLS = path.join(HERE, "node_modules");
const POINTER = /docs\/platforms\.md/;
/** A process that is kept alive fails its test after this. */
const PATIENCE_MS = 120_000;

const blocks = blocksIn(readPage("docs/platforms.md"));
const recipe = (name) => blocks.find(({ info }) => info === `js file=${name}`).code;
const recipes = (...names) => Object.fromEntries(names.map((name) => [name, recipe(name)]));
const commandWith = (word) =>
  blocks
    .flatMap(({ info, code }) => (info === "sh" ? code.split("\n") : []))
    .find((line) => line.includes(word));

/** Install scripts are not run, so each program is where its package for this machine has it. */
const PROGRAMS = [
  ["@oven", "bin"],
  ["@deno", ""],
  ["@cloudflare", "bin"],
].flatMap(([scope, folder]) =>
  fs.readdirSync(path.join(TOOLS, scope)).map((name) => path.join(TOOLS, scope, name, folder)),
);

/** A project that has `files`, the tools, and a copy of the built package. */
function project(files) {
  const dependencies = { defun: manifest.version };
  const folder = scratch({
    "package.json": JSON.stringify({ type: "module", dependencies }),
    ...files,
  });
  const modules = path.join(folder, "node_modules");
  for (const part of ["package.json", "dist"]) {
    fs.cpSync(path.join(ROOT, part), path.join(modules, "defun", part), { recursive: true });
  }
  for (const name of Object.keys(manifest.dependencies)) {
    const place = path.join(modules, "defun/node_modules", name);
    fs.cpSync(path.join(ROOT, "node_modules", name), place, { recursive: true });
  }
  for (const name of fs.readdirSync(TOOLS)) {
    fs.symlinkSync(path.join(TOOLS, name), path.join(modules, name));
  }
  return folder;
}

/** Gives `{status, stdout, stderr}`. No tool looks for updates or packages, or sends reports. */
function shell(cwd, command) {
  const env = {
    ...ENV,
    PATH: [...PROGRAMS, ENV.PATH].join(path.delimiter),
    HOME: scratch(),
    NO_COLOR: "1",
    DENO_NO_UPDATE_CHECK: "1",
    DO_NOT_TRACK: "1",
    npm_config_offline: "true",
    npm_config_update_notifier: "false",
  };
  // bash becomes a lone command, so that the timeout ends the command itself.
  return spawnSync("bash", ["-c", command], { cwd, env, encoding: "utf8", timeout: PATIENCE_MS });
}

function succeed(cwd, command) {
  const { status, stdout, stderr } = shell(cwd, command);
  assert.equal(status, 0, `${command} failed:\n${stdout}${stderr}`);
  return { stdout, stderr };
}

const bundle = (folder, file, format = "esm") =>
  buildSync({ entryPoints: [path.join(folder, file)], bundle: true, format, write: false })
    .outputFiles[0].text;

const fixture = (name) => fs.readFileSync(path.join(HERE, name), "utf8");

for (const runtime of ["bun", "deno"]) {
  describe(runtime, () => {
    const command = commandWith(`${runtime} `);

    it("runs on threads, saves and loads, and ends while its workers are idle", () => {
      const { stdout, stderr } = succeed(project(recipes("main.js")), command);
      assertPrinted(recipe("main.js"), stdout + stderr);
    });

    it("stays alive while its workers are busy or stopping", () => {
      const folder = project({
        "stress.js": fixture("../workers/stress.js"),
        "main.js": `import { stress } from "./stress.js";
          stress(1, 6).then(() => stress(2, 6)).then(console.log);`,
      });
      assert.deepEqual(succeed(folder, command), { stdout: "true\n", stderr: "" });
    });
  });
}

describe("Jest", () => {
  const command = commandWith("jest");
  const files = {
    ...recipes("jest.config.js", "polyfill.js", "square.test.js"),
    "realm.test.js": fixture("realm.js"),
  };
  const without = (setting) => ({
    ...files,
    "jest.config.js": files["jest.config.js"].replace(setting, ""),
  });

  it("runs defun with jsdom", () => {
    assert.match(succeed(project(files), command).stderr, /Test Suites: 2 passed, 2 total/);
  });

  it("runs defun with no DOM", () => {
    const folder = project(without(/(testEnvironment|setupFiles).*/g));
    assert.match(succeed(folder, command).stderr, /Test Suites: 2 passed, 2 total/);
  });

  it("is pointed to the page if the polyfill is left out", () => {
    assert.match(shell(project(without(/setupFiles.*/)), command).stderr, POINTER);
  });
});

it("Vitest runs defun with jsdom, and no set-up", () => {
  const folder = project({ "realm.test.js": fixture("realm.js") });
  const { stdout } = succeed(folder, "npx vitest run --globals --environment jsdom");
  assert.match(stdout, /Tests +6 passed \(6\)/);
});

describe("workerd", () => {
  // `workerd test` calls a Worker's test handler, which here sends requests to the recipe's Worker.
  const CONFIG = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [
      (name = "recipe", worker = (
        compatibilityDate = "2025-06-01", modules = [(name = "main", esModule = embed "bundle.js")])),
      (name = "client", worker = (
        compatibilityDate = "2025-06-01", modules = [(name = "main", esModule = embed "client.js")],
        bindings = [(name = "recipe", service = "recipe")])),
    ]);`;
  const CLIENT = `export default {
    async test(_, { recipe }) {
      const answers = [];
      // Enough for the function to get hot.
      for (let k = 1; k <= 300; k++) {
        const body = JSON.stringify([3 * k, 4 * k]);
        answers.push(await (await recipe.fetch("http://localhost", { method: "POST", body })).json() / k);
      }
      console.log([...new Set(answers)].join());
    },
  };`;
  function serve(worker) {
    const folder = project({ "worker.js": worker, "client.js": CLIENT, "config.capnp": CONFIG });
    fs.writeFileSync(path.join(folder, "bundle.js"), bundle(folder, "worker.js"));
    const { stdout, stderr } = shell(folder, "workerd test config.capnp client");
    return stdout + stderr;
  }

  it("answers requests", () => assert.match(serve(recipe("worker.js")), /^5$/m));

  it("is pointed to the page if the first op comes in a request", () => {
    assert.match(serve(recipe("worker.js").replace(/^df\..*/m, "")), POINTER);
  });
});

describe("an AudioWorklet", needsBrowser, () => {
  /** Sends a constant 0.25 through the processor. Gives the distinct samples that come out, or its error. */
  async function play(t, polyfill) {
    const folder = project({ ...recipes("processor.js"), "polyfill.js": polyfill });
    // An error in a worklet's module reaches only the developer tools, so this sends it to the page.
    const script = `try { ${bundle(folder, "processor.js", "iife")} } catch (error) {
      registerProcessor("distortion", class extends AudioWorkletProcessor {
        constructor() { super().port.postMessage(String(error)); }
        process() {}
      });
    }`;
    const server = http.createServer(({ url }, response) => {
      if (url === "/") response.writeHead(200, { "Content-Type": "text/html" }).end();
      else response.writeHead(200, { "Content-Type": "text/javascript" }).end(script);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const browser = await launchChromium();
    t.after(() => browser.close());
    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    const render = async () => {
      const context = new OfflineAudioContext(1, 128 * 2000, 48_000);
      await context.audioWorklet.addModule("/processor.js");
      const source = new ConstantSourceNode(context, { offset: 0.25 });
      const node = new AudioWorkletNode(context, "distortion");
      const failure = new Promise(
        (resolve) => (node.port.onmessage = node.onprocessorerror = resolve),
      );
      source.connect(node).connect(context.destination);
      source.start();
      const samples = (await context.startRendering()).getChannelData(0);
      if (samples.at(-1) !== 0) return [...new Set(samples)];
      const { data, message } = await failure;
      return data ?? message;
    };
    return page.evaluate(render);
  }

  it("processes audio", async (t) => {
    const samples = await play(t, recipe("polyfill.js"));
    assert.ok(samples.length === 1 && Math.abs(samples[0] - Math.tanh(1)) < 1e-6, `${samples}`);
  });

  it("is pointed to the page if the polyfill is left out", async (t) => {
    assert.match(await play(t, ""), POINTER);
  });
});

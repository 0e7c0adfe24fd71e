// defun on the GPU, beside the WebGPU back ends of the other libraries:
// npm run bench:gpu [-- WORKLOAD... --engine defun,tfjs --small --thorough --serve --write]
import { parseArgs } from "node:util";
import { launchChromium } from "../../wasm-tests/support/browser.js";
import { serve } from "../hosts.js";
import { publish, setting } from "../results.js";
import { describeAdapter } from "./adapter.js";
import { LIBRARIES } from "./report.js";
import { workloads } from "./workloads.js";

// Without these, a Chromium that has no window does not look for a GPU.
const HARDWARE_FLAGS = [
  "--enable-gpu",
  ...(process.platform === "linux"
    ? ["--use-angle=vulkan", "--enable-features=Vulkan", "--disable-vulkan-surface"]
    : []),
];

function refuse(message) {
  console.error(message);
  process.exit(2);
}

/** The page's query for some of the keys of `all`. */
function choose(key, names, all) {
  const unknown = names.find((name) => !Object.hasOwn(all, name));
  if (unknown !== undefined) {
    refuse(`There is no ${key} "${unknown}". There are ${Object.keys(all).join(", ")}.`);
  }
  return names.map((name) => `${key}=${name}`);
}

/** A Chromium with a GPU if there is one, and otherwise with its software adapter. */
async function launch(origin) {
  const browser = await launchChromium({ webgpu: true, flags: HARDWARE_FLAGS });
  const page = await browser.newPage();
  await page.goto(origin);
  const adapter = await page.evaluate(describeAdapter);
  await page.close();
  if (adapter && !adapter.isSoftware) return browser;
  await browser.close();
  // One dispatch may take so long there that Chromium would end it.
  return launchChromium({ webgpu: true, flags: ["--disable-gpu-watchdog"] });
}

async function drive(url, options) {
  const browser = await launch(url.origin);
  try {
    const page = await browser.newPage();
    await page.exposeFunction("onProgress", (text) => console.error(text));
    await page.goto(url.href);
    const { details, tables, problems } = await page.evaluate(() => globalThis.report);
    const results = { setting: setting(`Chromium ${browser.version()}`, ...details), tables };
    publish("gpu", results, { write: options.write && problems.length === 0 });
    for (const problem of problems) console.error(problem);
    if (problems.length > 0) process.exitCode = 1;
  } finally {
    await browser.close();
  }
}

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    engine: { type: "string" },
    small: { type: "boolean" },
    thorough: { type: "boolean" },
    serve: { type: "boolean" },
    write: { type: "boolean" },
  },
});
const query = [
  ...choose("workload", positionals, workloads),
  ...choose("engine", options.engine?.split(",") ?? [], LIBRARIES),
  ...["small", "thorough"].filter((flag) => options[flag]),
];
if (options.write && (query.length > 0 || options.serve)) {
  refuse("--write replaces the tables, so it takes no other option.");
}

const server = await serve(["gpu/page.js", "gpu/measure.js"]);
const url = new URL(`http://127.0.0.1:${server.address().port}/gpu/index.html`);
url.search = query.join("&");
if (options.serve)
  console.log(`Open ${url} in a browser that has WebGPU. Ctrl-C stops the server.`);
else await drive(url, options).finally(() => server.close());

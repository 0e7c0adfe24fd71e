// Headless browsers for the tests that need a page.
//
//   test("the page loads", needsBrowser, async (t) => {
//     const browser = await launchChromium();
//     t.after(() => browser.close());
//   });
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { chromium } from "playwright-core";
import { ROOT, scratch } from "./scratch.js";

/** The program that `variable` names, or else the first of `names` on PATH, or of `apps` on a Mac. */
function findProgram(variable, names, apps) {
  if (process.env[variable]) return process.env[variable];
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  return [
    ...names.flatMap((name) => directories.map((directory) => path.resolve(directory, name))),
    ...apps.map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`),
  ].find((file) => fs.existsSync(file));
}

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const NOT_FOUND = "no browser found: put chromium on PATH, or set CHROMIUM to its path";
const NO_FIREFOX = "no Firefox found: put firefox on PATH, or set FIREFOX to its path";

const executablePath = findProgram("CHROMIUM", NAMES, ["Chromium", "Google Chrome"]);
const firefox = findProgram("FIREFOX", ["firefox-esr", "firefox"], ["Firefox"]);

/** Options for `test` or `describe`: without a browser they skip, except in CI, where they fail. */
export const needsBrowser = { skip: executablePath || process.env.CI ? false : NOT_FOUND };
export const needsFirefox = { skip: firefox || process.env.CI ? false : NO_FIREFOX };
export const needsGraphviz = {
  skip: findProgram("DOT", ["dot"], []) || process.env.CI ? false : "no Graphviz: put dot on PATH",
};

// SwiftShader takes seconds to compile its own clearing of workgroup memory, so Dawn's is used.
const WITH_WEBGPU = [
  "--enable-unsafe-webgpu",
  "--disable-dawn-features=use_vulkan_zero_initialize_workgroup_memory_extension",
];

/** Gives a Playwright `Browser`, which the caller closes. With `webgpu` it has a software adapter. */
export async function launchChromium({ webgpu = false, flags = [] } = {}) {
  if (!executablePath) throw new Error(NOT_FOUND);
  // Playwright itself turns off background networking, updates, sync and the first-run page.
  const args = [...(webgpu ? WITH_WEBGPU : ["--disable-gpu"]), "--disable-quic", ...flags];
  return chromium.launch({ executablePath, args });
}

/** The test's own server is also the proxy, so nothing that Firefox does by itself leaves the machine. */
function preferencesFor(url) {
  const { hostname, port } = new URL(url);
  const proxy = {
    type: 1,
    http: hostname,
    http_port: Number(port),
    ssl: hostname,
    ssl_port: Number(port),
    failover_direct: false,
    allow_bypass: false,
  };
  return Object.entries(proxy).map(([name, value]) => [`network.proxy.${name}`, value]);
}

/** Gives a Puppeteer `Browser` for the server at `url`. Playwright cannot drive a stock Firefox. */
export async function launchFirefox(url) {
  if (!firefox) throw new Error(NO_FIREFOX);
  const puppeteer = createRequire(path.join(ROOT, "scripts/tools/"))("puppeteer-core");
  return puppeteer.launch({
    browser: "firefox",
    executablePath: firefox,
    extraPrefsFirefox: Object.fromEntries(preferencesFor(url)),
    env: { ...process.env, HOME: scratch() },
  });
}

/** Opens a page of the test's own server, in a Firefox that nothing drives. */
export async function openInFirefox(url) {
  if (!firefox) throw new Error(NO_FIREFOX);
  const lines = preferencesFor(url).map(
    ([name, value]) => `user_pref("${name}", ${JSON.stringify(value)});`,
  );
  const profile = scratch({ "user.js": lines.join("\n") });
  const args = ["--headless", "--no-remote", "--profile", profile, url];
  const child = spawn(firefox, args, { stdio: "ignore", env: { ...process.env, HOME: profile } });
  const exited = once(child, "exit");
  return { close: () => child.kill() && exited };
}

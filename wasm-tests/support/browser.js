// Headless Chromium for the tests that need a page.
//
//   test("the page loads", needsBrowser, async (t) => {
//     const browser = await launchChromium();
//     t.after(() => browser.close());
//   });
import fs from "node:fs";
import path from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const MAC_APPS = ["Chromium", "Google Chrome"];
const NOT_FOUND = "no browser found: put chromium on PATH, or set CHROMIUM to its path";

function findChromium() {
  if (process.env.CHROMIUM) return process.env.CHROMIUM;
  const directories = (process.env.PATH ?? "").split(path.delimiter);
  return [
    ...NAMES.flatMap((name) => directories.map((directory) => path.resolve(directory, name))),
    ...MAC_APPS.map((app) => `/Applications/${app}.app/Contents/MacOS/${app}`),
  ].find((file) => fs.existsSync(file));
}

const executablePath = findChromium();

/** Options for `test` or `describe`: without a browser they skip, except in CI, where they fail. */
export const needsBrowser = { skip: executablePath || process.env.CI ? false : NOT_FOUND };

/** Gives a Playwright `Browser`, which the caller closes. */
export async function launchChromium() {
  if (!executablePath) throw new Error(NOT_FOUND);
  // Playwright itself turns off background networking, updates, sync and the first-run page.
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

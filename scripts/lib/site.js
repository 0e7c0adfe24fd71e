// The playground's production build, as one product of the cache, for all of its tests to share.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { zipSync } from "fflate";
import { cached } from "./cache.js";
import { listFiles } from "./files.js";
import { run } from "./run.js";

const SCRIPT = fileURLToPath(import.meta.url);
const ROOT = path.resolve(SCRIPT, "../../..");
const WEB = path.join(ROOT, "web");

/** @param {string} output */
async function build(output) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "defun-site-"));
  try {
    const vite = ["node_modules/vite/bin/vite.js", "build", "--logLevel", "error"];
    await run(process.execPath, [...vite, "--outDir", directory], { cwd: WEB });
    const entries = listFiles(directory).map((file) => [
      path.relative(directory, file),
      fs.readFileSync(file),
    ]);
    fs.writeFileSync(output, zipSync(Object.fromEntries(entries), { level: 0 }));
  } finally {
    fs.rmSync(directory, { recursive: true });
  }
}

/** The path of a zip of the site. */
export function siteZip() {
  const files = [
    ...listFiles(WEB).filter((file) => !file.startsWith(path.join(WEB, "dist", path.sep))),
    ...listFiles(path.join(ROOT, "dist")),
    ...["package.json", "package-lock.json"].map((name) => path.join(ROOT, name)),
    SCRIPT,
  ];
  return cached("playground.zip", { settings: null, files }, build);
}

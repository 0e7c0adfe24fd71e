// Installs the locked dependencies of each directory named, unless they are already there.
import fs from "node:fs";
import path from "node:path";
import { readJson } from "./lib/files.js";
import { main, runVisibly } from "./lib/run.js";

const NPM_FLAGS = [
  // No dependency needs an install script, and our own `prepare` would start a second build.
  "--ignore-scripts",
  // An npm that runs this script hands down its own options, such as those of `pack --dry-run`.
  "--include=dev",
  "--no-dry-run",
  "--no-global",
  "--no-audit",
  "--no-fund",
];

/** @param {string} directory */
function isInstalled(directory) {
  const { packages } = readJson(path.join(directory, "package-lock.json"));
  return Object.entries(packages).every(([place, { version, optional, link }]) => {
    if (!place.startsWith("node_modules/") || optional) return true;
    const manifest = path.join(directory, place, "package.json");
    return fs.existsSync(manifest) && (link || readJson(manifest).version === version);
  });
}

await main(() => {
  for (const directory of process.argv.slice(2)) {
    if (!fs.existsSync(path.join(directory, "package.json")) || isInstalled(directory)) continue;
    console.error(`Installing the dependencies of ${path.join(directory, "package.json")}.`);
    runVisibly("npm", ["ci", ...NPM_FLAGS], { cwd: directory, stdio: ["ignore", 2, 2] });
  }
});

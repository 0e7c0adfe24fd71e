// File helpers for the scripts. Paths are relative to the repository's root, where they all run.
import fs from "node:fs";
import path from "node:path";

/**
 * The files below `directory` whose path matches `pattern`, sorted.
 * @param {string} directory
 * @param {RegExp} [pattern]
 * @returns {string[]}
 */
export function listFiles(directory, pattern = /./) {
  if (!fs.existsSync(directory)) return [];
  return fs
    .readdirSync(directory, { withFileTypes: true })
    .flatMap((entry) => {
      const file = path.posix.join(directory, entry.name);
      if (entry.name === "node_modules") return [];
      if (entry.isDirectory()) return listFiles(file, pattern);
      return pattern.test(file) ? [file] : [];
    })
    .sort();
}

/** @param {string} file */
export const readText = (file) => fs.readFileSync(file, "utf8");

/** @param {string} file */
export const readJson = (file) => JSON.parse(readText(file));

/**
 * Leaves an up-to-date file alone, so that watchers and running tests are not disturbed.
 * @param {string} file
 * @param {string} text
 */
export function writeIfChanged(file, text) {
  if (fs.existsSync(file) && readText(file) === text) return;
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, text);
}

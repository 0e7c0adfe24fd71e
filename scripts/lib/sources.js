// Which files the formatters and linters look at.
import fs from "node:fs";
import path from "node:path";
import { Failure, run } from "./run.js";

/** @param {string[]} args */
const git = async (...args) => (await run("git", args)).split("\0");

/**
 * The files that git tracks or would track, by language: all of them, those at or below the given
 * paths, or with "--changed" those that differ from the branch main.
 * @param {string[]} args
 */
export async function selectSources(args) {
  const paths = args.filter((arg) => arg !== "--changed");
  const missing = paths.find((name) => !fs.existsSync(name));
  if (missing) throw new Failure(`There is no ${path.resolve(missing)}.`);

  const known = args.includes("--changed")
    ? await git("diff", "-z", "--name-only", "--merge-base", "main", "--", ...paths)
    : await git("ls-files", "-z", "--", ...paths);
  const added = await git("ls-files", "-z", "--others", "--exclude-standard", "--", ...paths);
  const files = [...known, ...added].filter((file) => fs.existsSync(file));
  return {
    c: files.filter((file) => /\.(c|h|inc)$/.test(file)),
    web: files.filter((file) => /\.([cm]?js|tsx?|json|css)$/.test(file)),
    shell: files.filter((file) => file.endsWith(".sh") || file === ".ci/run"),
  };
}

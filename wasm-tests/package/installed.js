// A project outside the checkout that has installed the packed package.
import fs from "node:fs";
import path from "node:path";
import { ROOT, run, scratch } from "../support/scratch.js";

export const manifest = JSON.parse(fs.readFileSync(path.join(ROOT, "package.json")));

/** Such as "defun" and "defun/nn". */
export const ENTRIES = Object.keys(manifest.exports)
  .filter((entry) => !entry.endsWith(".json"))
  .map((entry) => path.posix.join("defun", entry));

/** Those that a page would bundle: all but AutoGraph's tools for the build. */
export const BROWSER_ENTRIES = ENTRIES.filter(
  (entry) => !/autograph(\/plugin|\/register)?$/.test(entry),
);

export const tool = (file) => path.join(ROOT, "scripts/tools/node_modules", file);

// The npm that runs the tests hands down its options, and node:test its channel.
export const ENV = Object.fromEntries(
  Object.entries(process.env).filter(
    ([name]) => !/^(npm_(package|lifecycle|config_local)|NODE_TEST)/.test(name),
  ),
);

/** Gives `{tarball, files}`. It packs dist/ as it is, since other tests are using that. */
export function pack() {
  const directory = scratch();
  const command = ["npm", "pack", "--ignore-scripts", "--json", "--pack-destination", directory];
  const [{ filename, files }] = JSON.parse(run(ROOT, command, ENV));
  return { tarball: path.join(directory, filename), files: files.map((file) => file.path) };
}

/** Gives the directory of a new project with `files`, after `npm install source`. */
export function install(source, files = {}) {
  const project = scratch({ "package.json": '{"type": "module"}', ...files });
  run(project, ["npm", "install", "--prefer-offline", "--no-audit", "--no-fund", source], ENV);
  return project;
}

/** An expression on `df` that traces, calls back and runs, and gives 15. */
export const FIFTEEN = `df.fn((x) => df.host((y) => y, [x.mul(2).add(1)], df.spec([3])).sum())(df.tensor([1, 2, 3])).item()`;

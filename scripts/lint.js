// Lints all the code, the files and directories named, or with --changed what differs from main.
import fs from "node:fs";
import { C_FLAGS, CORE, includesOf, withHeaders } from "./lib/c.js";
import { cached } from "./lib/cache.js";
import { checkImports } from "./lib/layers.js";
import { all, bin, Failure, main, run } from "./lib/run.js";
import { selectSources } from "./lib/sources.js";

// A folder of the core may include itself and those before it.
// So the compiler's plan knows no target.
const LAYERS = [
  ..."base kernels value graph grad ops vmap jvp passes".split(" "),
  ..."compile/plan compile/wasm compile exec trace abi".split(" "),
  ..."gpu/plan gpu/wgsl gpu/kernels gpu/run gpu/abi".split(" "),
];

/** @param {string} file a path below the core */
const layerOf = (file) => LAYERS.findIndex((layer) => file.startsWith(`${CORE}/${layer}/`));

/** @param {string} file */
async function checkLayering(file) {
  const order = `The layers are: ${LAYERS.join(", ")}.`;
  if (layerOf(file) < 0) throw new Failure(`${file} is in no layer. ${order}`);
  const later = includesOf(file).filter((header) => layerOf(header) > layerOf(file));
  if (later.length > 0) throw new Failure(`${file} must not include ${later.join(", ")}. ${order}`);
}

/**
 * clang-tidy is slow, so a clean result is remembered until the file or one of its headers changes.
 * @param {string[]} sources
 */
async function tidy(sources) {
  const version = await run("clang-tidy", ["--version"]);
  await all(
    sources.map((source) => {
      const args = ["--quiet", source, "--", ...C_FLAGS];
      const inputs = { settings: [version, args], files: [".clang-tidy", ...withHeaders(source)] };
      return cached("tidy", inputs, async (marker) =>
        fs.writeFileSync(marker, await run("clang-tidy", args)),
      );
    }),
  );
}

await main(async () => {
  const { c, web, shell } = await selectSources(process.argv.slice(2));
  /** @type {Promise<unknown>[]} */
  const jobs = [];
  if (c.length > 0) {
    jobs.push(
      run("clang-format", ["--dry-run", "--Werror", ...c]),
      ...c.filter((file) => file.startsWith(CORE)).map(checkLayering),
      tidy(c.filter((file) => file.endsWith(".c"))),
    );
  }
  if (web.length > 0) {
    jobs.push(
      run(bin("biome"), ["check", "--error-on-warnings", "--no-errors-on-unmatched", ...web]),
    );
  }
  if (web.some((file) => file.startsWith("src/js/"))) jobs.push(checkImports());
  if (shell.length > 0) jobs.push(run("shellcheck", shell));
  await all(jobs);
  console.log(`Lint found nothing in ${c.length + web.length + shell.length} files.`);
});

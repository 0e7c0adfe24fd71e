// Turns src/js into dist/: core.js, one small bundle for each entry that package.json exports, and
// the declarations.
import fs from "node:fs";
import path from "node:path";
import * as esbuild from "esbuild";
import { cached } from "./cache.js";
import { listFiles, readJson, readText, writeIfChanged } from "./files.js";
import { mangle } from "./mangle.js";
import { all, bin, Failure, run } from "./run.js";

const SOURCE = "src/js";

// Bundles of their own, so that their long strings are not broken into lines.
const BINARIES = ["generated/wasm.js", "generated/jpeg.js", "generated/gpu.js"];

const CORE = "core.js";

// Each of these holds a public entry together with what later entries may use of its insides.
const SHARED = [CORE, "saved-model/shared.js"];

// These call nothing of the core, so they need no markers, which would import it. AutoGraph's
// transform runs inside bundlers.
const WITHOUT_CORE = /^(generated|autograph)\/\w+\.js$/;

// Packages that go into the bundle that uses them. Papa Parse is no ES module, so a page without a
// bundler could not import it; this build of it asks for nothing of Node's.
const EMBEDDED = { papaparse: "./node_modules/papaparse/papaparse.min.js" };

/** The bundles, as paths below both src/js and dist. */
function bundleNames() {
  const entries = Object.values(readJson("package.json").exports).flatMap((target) =>
    target.default ? [path.posix.relative("dist", target.default)] : [],
  );
  return [...BINARIES, ...[...SHARED, ...entries].filter((name) => fs.existsSync(sourceOf(name)))];
}

/** @param {string} name */
const sourceOf = (name) => path.posix.join(SOURCE, name.replace(/\.js$/, ".ts"));

/**
 * @param {string} from
 * @param {string} to
 */
function specifier(from, to) {
  const relative = path.posix.relative(path.posix.dirname(from), to);
  return relative.startsWith(".") ? relative : `./${relative}`;
}

/**
 * Code for the two ends of a bundle, which tells source.ts that the lines between are not the user's.
 * @param {string} name
 */
function markers(name) {
  const link = name === CORE ? "" : `import { ownLines } from "${specifier(name, CORE)}";`;
  return {
    banner: { js: "const firstLine = new Error();" },
    footer: { js: `${link}ownLines(firstLine, new Error());` },
  };
}

/**
 * Leaves each import of another bundle as an import, so that there is one copy of its state.
 * @param {string} name the bundle being made
 * @param {Map<string, string>} homes the bundle of each module that others import
 * @returns {esbuild.Plugin}
 */
const linkBundles = (name, homes) => ({
  name: "link-bundles",
  setup(build) {
    build.onResolve({ filter: /^\..*\.js$/ }, (request) => {
      const target = path.relative(SOURCE, path.join(request.resolveDir, request.path));
      const home = homes.get(target);
      if (!home || home === name) return undefined;
      return { path: specifier(name, home), external: true };
    });
  },
});

/**
 * @param {string} name
 * @param {Map<string, string>} homes
 * @param {boolean} release
 */
async function bundle(name, homes, release) {
  const result = await esbuild
    .build({
      absWorkingDir: process.cwd(),
      entryPoints: [sourceOf(name)],
      bundle: true,
      format: "esm",
      platform: "neutral",
      target: "es2022",
      packages: "external",
      alias: EMBEDDED,
      // Or it would give itself to a page's AMD loader.
      define: { define: "undefined" },
      plugins: [linkBundles(name, homes)],
      ...(WITHOUT_CORE.test(name) ? {} : markers(name)),
      minifySyntax: release && name === CORE,
      metafile: true,
      write: false,
    })
    .catch(() => {
      // esbuild has printed the errors.
      throw new Failure(`Could not bundle ${sourceOf(name)}.`);
    });
  const { inputs, outputs } = result.metafile;
  const { exports } = Object.values(outputs)[0];
  return { name, text: result.outputFiles[0].text, inputs: Object.keys(inputs), exports };
}

/**
 * The modules that a shared bundle exports whole: the public interface, and the internal one.
 * @param {string} shared
 */
const interfacesOf = (shared) =>
  [...readText(sourceOf(shared)).matchAll(/^export \* from "(\.\/(?:index|internal)\.js)"/gm)].map(
    ([, name]) => path.posix.join(path.posix.dirname(shared), name),
  );

/**
 * An entry that is part of a shared bundle only names its exports from there.
 * @param {Awaited<ReturnType<typeof bundle>>} entry
 * @param {string} home
 */
const forwarding = ({ name, exports }, home) => ({
  name,
  text: `export {\n${exports.map((key) => `  ${key},\n`).join("")}} from "${specifier(name, home)}";\n`,
  inputs: [],
});

/** @param {{name: string, inputs: string[]}[]} bundles */
function checkNothingIsBundledTwice(bundles) {
  const owners = new Map();
  for (const { name, inputs } of bundles) {
    for (const input of inputs) {
      const owner = owners.get(input);
      if (owner)
        throw new Failure(`${input} is part of ${owner}: ${name} must import it from there.`);
      owners.set(input, name);
    }
  }
}

/**
 * Checks the types, and gives the text of each declaration file by its path below dist.
 * @returns {Promise<Record<string, string>>}
 */
async function declarations() {
  const directory = "build/types";
  const args = ["--noEmit", "false", "--emitDeclarationOnly", "--outDir", directory];
  const inputs = {
    settings: args,
    files: ["tsconfig.json", "package-lock.json", ...listFiles(SOURCE)],
  };
  const product = await cached("declarations.json", inputs, async (output) => {
    fs.rmSync(directory, { recursive: true, force: true });
    await run(bin("tsc"), args);
    const files = listFiles(directory).map((file) => [
      path.relative(directory, file),
      readText(file),
    ]);
    fs.writeFileSync(output, JSON.stringify(Object.fromEntries(files)));
  });
  return readJson(product);
}

/** @param {boolean} release whether to write declarations, and compact code */
export async function buildDist(release) {
  const names = bundleNames();
  const homes = new Map(names.map((name) => [name, name]));
  for (const shared of names.filter((name) => SHARED.includes(name))) {
    for (const name of interfacesOf(shared)) homes.set(name, shared);
  }
  const bundles = await all(
    names.map(async (name) => {
      const made = await bundle(name, homes, release);
      const home = homes.get(name) ?? name;
      return home === name ? made : forwarding(made, home);
    }),
  );
  checkNothingIsBundledTwice(bundles);

  const files = release ? await declarations() : {};
  for (const { name, text } of bundles) files[name] = text;
  // The other entries have comments that tell bundlers to leave an import alone.
  if (release) files[CORE] = await mangle(files[CORE], files);
  for (const [name, text] of Object.entries(files)) writeIfChanged(`dist/${name}`, text);

  // A build without declarations leaves the last ones for editors to use.
  for (const file of listFiles("dist", release ? /./ : /\.js$/)) {
    if (!Object.hasOwn(files, path.relative("dist", file))) fs.rmSync(file);
  }
}

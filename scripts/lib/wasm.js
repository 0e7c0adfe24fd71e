// Compiles, links and optimises the core into a WebAssembly module, and its part for the GPU into
// a second, which is linked to the first when it is loaded.
import fs from "node:fs";
import path from "node:path";
import { CORE, compile, coreSources, gpuSources } from "./c.js";
import { cached } from "./cache.js";
import { readJson } from "./files.js";
import { all, bin, Failure, run } from "./run.js";

const PAGE_BYTES = 65536;
export const MEMORY_PAGES = { initial: 64, maximum: 65536 };

const ALLOWED_IMPORTS = [
  "env.memory",
  "env.renewViews",
  "env.now",
  "env.emscripten_notify_memory_growth",
];

// By the start of a path, where the first that fits counts. The loops over elements and over a graph's
// nodes are compiled for speed, and unrolled only where they ask for it. What runs once for each graph
// is compiled for size, and the rest gets a balance of the two.
const LEVELS = [
  { flags: ["-O3", "-fno-unroll-loops"], paths: ["kernels/", "exec/"] },
  { flags: ["-Os"], paths: ["compile/wasm/launch.c"] },
  { flags: ["-Oz"], paths: ["grad/", "vmap/", "jvp/", "passes/", "compile/", "ops/control/"] },
];

/** @param {string} source */
const levelFor = (source) =>
  LEVELS.find(({ paths }) => paths.some((start) => source.startsWith(`${CORE}/${start}`)))
    ?.flags ?? ["-Os"];

const FEATURE_FLAGS = ["-msimd128", "-mbulk-memory", "-mnontrapping-fptoint", "-matomics"];

// Otherwise a thread-local of another file is reached through an address that the linker leaves
// unset on the first thread.
const TLS_FLAG = "-ftls-model=local-exec";

const LINK_FLAGS = [
  // Above -O1 emcc runs its own Binaryen, which in conda-forge's package is too old for it.
  "-O1",
  "-Wno-version-check",
  "--profiling-funcs",
  "--no-entry",
  // Otherwise a call of a function under another signature links, and traps when it runs.
  "-Wl,--fatal-warnings",
  "-sSTANDALONE_WASM",
  "-sIMPORTED_MEMORY",
  "-sALLOW_MEMORY_GROWTH",
  `-sINITIAL_MEMORY=${MEMORY_PAGES.initial * PAGE_BYTES}`,
  `-sMAXIMUM_MEMORY=${MEMORY_PAGES.maximum * PAGE_BYTES}`,
  "-sSTACK_SIZE=1MB",
  // Emitted functions are added to it.
  "-sALLOW_TABLE_GROWTH",
  // The stack grows down, so an overflow traps and cannot reach the data above it.
  "-Wl,--stack-first",
  // The C library is the one for a single thread: the core locks around its allocator.
  "-Wl,--shared-memory,--no-check-features",
  "-Wl,--export=__wasm_init_tls,--export=__tls_size",
];

// A shared library over the core's memory, table and stack, which imports what it calls.
const GPU_FLAGS = ["-Oz", "-fPIC", "-fvisibility=hidden"];
const GPU_LINK_FLAGS = [
  "--shared",
  "--experimental-pic",
  "--Bsymbolic",
  "--unresolved-symbols=import-dynamic",
  "--fatal-warnings",
  "--shared-memory",
  "--no-check-features",
  `--max-memory=${MEMORY_PAGES.maximum * PAGE_BYTES}`,
];
// What the loader provides, and not the core.
const LOADER_SYMBOLS = ["memory", "__indirect_function_table", "__memory_base", "__table_base"];

const WASM_OPT_FLAGS = [
  "-Oz",
  "--converge",
  // The lowest addresses are the far end of the stack.
  "--low-memory-unused",
  "--strip-debug",
  "--strip-producers",
  "--strip-target-features",
  "--enable-simd",
  "--enable-threads",
  "--enable-bulk-memory",
  "--enable-nontrapping-float-to-int",
  "--enable-sign-ext",
  "--enable-mutable-globals",
];

/**
 * Asks emcc how it calls clang. Calling clang directly saves a start of Python for each file.
 * @param {string} directory where emcc is
 */
async function openEmscripten(directory) {
  // The toolchain may bring its own Python and Node: only its own programs get them on PATH.
  const env = { ...process.env, PATH: directory + path.delimiter + process.env.PATH };
  const emccPath = fs.realpathSync(path.join(directory, "emcc"));
  /** @type {(tool: string, args: string[]) => Promise<string>} */
  const call = (tool, args) => run(path.join(directory, tool), args, { env });

  const identity = [emccPath, fs.statSync(emccPath).ctimeMs];
  const answers = await cached("emscripten.json", { settings: identity }, async (output) => {
    // The first use of a new toolchain installs its system headers.
    await call("emcc", ["-E", "-x", "c", "/dev/null"]);
    const [version, llvm, flags] = await all([
      call("emcc", ["--version"]),
      call("em-config", ["LLVM_ROOT"]),
      call("emcc", ["--cflags"]),
    ]);
    fs.writeFileSync(output, JSON.stringify({ version, llvm, flags }));
  });

  /** @type {{version: string, llvm: string, flags: string}} */
  const { version, llvm, flags } = readJson(answers);
  return {
    clang: { command: path.join(llvm.trim(), "clang"), version },
    linker: path.join(llvm.trim(), "wasm-ld"),
    // As a shell would split them: a path with a space in it comes in quotes.
    flags: (flags.match(/(?:'[^']*'|"[^"]*"|\S)+/g) ?? []).map((flag) =>
      flag.replace(/(["'])(.*?)\1/g, "$2"),
    ),
    /** @param {string[]} args */
    emcc: (args) => call("emcc", args),
  };
}

/** @param {string} file */
const importsOf = (file) =>
  WebAssembly.Module.imports(new WebAssembly.Module(fs.readFileSync(file)));

/** @param {string} file */
function checkImports(file) {
  const unwanted = importsOf(file)
    .filter(({ module }) => module !== "engine")
    .map(({ module, name }) => `${module}.${name}`)
    .filter((name) => !ALLOWED_IMPORTS.includes(name));
  if (unwanted.length > 0) {
    throw new Failure(
      `The core must not import ${unwanted.join(", ")}.\n` +
        "Look for a call that needs a system, such as printf, assert, abort, exit or time.",
    );
  }
}

/**
 * The core's functions and data that the GPU's module uses.
 * @param {string} file
 */
function symbolsNeededBy(file) {
  const imports = importsOf(file);
  const pointed = imports.find(({ module }) => module === "GOT.func");
  if (pointed) {
    throw new Failure(`The GPU's module cannot take the address of the core's ${pointed.name}.`);
  }
  return imports
    .filter(({ module, name }) => module !== "driver" && !LOADER_SYMBOLS.includes(name))
    .map(({ name }) => name);
}

/** @param {string} linked */
function optimized(linked) {
  const args = [linked, ...WASM_OPT_FLAGS];
  const { version } = readJson("node_modules/binaryen/package.json");
  return cached("optimized.wasm", { settings: [version, args] }, (output) =>
    run(bin("wasm-opt"), [...args, "-o", output]),
  );
}

/**
 * Gives the paths of the core's module and of the GPU's.
 * @param {string} emscripten the directory of emcc
 * @param {boolean} optimize whether to run wasm-opt
 */
export async function buildWasm(emscripten, optimize) {
  const { clang, linker, flags, emcc } = await openEmscripten(emscripten);
  /** @type {(sources: string[], own: (source: string) => string[]) => Promise<string[]>} */
  const compileAll = (sources, own) =>
    all(
      sources.map((source) => compile(clang, [...flags, ...FEATURE_FLAGS, ...own(source)], source)),
    );

  const gpuArgs = [...(await compileAll(gpuSources(), () => GPU_FLAGS)), ...GPU_LINK_FLAGS];
  const gpu = await cached("gpu.wasm", { settings: gpuArgs }, (output) =>
    run(linker, [...gpuArgs, "-o", output]),
  );

  const objects = await compileAll(coreSources(), (source) => [TLS_FLAG, ...levelFor(source)]);
  const exports = symbolsNeededBy(gpu).map((name) => `-Wl,--export=${name}`);
  const coreArgs = [...objects, ...FEATURE_FLAGS, ...LINK_FLAGS, ...exports.sort()];
  const core = await cached("linked.wasm", { settings: coreArgs }, (output) =>
    emcc([...coreArgs, "-o", output]),
  );
  checkImports(core);
  return optimize ? all([core, gpu].map(optimized)) : [core, gpu];
}

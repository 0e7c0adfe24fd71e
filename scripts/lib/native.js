// Building the core for this machine under ASan and UBSan, for the native tests and the fuzzers.
import fs from "node:fs";
import { compile, coreSources, gpuSources } from "./c.js";
import { cached, pruneCache } from "./cache.js";
import { all, Failure, run, runVisibly } from "./run.js";

const SANITIZERS = [
  "-fsanitize=address,undefined,float-cast-overflow",
  "-fno-sanitize-recover=all",
];
const FLAGS = [...SANITIZERS, "-DDF_SANITIZED", "-O1", "-g1", "-fno-omit-frame-pointer"];

/** The first compiler that can link with the sanitizers, whose runtime is often a package apart. */
async function findCompiler(/** @type {string[]} */ usual) {
  const candidates = process.env.CC ? [process.env.CC] : usual;
  for (const command of candidates) {
    try {
      const compiler = { command, version: await run(command, ["--version"]) };
      await cached("probe", { settings: [compiler, SANITIZERS] }, (output) => {
        fs.writeFileSync("build/probe.c", "int main(void) { return 0; }\n");
        return run(command, [...SANITIZERS, "build/probe.c", "-o", output]);
      });
      return compiler;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
    }
  }
  throw new Failure(`The native tests need ${candidates.join(" or ")}, with ASan and UBSan.`);
}

/**
 * Links `sources` with the core, without its exports.
 * @param {string} program
 * @param {string[]} sources
 * @param {{compilers?: string[], flags?: string[], linkFlags?: string[]}} options
 */
export async function buildNative(
  program,
  sources,
  { compilers = ["clang", "gcc"], flags = [], linkFlags = [] } = {},
) {
  fs.mkdirSync("build", { recursive: true });
  const compiler = await findCompiler(compilers);
  const core = [...coreSources(), ...gpuSources()].filter((source) => !source.includes("/abi/"));
  const objects = await all(
    [...core, ...sources].map((source) => compile(compiler, [...FLAGS, ...flags], source)),
  );
  await run(compiler.command, [...SANITIZERS, ...objects, ...linkFlags, "-lm", "-o", program]);
  await pruneCache();
}

/**
 * @param {string} program
 * @param {string[]} args
 * @param {Record<string, string>} variables
 */
export function runNative(program, args, variables = {}) {
  const env = {
    // The core must see a refused allocation as NULL, as it does in WebAssembly.
    ASAN_OPTIONS: "allocator_may_return_null=1",
    UBSAN_OPTIONS: "print_stacktrace=1",
    ...process.env,
    ...variables,
  };
  runVisibly(program, args, { env });
}

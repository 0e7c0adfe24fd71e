// Builds the core and wasm-tests/native for this machine under ASan and UBSan, and runs the tests.
// Arguments select the tests whose file or name contains one of them. CC chooses the compiler.
import fs from "node:fs";
import { CORE, compile, coreSources } from "./lib/c.js";
import { cached, pruneCache } from "./lib/cache.js";
import { listFiles } from "./lib/files.js";
import { all, Failure, main, run, runVisibly } from "./lib/run.js";

const PROGRAM = "build/native-tests";
const SANITIZERS = [
  "-fsanitize=address,undefined,float-cast-overflow",
  "-fno-sanitize-recover=all",
];
const FLAGS = [...SANITIZERS, "-DDF_SANITIZED", "-O1", "-g1", "-fno-omit-frame-pointer"];

/** The first compiler that can link with the sanitizers, whose runtime is often a package apart. */
async function findCompiler() {
  const candidates = process.env.CC ? [process.env.CC] : ["clang", "gcc"];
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

await main(async () => {
  fs.mkdirSync("build", { recursive: true });
  const compiler = await findCompiler();
  const sources = [
    ...coreSources().filter((source) => !source.startsWith(`${CORE}/abi/`)),
    ...listFiles("wasm-tests/native", /\.c$/),
  ];
  const objects = await all(sources.map((source) => compile(compiler, FLAGS, source)));
  await run(compiler.command, [...SANITIZERS, ...objects, "-lm", "-o", PROGRAM]);
  await pruneCache();

  const env = {
    // The core must see a refused allocation as NULL, as it does in WebAssembly.
    ASAN_OPTIONS: "allocator_may_return_null=1",
    UBSAN_OPTIONS: "print_stacktrace=1",
    ...process.env,
  };
  runVisibly(PROGRAM, process.argv.slice(2), { env });
});

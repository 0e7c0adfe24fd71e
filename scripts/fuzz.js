// Runs a target of wasm-tests/native/fuzz under libFuzzer, which needs clang. Arguments after the
// target's name go to libFuzzer: `npm run fuzz -- graph -max_total_time=600`.
import fs from "node:fs";
import { listFiles } from "./lib/files.js";
import { buildNative, runNative } from "./lib/native.js";
import { Failure, main } from "./lib/run.js";

const PROGRAM = "build/fuzzer";
const TARGETS = ["graph", "vocabulary"];

await main(async () => {
  const [target, ...args] = process.argv.slice(2);
  if (!TARGETS.includes(target)) throw new Failure(`Name a target: ${TARGETS.join(" or ")}.`);
  const sources = ["wasm-tests/fuzz/entry.c", ...listFiles("wasm-tests/native/fuzz", /\.c$/)];
  await buildNative(PROGRAM, sources, {
    compilers: ["clang"],
    flags: ["-fsanitize=fuzzer-no-link"],
    linkFlags: ["-fsanitize=fuzzer"],
  });
  const corpus = `build/corpus/${target}`;
  fs.mkdirSync(corpus, { recursive: true });
  const usual = ["-artifact_prefix=build/", "-max_len=1024", "-len_control=0", "-timeout=20"];
  const repeats = args.some((arg) => !arg.startsWith("-"));
  runNative(PROGRAM, [...usual, ...args, ...(repeats ? [] : [corpus])], { FUZZ_TARGET: target });
});

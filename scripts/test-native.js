// Builds the core and wasm-tests/native for this machine under ASan and UBSan, and runs the tests.
// Arguments select the tests whose file or name contains one of them. CC chooses the compiler.
import { listFiles } from "./lib/files.js";
import { buildNative, runNative } from "./lib/native.js";
import { main } from "./lib/run.js";

const PROGRAM = "build/native-tests";

await main(async () => {
  await buildNative(PROGRAM, listFiles("wasm-tests/native", /\.c$/));
  runNative(PROGRAM, process.argv.slice(2));
});

// The steps of the build. Run it through build.sh, which provides the toolchain.
import { parseArgs } from "node:util";
import { buildDist } from "./lib/bundle.js";
import { pruneCache } from "./lib/cache.js";
import { embedJpegDecoder, generateSources } from "./lib/generate.js";
import { main } from "./lib/run.js";
import { buildWasm } from "./lib/wasm.js";

await main(async () => {
  const { emscripten = "", dev } = parseArgs({
    options: { emscripten: { type: "string" }, dev: { type: "boolean" } },
  }).values;
  const wasm = await buildWasm(emscripten, !dev);
  await generateSources(wasm);
  await embedJpegDecoder();
  await buildDist(!dev);
  await pruneCache();
});

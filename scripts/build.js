// The steps of the build. Run it through build.sh, which provides the toolchain.
import { parseArgs } from "node:util";
import { buildDist } from "./lib/bundle.js";
import { pruneCache } from "./lib/cache.js";
import { embedGpuModule, embedJpegDecoder, generateSources } from "./lib/generate.js";
import { main } from "./lib/run.js";
import { buildWasm } from "./lib/wasm.js";

await main(async () => {
  const { emscripten = "", dev } = parseArgs({
    options: { emscripten: { type: "string" }, dev: { type: "boolean" } },
  }).values;
  const [core, gpu] = await buildWasm(emscripten, !dev);
  await generateSources(core);
  await embedGpuModule(gpu);
  await embedJpegDecoder();
  await buildDist(!dev);
  await pruneCache();
});

// Runs the node:test suites against dist/. Arguments select the files whose path contains one of
// them, "--long" selects the long ones, and others that start with "--" go to Node.
import os from "node:os";
import { pathToFileURL } from "node:url";
import { listFiles } from "./lib/files.js";
import { Failure, main, runVisibly } from "./lib/run.js";
import { siteZip } from "./lib/site.js";

// Soaks, sweeps, whole builds and the slower browser tests, which `npm run test:long` runs so that `npm test` stays short.
const LONG = [
  "build/miniature",
  "gpu/models",
  "gpu/recorded",
  "gpu/training",
  "grad/rules",
  "linalg/gradients",
  "package/autograph",
  "package/browsers",
  "package/install",
  "playground/debugger",
  "playground/examples",
  "playground/fine-tune",
  "playground/firefox",
  "playground/gpu-examples",
  "playground/output",
  "playground/reruns",
  "playground/table",
  "robustness/allocations",
  "robustness/soak",
  "saved-model/fuzz",
  "transforms/allocations",
  "transforms/vmap-ops",
];

/** @type {(file: string, parts: string[]) => boolean} */
const matches = (file, parts) => parts.some((part) => file.includes(part));

await main(async () => {
  const args = process.argv.slice(2);
  const options = args.filter((arg) => arg.startsWith("--") && arg !== "--long");
  const filters = args.filter((arg) => !arg.startsWith("--"));
  const files = listFiles("wasm-tests", /\.test\.js$/).filter((file) =>
    filters.length > 0 ? matches(file, filters) : matches(file, LONG) === args.includes("--long"),
  );
  if (files.length === 0) throw new Failure(`No test file matches ${filters.join(" or ")}.`);
  if (!options.some((option) => option.startsWith("--test-reporter"))) {
    options.push("--test-reporter=spec");
  }
  // Node's default leaves a core idle, which on two cores is half.
  if (!options.some((option) => option.startsWith("--test-concurrency"))) {
    options.push(`--test-concurrency=${os.availableParallelism()}`);
  }
  // Built first, so that the test files find it in the cache: Vite refuses two builds at once.
  if (files.some((file) => file.includes("/playground/"))) await siteZip();
  // Through the environment it also reaches the processes that tests start.
  const preload = `--import=${pathToFileURL("wasm-tests/support/verifier.js")}`;
  const env = { ...process.env, NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} ${preload}` };
  runVisibly(process.execPath, ["--expose-gc", "--test", ...options, ...files], { env });
});

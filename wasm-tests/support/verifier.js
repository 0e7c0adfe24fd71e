// Preloaded by scripts/test.js into every process of the suite. It turns on the core's verifier, so
// that each pass checks the graph that it makes, and fails the process if one was malformed.
import { isMainThread } from "node:worker_threads";

function watch(core, memory) {
  core.verifyGraphs();
  process.on("exit", () => {
    const at = core.takeVerifierFault() >>> 0;
    if (at === 0) return;
    const heap = Buffer.from(memory.buffer);
    console.error(heap.toString("utf8", at, heap.indexOf(0, at)));
    process.exitCode = 1;
  });
}

// Waiting for the instance leaves it to each test when and how the core starts.
if (isMainThread && globalThis.WebAssembly) {
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, [module, imports]) {
      const instance = new Instance(module, imports);
      if (instance.exports.verifyGraphs) watch(instance.exports, imports.env.memory);
      return instance;
    },
  });
}

import { defineConfig } from "vite";
import { apiReference } from "./plugins/api-reference.ts";
import { digits } from "./plugins/digits.ts";
import { human } from "./plugins/human.ts";

// With these a page has SharedArrayBuffer, and so threads, and a finer clock.
const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

export default defineConfig({
  base: "./",
  plugins: [apiReference(), digits(), human()],
  // The package is linked from the folder above.
  server: { fs: { allow: [".", "../dist"] }, headers: ISOLATION },
  // The development server would find these only when a worker starts, and then reload the page.
  optimizeDeps: { include: ["acorn", "acorn-walk", "@jridgewell/trace-mapping", "@dagrejs/dagre"] },
  worker: {
    format: "es",
    // Layers and errors are named after their classes.
    rolldownOptions: { output: { keepNames: true } },
  },
  build: { target: ["chrome123", "firefox120", "safari17.5"], chunkSizeWarningLimit: 1000 },
});

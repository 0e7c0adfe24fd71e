// Running the scripts here with real TensorFlow, which is installed if it must be.
import { ROOT, run } from "../support/scratch.js";

export const python = (script, ...args) =>
  run(ROOT, ["bash", "scripts/tensorflow.sh", `wasm-tests/tensorflow/${script}`, ...args]);

// Opens a SavedModel, a Keras file, a TensorFlow.js model or a frozen graph, and
// shows each of its signatures. Drop its files, its folder or an archive on the
// page, or give its address. In Node, give its path or its address.
import * as df from "defun";
import { load } from "defun/models";
import { device } from "./lib/device.js";
import { button, progress, showGraph, table } from "./lib/display.js";
import { givenModel, givenName } from "./lib/given.js";

// Zeros, with 1 for each size that is left open, but 256 for a picture's
// sides. Put your own input here.
function sampleOf({ shape, dtype }) {
  const sizes = Array.isArray(shape) ? shape : [1];
  const usual = sizes.length === 4 ? [1, 256, 256, 3] : sizes.map(() => 1);
  const fixed = sizes.map((size, i) => (size === df.unknown ? usual[i] : size));
  if (dtype === "string") return df.fill(fixed, "");
  return df.zeros(fixed, { dtype });
}

let bar;
function onProgress({ loaded, total }) {
  if (total < 1e6) return;
  bar ??= progress("Kilobytes read", Math.ceil(total / 1000));
  bar.update(Math.ceil(loaded / 1000));
}

function describe(name, { inputs, outputs }) {
  const rows = (role, specs) =>
    Object.entries(specs).map(([name, spec]) => ({ role, name, spec }));
  table(name, [...rows("input", inputs), ...rows("output", outputs)]);
}

async function run(signature) {
  const inputs = Object.entries(signature.inputs);
  const samples = inputs.map(([name, spec]) => [name, sampleOf(spec)]);
  const outputs = await signature.runAsync([Object.fromEntries(samples)], { device });
  for (const output of Object.entries(outputs)) console.log(...output);
}

if (givenModel) {
  console.log(givenName());
  const { signatures, variables } = await load(givenModel, { onProgress });
  const weights = variables.reduce((sum, { size }) => sum + size, 0);
  if (weights) console.log(`${variables.length} variables with ${weights} elements`);
  for (const [name, signature] of Object.entries(signatures)) {
    describe(name, signature);
    try {
      showGraph(name, signature);
      button(`Run ${name} on zeros`, () => run(signature));
    } catch (error) {
      console.warn(`${name} cannot run: ${error.message}`);
    }
  }
  if (Object.keys(signatures).length === 0) console.log("It has no signature.");
} else {
  console.log("Drop a SavedModel, a Keras file, a TensorFlow.js model or a frozen graph on the page,",
 "or press Open model or Address.");
}

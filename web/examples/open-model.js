// Opens a SavedModel from TensorFlow, Keras or defun, and shows each of its
// signatures. Drop its folder or zip on the page; in Node, give its path.
import * as df from "defun";
import { load } from "defun/saved-model";
import { button, showGraph, table } from "./lib/display.js";
import { givenModel, givenName } from "./lib/given.js";

// Zeros, with 1 for each size that is left open. Put your own input here.
function sampleOf({ shape, dtype }) {
  const sizes = Array.isArray(shape) ? shape : [1];
  const fixed = sizes.map((size) => (size === df.unknown ? 1 : size));
  if (dtype === "string") return df.fill(fixed, "");
  return df.zeros(fixed, { dtype });
}

function describe(name, { inputs, outputs }) {
  const rows = (role, specs) =>
    Object.entries(specs).map(([name, spec]) => ({ role, name, spec }));
  table(name, [...rows("input", inputs), ...rows("output", outputs)]);
}

function run(signature) {
  const inputs = Object.entries(signature.inputs);
  const samples = inputs.map(([name, spec]) => [name, sampleOf(spec)]);
  const outputs = signature(Object.fromEntries(samples));
  for (const output of Object.entries(outputs)) console.log(...output);
}

if (givenModel) {
  console.log(givenName());
  const { signatures, variables } = await load(givenModel);
  const weights = variables.reduce((sum, { size }) => sum + size, 0);
  console.log(`${variables.length} variables with ${weights} elements`);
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
  console.log("Drop a SavedModel on the page, or press Open model.");
}

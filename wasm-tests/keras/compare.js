// Holds a loaded Keras model to what record.py wrote of it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { it } from "node:test";
import * as df from "defun";
import { load } from "defun/models";
import * as nn from "defun/nn";
import { assertClose } from "../support/assertions.js";

const TOLERANCE = 1e-4;
const SUFFIX = ".expected.json";

export const tensorOf = ({ values, shape, dtype }) =>
  df.tensor(dtype === "bool" ? values.map(Boolean) : values, { shape, dtype });

const mapped = (records, f) =>
  Array.isArray(records)
    ? records.map(f)
    : Object.fromEntries(Object.entries(records).map(([key, record]) => [key, f(record)]));

/** In Keras's order. */
const listOf = (x) =>
  x instanceof df.Tensor
    ? [x]
    : Array.isArray(x)
      ? x
      : Object.keys(x)
          .sort()
          .map((key) => x[key]);

export const inputsOf = ({ inputs }) => mapped(inputs, tensorOf);

function assertAll(what, tensors, records) {
  assert.equal(tensors.length, records.length, `the number of ${what}s`);
  for (const [i, record] of records.entries()) {
    try {
      assert.equal(tensors[i].dtype, record.dtype);
      assertClose(tensors[i], tensorOf(record), TOLERANCE);
    } catch (error) {
      assert.fail(`${what} ${i}: ${error.message}`);
    }
  }
}

export const assertOutputs = (outputs, expected) =>
  assertAll("output", listOf(outputs), listOf(expected.outputs));

/** The sum of the outputs, each element weighted by a cosine. */
const total = (outputs) =>
  df.addN(
    listOf(outputs).map((y) =>
      y.cast("float32").mul(df.range(y.size).cast("float32").cos().reshape(y.shape)).sum(),
    ),
  );

/** Keras's record of each variable. Their values are random, so those tell which is which. */
function recordsOf(variables, { weights }) {
  const records = weights.map((weight) => [Float32Array.from(weight.before.values), weight]);
  const isAlike = (a, b) => a.length === b.length && a.every((x, i) => Math.abs(x - b[i]) < 1e-6);
  return variables.map((variable) => {
    const found = records.find(([values]) => isAlike(values, variable.data()))?.[1];
    assert.ok(found || !variable.trainable, `Keras has no ${variable.name} like this one`);
    return found;
  });
}

function assertGradients(model, expected) {
  const { training } = expected;
  const [inputs, variables] = [inputsOf(expected), model.variables];
  const records = recordsOf(variables, expected);
  assert.equal(records.filter(Boolean).length, expected.weights.length, "the number of weights");
  assert.deepEqual(
    variables.map(({ trainable }) => trainable),
    records.map((record) => record?.gradient !== undefined),
  );
  const penalty = nn.regularizationLoss(model);
  assertClose(penalty, expected.penalty, TOLERANCE);

  const floats = listOf(inputs).filter(({ dtype }) => dtype.startsWith("float"));
  const step = df.fn((given) =>
    df.valueAndGrad(
      ([xs]) => {
        const outputs = model.call(
          mapped(inputs, (x) => xs[floats.indexOf(x)] ?? x),
          { training },
        );
        return [total(outputs), outputs];
      },
      { hasAux: true },
    )([given, model]),
  );
  const [[, outputs], [byInputs, byWeights]] = step(floats);
  step.dispose();
  assertOutputs(outputs, expected);
  assertAll("input gradient", byInputs, expected.inputGradients);
  const like = (variable, record) => ({ ...record, shape: variable.shape });
  const trained = variables.flatMap((v, i) => (v.trainable ? like(v, records[i].gradient) : []));
  assertAll("weight gradient", byWeights, trained);
  if (!training) return;
  const known = variables.filter((_, i) => records[i]);
  const after = known.map((v) => like(v, records[variables.indexOf(v)].after));
  assertAll("updated weight", known, after);
}

/** With random weights a deep model's output hardly depends on its first layers, but its gradient does. */
function assertInputGradient(model, expected) {
  const slope = df.fn(df.grad((x) => total(model.call(x))));
  const [ours, theirs] = [slope(inputsOf(expected)[0]), tensorOf(expected.inputGradients[0])];
  slope.dispose();
  const largest = theirs.abs().max();
  assertClose(ours.sub(theirs).div(largest).norm().div(theirs.div(largest).norm()), 0, 0.01);
}

export const expectedOf = (folder, name) =>
  JSON.parse(fs.readFileSync(path.join(folder, name + SUFFIX)));

/** Declares a test for each file of each model in `folder`. */
export function compareAll(folder) {
  const names = fs.readdirSync(folder).filter((file) => file.endsWith(SUFFIX));
  assert.ok(names.length > 0, `${folder} has no models`);
  for (const name of names) {
    const expected = expectedOf(folder, name.slice(0, -SUFFIX.length));
    for (const [i, file] of expected.files.entries()) {
      it(`${file} computes what Keras does`, async () => {
        const model = await load(path.join(folder, file));
        assert.deepEqual(
          model.layers.map((layer) => layer.name),
          expected.layers,
        );
        // The formats differ only in how the weights are found, so one of them is differentiated.
        if (i === 0 && expected.weights) assertGradients(model, expected);
        else
          assertOutputs(model.call(inputsOf(expected), { training: expected.training }), expected);
        if (expected.weights === false) assertInputGradient(model, expected);
        model.dispose();
      });
    }
  }
}

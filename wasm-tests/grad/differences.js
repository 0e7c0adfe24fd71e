// Checks gradients against central differences, which use only the forward ops.
import assert from "node:assert/strict";
import * as df from "defun";
import { WAYS } from "../reference/run.js";
import { assertClose } from "../support/assertions.js";

const isInexact = (x) => /float|complex/.test(x.dtype);
const partsOf = (x) => (x.dtype === "complex64" ? [x.real(), x.imag()] : x);

/** A float64 tensor of unremarkable numbers. */
export function sample(shape, seed = 0) {
  const size = shape.reduce((a, b) => a * b, 1);
  const values = Float64Array.from({ length: size }, (_, i) => Math.sin(1 + 2.3 * i + 7.1 * seed));
  return df.tensor(values, { shape });
}

/** `a` plus its transpose, halved. */
export const symmetrized = (a) => a.add(df.einsum("...ij->...ji", a)).div(2);

/** These ops read one triangle, and their derivatives are those among symmetric matrices. */
export const inDomain = (op, inputs) =>
  ["Cholesky", "SelfAdjointEigV2"].includes(op) ? inputs.map(symmetrized) : inputs;

/** A scalar that weighs each element of the inexact outputs differently. */
export function weigh(outputs) {
  const terms = outputs
    .filter(isInexact)
    .flatMap(partsOf)
    .map((y, k) => {
      const weights = df.range(df.size(y)).cast("float64").mul(1.7).add(k).cos().add(0.2);
      return y.cast("float64").reshape([-1]).mul(weights).sum();
    });
  return df.addN(terms);
}

function differences(f, inputs, index, { step, extrapolates }) {
  const { shape, dtype } = inputs[index];
  const at = (i, offset) => {
    const values = inputs[index].data();
    values[i] += offset;
    return [f(...inputs.with(index, df.tensor(values, { shape, dtype }))).item(), values[i]];
  };
  const slope = (i, step) => {
    const [[above, right], [below, left]] = [at(i, step), at(i, -step)];
    return (above - below) / (right - left);
  };
  const slopes = Float64Array.from(inputs[index].view(), (_, i) =>
    extrapolates ? (4 * slope(i, step) - slope(i, 2 * step)) / 3 : slope(i, step),
  );
  return df.tensor(slopes, { shape, dtype: dtype === "complex64" ? dtype : "float64" });
}

/** The error that rounding the values of `f` leaves in a difference. */
const roundoff = (f, inputs, step) => (4 * Number.EPSILON * Math.abs(f(...inputs).item())) / step;

const FLOAT64 = { step: 1e-6, tolerance: 2e-7 };
// For the ops that have no float64 form. They are linear, so a long step is exact.
export const FLOAT32 = { step: 0.25, tolerance: 1e-4 };
// Nor has complex64. Richardson's extrapolation lets the step be long enough for single precision.
export const COMPLEX64 = { step: 1 / 32, tolerance: 5e-4, extrapolates: true };

/** Gradients of a traced function that are taken outside it. */
const aroundTrace = (shapeOf) => (program, argnums, inputs) => {
  const inputSignature = inputs.map((x) => df.spec(shapeOf(x), x.dtype));
  const traced = df.fn(program, { inputSignature });
  try {
    return df.grad(traced, { argnums })(...inputs);
  } finally {
    traced.dispose();
  }
};

const GRADIENTS = {
  ...Object.fromEntries(
    Object.entries(WAYS).map(([how, way]) => [
      how,
      (program, argnums, inputs) => way(df.grad(program, { argnums }), inputs),
    ]),
  ),
  "around a trace with exact shapes": aroundTrace((x) => x.shape),
  "around a trace with unknown sizes": aroundTrace((x) => x.shape.map(() => null)),
};

/** Checks `jvp` of the scalar function `f` along one direction, given its `gradients`. */
function checkTangents(f, inputs, argnums, gradients, tolerance) {
  // A complex gradient and its tangent both hold the two parts of each element in turn.
  const tangents = gradients.map((g, i) => sample([g.view().length], i + 3).data());
  const terms = gradients.flatMap((g, i) =>
    Array.from(g.view(), (part, j) => part * tangents[i][j]),
  );
  const scale = terms.reduce((sum, term) => sum + Math.abs(term), 1);
  const slope = terms.reduce((sum, term) => sum + term, 0);
  const forward = (...args) => {
    const partial = (...chosen) => f(...args.map((x, i) => chosen[argnums.indexOf(i)] ?? x));
    const given = argnums.map((i, j) =>
      df.tensor(tangents[j], { shape: inputs[i].shape, dtype: inputs[i].dtype }),
    );
    return df
      .jvp(
        partial,
        argnums.map((i) => args[i]),
        given,
      )
      .slice(1);
  };
  for (const how of ["eagerly", "traced with unknown sizes"]) {
    try {
      assertClose(WAYS[how](forward, inputs)[0].sub(slope), 0, tolerance * scale);
    } catch (error) {
      error.message = `in forward mode, ${how}: ${error.message}`;
      throw error;
    }
  }
}

/**
 * Checks the gradients of `program`, which gives an array of tensors, by the inputs at `argnums`,
 * in each way of taking them, forward mode too, but those to `skip`. With `order` 2, checks their gradients too.
 */
export function checkGradients(program, inputs, options = {}) {
  const { argnums = [...inputs.keys()].filter((i) => isInexact(inputs[i])) } = options;
  const { precision = FLOAT64, order = 2, skip = [] } = options;
  const f = (...args) => weigh(program(...args));
  const expected = argnums.map((i) => differences(f, inputs, i, precision));
  const tolerance = precision.tolerance + roundoff(f, inputs, precision.step);
  assert.ok(tolerance < 1e-3, "the values are too large for finite differences");
  for (const [how, take] of Object.entries(GRADIENTS)) {
    if (skip.includes(how)) continue;
    try {
      for (const [i, gradient] of take(f, argnums, inputs).entries()) {
        assert.equal(gradient.dtype, inputs[argnums[i]].dtype);
        assertClose(gradient, expected[i], tolerance);
      }
    } catch (error) {
      error.message = `${how}, with ${order} orders to go: ${error.message}`;
      throw error;
    }
  }
  if (!skip.includes("in forward mode")) checkTangents(f, inputs, argnums, expected, tolerance);
  if (order === 1) return;
  // Squaring makes the upstream gradient vary, so that rules that are linear in it are checked too.
  const squared = (...args) =>
    weigh(
      program(...args)
        .filter(isInexact)
        .map(df.square),
    );
  checkGradients(df.grad(squared, { argnums }), inputs, { ...options, argnums, order: order - 1 });
}

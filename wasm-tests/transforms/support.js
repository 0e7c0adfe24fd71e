// What `vmap` must agree with: a plain JavaScript loop over the batch.
import assert from "node:assert/strict";
import * as df from "defun";
import { assertClose } from "../support/assertions.js";

/** Calls `f`, which gives an array of tensors, on each element. An axis of null is for a shared argument. */
export function looped(f, args, inAxes = args.map(() => 0)) {
  const size = args[inAxes.indexOf(0)].shape[0];
  const rows = Array.from({ length: size }, (_, i) =>
    f(...args.map((x, j) => (inAxes[j] === null ? x : x.gather(i)))),
  );
  return rows[0].map((_, j) => df.stack(rows.map((row) => row[j])));
}

export function assertAlike(actual, expected, tolerance = 1e-9) {
  assert.equal(actual.length, expected.length, "the number of results");
  for (const [i, x] of actual.entries()) {
    const y = expected[i];
    assert.equal(x.dtype, y.dtype);
    assert.deepEqual(x.shape, y.shape);
    if (x.dtype === "complex64") {
      assertAlike([df.real(x), df.imag(x)], [df.real(y), df.imag(y)], tolerance);
    } else if (x.dtype.startsWith("float")) {
      assertClose(x, y, tolerance);
    } else {
      assert.deepEqual(x.toArray(), y.toArray());
    }
  }
}

/** Gives the result of `callback`, and the ops that `vmap` could not vectorise meanwhile. */
export function withFallbacks(callback) {
  const ops = new Set();
  const stop = df.observe(({ op }) => ops.add(op), { types: ["fallback"] });
  try {
    return { result: callback(), fallbacks: [...ops] };
  } finally {
    stop();
  }
}

/** Traces `f` for specs that `shapeOf` makes of the shapes of `args`, and calls it once. */
export function callTraced(f, args, shapeOf) {
  const traced = df.fn(f, {
    inputSignature: args.map((x, i) => df.spec(shapeOf(x.shape, i), x.dtype)),
  });
  try {
    return traced(...args);
  } finally {
    traced.dispose();
  }
}

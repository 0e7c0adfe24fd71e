// Fusions over a short last axis, which also reduce it and broadcast along it.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { startWorkers } from "defun/workers";
import fc from "fast-check";
import { core } from "../../dist/core.js";
import { assertClose } from "../support/assertions.js";
import { compiledCall } from "../support/tiers.js";

/** Integers from -3 to 3, so that sums are exact in any order. */
function sample(shape, seed = 0, dtype = "float32") {
  const values = df.random.uniform(shape, -3, 4, { seed: [seed, 1] }).floor();
  return (dtype === "uint8" ? values.abs() : values).cast(dtype);
}

const dump = (results) => [results].flat().map((t) => [t.dtype, t.shape, [...t.view()]]);

function stepsAgreeingWithEager(callback, ...args) {
  const { result, ops } = compiledCall(callback, ...args);
  assert.deepEqual(dump(result), dump(callback(...args)));
  return ops.filter((op) => op !== "ExpandDims" && op !== "Reshape");
}

describe("random programs on channels", () => {
  const fits = (x, y) =>
    x.shape.every((size, i) => [1, size].includes(y.shape.at(i - x.rank) ?? 1) || size === 1);
  const number = (x) => (["bool", "uint8"].includes(x.dtype) ? x.cast("int32") : x);
  const binary = (f) => (x, y) => (fits(x, y) ? f(number(x), y.cast(number(x).dtype)) : x);
  const reducing = (f) => (x) => (x.rank > 0 ? f(x.dtype === "bool" ? number(x) : x) : x);
  const STEPS = [
    binary((x, y) => x.sub(y)),
    binary((x, y) => x.mul(y).clip(-9, 9)),
    binary((x, y) => df.where(y.greater(0), x, y)),
    binary((x, y) => x.sub(y).cast("bool")),
    reducing((x) => number(x).sum(-1)),
    reducing((x) => number(x).sum(-1, true)),
    reducing((x) => x.max(-1, true)),
    reducing((x) => x.min(-1)),
    reducing((x) => number(x).sum(0)),
    (x) => (x.rank < 4 ? x.expandDims(-1) : x),
    (x) => (x.rank > 0 && x.rank < 4 ? x.expandDims(1) : x),
    (x) => x.squeeze(),
    reducing((x) => x.unstack(-1).at(-1)),
    reducing((x) => x.slice(x.shape.map((size, i) => (i === x.rank - 1 ? size - 1 : 0)))),
    binary((x, y) =>
      x.rank < 4
        ? df.stack(
            [x, x.add(y), x].map((z) => z.broadcastTo(x.add(y).shape)),
            -1,
          )
        : x,
    ),
    reducing((x) => df.concat([number(x), number(x).neg()], -1)),
    (x) => x.cast("float64"),
  ];
  const programs = fc.record({
    // Sizes recur, so that a value can be broadcast along either of two axes.
    positions: fc.array(fc.constantFrom(1, 2, 3, 3, 5, 19), { minLength: 1, maxLength: 2 }),
    channels: fc.constantFrom(2, 3, 3, 3, 4, 5, 7, 8, 9),
    operands: fc.array(
      fc.record({
        axes: fc.nat(7),
        dtype: fc.constantFrom("float32", "float32", "float64", "int32", "int64", "uint8", "bool"),
      }),
      { minLength: 1, maxLength: 3 },
    ),
    steps: fc.array(fc.tuple(fc.nat(STEPS.length - 1), fc.nat(2), fc.nat(), fc.boolean()), {
      minLength: 2,
      maxLength: 10,
      size: "max",
    }),
  });

  it("give what eager ops do", () => {
    const agrees = ({ positions, channels, operands, steps }) => {
      const args = operands.map(({ axes, dtype }, seed) => {
        const shape = [...positions, channels].map((n, i) =>
          seed === 0 || (axes >> i) & 1 ? n : 1,
        );
        return sample(shape, seed, dtype);
      });
      const program = (...values) => {
        for (const [step, x, y] of steps) {
          values.push(STEPS[step](values.at(-1 - (x % values.length)), values[y % values.length]));
        }
        return values.slice(args.length).filter((_, i) => steps[i][3] || i === steps.length - 1);
      };
      stepsAgreeingWithEager(program, ...args);
    };
    fc.assert(fc.property(programs, agrees), {
      seed: Number(process.env.PROGRAM_SEED ?? 1),
      numRuns: Number(process.env.PROGRAM_RUNS ?? 120),
    });
  });
});

function accelerations(positions, masses) {
  const offsets = positions.expandDims(0).sub(positions.expandDims(1));
  const pulls = offsets.square().sum(-1).add(0.5).pow(-1.5).mul(masses);
  return offsets.mul(pulls.expandDims(-1)).sum(1);
}

function plainAccelerations(positions, masses) {
  return positions.map((p) =>
    p.map((_, c) =>
      positions.reduce((sum, q, j) => {
        const square = q.reduce((total, x, d) => total + (x - p[d]) ** 2, 0.5);
        return sum + (q[c] - p[c]) * masses[j] * square ** -1.5;
      }, 0),
    ),
  );
}

describe("a fusion with channels", () => {
  it("computes n bodies in one step, and their gradient", () => {
    for (const [dtype, dimensions] of [
      ["float32", 3],
      ["float64", 2],
    ]) {
      const args = [sample([101, dimensions], 1, dtype), sample([101], 2, dtype)];
      const { result, ops } = compiledCall(accelerations, ...args);
      assert.deepEqual(ops, ["ExpandDims", "ExpandDims", "FusedReduce"]);
      assertClose(result, plainAccelerations(...args.map((x) => x.toArray())));
      const gradient = df.grad((...xs) =>
        accelerations(...xs)
          .square()
          .mean(),
      );
      assertClose(compiledCall(gradient, ...args).result, gradient(...args).toArray());
    }
  });

  it("reduces channels to the executor's bits, with zeros of both signs and NaN", () => {
    const odd = [-0, -0, 0, -0, -0, -0, NaN, Infinity, -Infinity, 0.1, 1e8, -1e8, -0];
    for (const dtype of ["float32", "float64"]) {
      for (let channels = 2; channels <= 8; channels++) {
        const values = Array.from({ length: 41 * channels }, (_, i) => odd[(i + (i >> 4)) % 13]);
        const x = df.tensor(values.fill(-0, 0, channels), { dtype, shape: [41, channels] });
        const steps = stepsAgreeingWithEager((x) => [x.sum(1), x.max(1), x.min(1)], x);
        assert.deepEqual(steps, ["Fused", "Fused", "Fused"]);
      }
    }
  });

  it("takes channels apart and joins them in the same step", () => {
    for (const dtype of ["float32", "float64", "int32"]) {
      const image = sample([19, 21, 3], 0, dtype);
      const mix = ([r, g, b]) => [r.sub(g), g.mul(b), b, r.maximum(b)];
      const stacked = (x) => df.stack(mix(x.unstack(-1)), -1);
      const swapped = (x) => df.concat(mix(x.split(3, -1)).slice(0, 3), -1);
      const strided = (x) => x.stridedSlice([0, 0, -1], [19, 21, 3]).mul(x);
      assert.deepEqual(stepsAgreeingWithEager(swapped, image), ["Fused"]);
      assert.deepEqual(stepsAgreeingWithEager(strided, image), ["Fused"]);
      // Three channels become four, which one fusion cannot have.
      assert.ok(stepsAgreeingWithEager(stacked, image).every((step) => step === "Fused"));
    }
    const reversed = (x) => x.stridedSlice([-1, 1], [-100, 2], [-1, 1]).neg();
    assert.deepEqual(stepsAgreeingWithEager(reversed, sample([19, 3])), ["StridedSlice", "Fused"]);
    const bytes = (x) => df.stack([x, x.greater(1).cast("uint8"), x], -1);
    assert.deepEqual(stepsAgreeingWithEager(bytes, sample([37], 0, "uint8")), ["Fused"]);
  });

  it("does not overwrite an input that it reads along other axes", () => {
    const twoWays = (x, y) => {
      const square = y.reverse(0);
      return x.mul(square).sum(-1).add(square).reverse(1);
    };
    stepsAgreeingWithEager(twoWays, sample([3, 3, 3]), sample([3, 3], 1));
  });

  it("assigns to a variable, and updates one", () => {
    const x = sample([3, 3, 3]);
    const v = df.variable(sample([3, 3], 1));
    const next = (old) => x.mul(old).sum(-1);
    const expected = next(v.read()).add(next(next(v.read())));
    compiledCall(() => {
      v.assign(next(v));
      v.assignAdd(next(v));
    });
    assert.deepEqual(dump(v.read()), dump(expected));
  });

  it("is divided among blocks and threads", async () => {
    const centred = (x, scale) => x.mul(scale).sub(x.max(-1, true));
    const nearest = (x, centres) => x.expandDims(1).sub(centres).square().sum(-1).min(1);
    const total = (x, scale) => x.mul(scale).sum(-1).abs().sum();
    const x = sample([40003, 3]);
    const check = () => {
      stepsAgreeingWithEager(centred, x, sample([3], 1));
      assert.deepEqual(stepsAgreeingWithEager(nearest, x, sample([11, 3], 1)), ["FusedReduce"]);
      assert.deepEqual(stepsAgreeingWithEager(total, x, sample([3], 1)), ["FusedReduce"]);
    };
    check();
    const workers = await startWorkers({ count: 2 });
    // As on a machine of three cores, whatever this one has.
    core.setDevices(3, 2, 3);
    try {
      check();
    } finally {
      await workers.stop();
    }
  });
});

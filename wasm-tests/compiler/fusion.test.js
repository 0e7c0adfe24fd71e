// Fused loops give the bits that the ops give one by one, for any shapes, broadcasts and dtypes.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import fc from "fast-check";
import { assertClose } from "../support/assertions.js";
import { compiledCall } from "../support/tiers.js";

const int32 = (value) => df.tensor(value, { dtype: "int32" });

/** Quarters from -4 to 4, so that sums are exact in any order. */
function sample(shape, seed = 0, dtype = "float32") {
  const size = shape.reduce((a, b) => a * b, 1);
  const values = Float32Array.from({ length: size }, (_, i) => (((i + seed) * 7919) % 33) / 4 - 4);
  return df.tensor(values, { shape }).cast(dtype);
}

function assertSameAsEager(callback, ...args) {
  const compiled = compiledCall(callback, ...args);
  const dump = (results) => [results].flat().map((t) => [t.dtype, t.shape, [...t.view()]]);
  assert.deepEqual(dump(compiled.result), dump(callback(...args)));
  return compiled;
}

describe("elementwise nodes", () => {
  const STEPS = {
    add: (x, y) => x.add(y.cast(x.dtype)),
    mul: (x, y) => x.mul(y.cast(x.dtype)),
    maximum: (x, y) => x.maximum(y.cast(x.dtype)),
    choose: (x, y) => df.where(y.cast("bool"), x, x.neg()),
    compare: (x, y) => x.less(y.cast(x.dtype)).logicalOr(y.cast("bool").logicalNot()),
    floorDiv: (x) => x.floorDiv(3),
    sin: (x) => x.cast("float32").sin(),
    exp: (x) => x.cast("float64").tanh().exp(),
    leak: (x) => x.cast("float32").leakyRelu(),
    bytes: (x) => x.cast("uint8"),
    wide: (x) => x.cast("int64"),
  };
  const signed = (x) => (["bool", "uint8"].includes(x.dtype) ? x.cast("int32") : x);
  const operand = fc.record({
    kept: fc.array(fc.boolean(), { minLength: 4, maxLength: 4 }),
    rank: fc.nat(4),
    dtype: fc.constantFrom("float32", "float32", "float64", "int32", "int64", "uint8", "bool"),
  });
  const programs = fc.record({
    shape: fc.array(fc.constantFrom(1, 2, 3, 4, 5, 8, 17, 35), { maxLength: 3 }),
    operands: fc.array(operand, { minLength: 1, maxLength: 4 }),
    steps: fc.array(fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.nat(), fc.nat()), {
      minLength: 1,
      maxLength: 8,
    }),
  });

  it("agree with eager ops in random chains", () => {
    const agrees = ({ shape, operands, steps }) => {
      const args = operands.map(({ kept, rank, dtype }, seed) => {
        const sizes = shape.map((size, axis) => (kept[axis] || seed === 0 ? size : 1));
        return sample(sizes.slice(Math.max(0, shape.length - rank)), seed, dtype);
      });
      const chain = (...values) => {
        for (const [step, x, y] of steps) {
          values.push(
            STEPS[step](signed(values.at(-1 - (x % values.length))), values[y % values.length]),
          );
        }
        return values.slice(args.length).filter((_, i) => (steps.length - 1 - i) % 3 === 0);
      };
      assertSameAsEager(chain, ...args);
    };
    fc.assert(fc.property(programs, agrees), {
      seed: Number(process.env.PROGRAM_SEED ?? 1),
      numRuns: Number(process.env.PROGRAM_RUNS ?? 400),
    });
  });

  it("become one step, across calls, with broadcasts and several outputs", () => {
    const squash = df.fn((x) => x.tanh());
    const { ops, plan } = assertSameAsEager(
      (x, row, column) => {
        const y = squash(x.mul(row).add(column));
        return [y, y.exp().sub(1)];
      },
      sample([131, 301]),
      sample([301], 1),
      sample([131, 1], 2),
    );
    assert.deepEqual(ops, ["Fused"]);
    assert.deepEqual(
      plan.steps[0].nodes.map(({ op }) => op),
      ["Mul", "AddV2", "Tanh", "Exp", "Sub"],
    );
  });

  it("are cut into several steps if there are very many", () => {
    const long = (x) => Array.from({ length: 500 }).reduce((y, _, i) => y.mul(0.5).add(i), x);
    assert.ok(assertSameAsEager(long, sample([40003])).ops.length > 1);
  });

  it("do not overwrite an argument that is passed twice, or that is returned", () => {
    const x = sample([50]);
    assertSameAsEager((a, b) => [a.add(1), b, a.reshape([5, 10]).neg(), b.mul(a)], x, x);
  });
});

describe("reductions", () => {
  for (const [shape, axis] of [
    [[100003], 0],
    [[301, 203], 1],
    [[301, 203], 0],
    [
      [301, 203],
      [0, 1],
    ],
    [[41, 37, 29], 1],
  ]) {
    it(`take in what they reduce along ${axis} of [${shape}]`, () => {
      for (const [reduce, dtype] of [
        ["sum", "float32"],
        ["max", "float64"],
        ["min", "int32"],
      ]) {
        const { ops } = assertSameAsEager(
          (x, y) => x.sub(y).abs()[reduce](axis),
          sample(shape, 0, dtype),
          sample(shape.slice(-1), 5, dtype),
        );
        assert.deepEqual(ops, ["FusedReduce"]);
      }
    });
  }

  it("leave alone a value that is used again", () => {
    const twice = (x) => [x.abs().mean(1), x.abs()];
    assertSameAsEager(twice, sample([300, 200]));
  });

  it("sum ten million values within 1e-5", () => {
    const { result } = compiledCall((x) => x.broadcastTo([1e7]).sum(), df.tensor(0.1));
    assertClose(result, 1e7 * Math.fround(0.1));
  });
});

describe("products and convolutions", () => {
  const PRODUCTS = {
    "a product": [(a, b) => a.matmul(b), [301, 23], [23, 67]],
    "one of several blocks": [(a, b) => a.matmul(b), [33, 600], [600, 403]],
    "a transposed one": [(a, b) => a.matmul(b, { transposeA: true }), [9, 301], [9, 67]],
    "a batch": [(a, b) => a.matmul(b), [5, 61, 7], [5, 7, 35]],
    "a row": [(a, b) => a.matmul(b), [1, 5], [5, 9001]],
    "a convolution": [(x, w) => x.conv2d(w), [2, 19, 21, 60], [3, 3, 60, 19]],
    "a grouped one": [(x, w) => x.conv2d(w), [2, 19, 21, 6], [3, 3, 3, 18]],
  };
  for (const [name, [multiply, left, right]] of Object.entries(PRODUCTS)) {
    it(`take in what follows ${name}`, () => {
      const operands = [sample(left), sample(right, 1)];
      const flat = (a, b) => multiply(a, b).mul(3).add(1);
      const biased = (a, b, bias) => {
        const y = bias.add(multiply(a, b));
        return [y.relu(), y.greater(0)];
      };
      assert.deepEqual(assertSameAsEager(flat, ...operands).ops, ["FusedProduct"]);
      assertSameAsEager(biased, ...operands, sample(right.slice(-1), 2));
    });
  }

  it("are kept apart if their own result is needed too", () => {
    const both = (a, b) => [a.matmul(b).neg(), a.matmul(b)];
    assertSameAsEager(both, sample([301, 23]), sample([23, 67]));
  });
});

describe("rows that are gathered and summed by segment", () => {
  const [senders, receivers] = [int32([4, 0, 4, 2, 1, 1]), df.tensor([0n, 2n, 2n, -1n, 0n, 3n])];
  const FUSED = ["CheckedRows", "GatheredSum"];
  const spread = (x, scales) => {
    const rows = x.gather(senders);
    return (scales ? scales.mul(rows) : rows).segmentSum(receivers, 5);
  };

  it("are never stored, with or without a scale for each, nor in the gradient", () => {
    const x = sample([5, 19]);
    assert.deepEqual(assertSameAsEager((y) => spread(y), x).ops, FUSED);
    assert.deepEqual(assertSameAsEager(spread, x, sample([6, 1], 3)).ops, FUSED);
    const { ops } = assertSameAsEager(
      df.grad((y) => spread(y).square().sum()),
      x,
    );
    assert.equal(ops.filter((op) => op === "GatheredSum").length, 2);
  });

  it("are stored if they are scaled in another way", () => {
    assertSameAsEager(spread, sample([5, 6]), sample([6], 3));
  });
});

describe("updates of variables", () => {
  it("fuse with what they add, and leave an earlier read as it was", () => {
    const v = df.variable([1, 2, 3]);
    const step = (g) => {
      const before = v.read();
      v.assignSub(g.mul(2));
      v.assign(v.mul(v));
      return before;
    };
    const { result, ops } = compiledCall(step, df.tensor([1, 2, 3]));
    assert.deepEqual(
      [result.toArray(), v.read().toArray()],
      [
        [1, 2, 3],
        [1, 4, 9],
      ],
    );
    assert.deepEqual(
      ops.filter((op) => op !== "ReadVariableOp"),
      ["FusedAssign", "FusedAssign"],
    );
  });

  it("keep their order where two handles are one variable", () => {
    const v = df.variable([1, 2]);
    const alias = df.fn((a, b) => {
      a.assignAdd(b.mul(10));
      b.assignAdd(a.add(1));
    });
    const concrete = alias.concrete(v, df.variable([0, 0]));
    compiledCall(() => void concrete(v, v));
    assert.deepEqual(v.read().toArray(), [23, 45]);
  });

  it("do not show in a variable that shares the old value", () => {
    const [v, copy] = [df.variable([1, 2]), df.variable([0, 0])];
    compiledCall(() => {
      copy.assign(v);
      v.assignAdd(v);
    });
    assert.deepEqual(
      [v.read().toArray(), copy.read().toArray()],
      [
        [2, 4],
        [1, 2],
      ],
    );
  });
});

describe("loops on tiny values", () => {
  const collatz = (start) =>
    df.whileLoop(
      (n) => n.greater(1),
      (n, steps) => [
        df.cond(
          n.mod(2).equal(0),
          () => n.floorDiv(2),
          () => n.mul(3).add(1),
        ),
        steps.add(1),
      ],
      [start, int32(0)],
    );

  it("run in registers, with their branches", () => {
    for (const start of [int32(27), df.tensor(27n)]) {
      const { result, ops } = compiledCall(collatz, start);
      assert.deepEqual([result[1].item(), ops], [111, ["FusedLoop"]]);
    }
    assert.equal(compiledCall(collatz, int32(1)).result[1].item(), 0);
  });

  it("swap their state, use vector constants, and go on after pausing", () => {
    const run = (n, a, b) =>
      df.whileLoop(
        (i) => i.less(n),
        (i, x, y) => [i.add(1), y, x.add(y).add([1, 2, 3, 4, 5, 6, 7]).mod(1009)],
        [int32(0), a, b],
      );
    const [a, b] = [Array(7).fill(0), Array(7).fill(1)];
    const { result, ops } = compiledCall(run, int32(10000), int32(a), int32(b));
    for (let i = 0; i < 10000; i++) {
      for (let j = 0; j < 7; j++) [a[j], b[j]] = [b[j], (a[j] + b[j] + j + 1) % 1009];
    }
    assert.deepEqual([result.map((t) => t.toArray()), ops], [[10000, a, b], ["FusedLoop"]]);
  });

  it("take their state apart and put it together again", () => {
    const turn = (state) =>
      df.whileLoop(
        (i) => i.less(5),
        (i, s) => {
          const [a, b] = s.slice([0, 0], [1, 2]).reshape([2]).unstack();
          const row = df.concat([df.stack([b, a.add(b)]), s.gather(1).reverse(0).gather([2])], 0);
          const kept = s.greater(0).transpose().reshape([3, 3]).slice([1, 1]);
          const rest = df.where(kept, s.slice([0, 1], [2, 2]), a).pad([
            [0, 0],
            [1, 0],
          ]);
          return [i.add(1), df.concat([row.expandDims(0), rest], 0)];
        },
        [int32(0), state],
      );
    for (const dtype of ["float32", "float64", "int64"]) {
      assert.deepEqual(assertSameAsEager(turn, sample([3, 3], 4, dtype)).ops, ["FusedLoop"]);
    }
  });

  it("reduce their state to decide whether to go on", () => {
    const settle = (x) =>
      df.whileLoop(
        (y) => y.abs().max().less(500),
        (y) => [y.mul(2).sub(y.min()).add(y.sum())],
        [x],
      );
    for (const dtype of ["float32", "float64", "int32"]) {
      assert.deepEqual(assertSameAsEager(settle, sample([2, 5], 1, dtype)).ops, ["FusedLoop"]);
    }
  });

  it("can be cancelled", async () => {
    const forever = df.fn((x) =>
      df.whileLoop(
        (y) => y.equal(y),
        (y) => [y.neg()],
        [x],
      ),
    );
    const signal = AbortSignal.timeout(20);
    await assert.rejects(forever.runAsync([df.tensor(1)], { signal }), { code: "Cancelled" });
  });
});

// The tiled and vectorised kernels against plain loops, at sizes too large to record. Elements are
// small whole numbers, so that float sums are exact in any order.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import fc from "fast-check";
import { assertClose } from "../support/assertions.js";
import { plainProduct, wholeNumbers } from "../support/products.js";

const count = (shape) => shape.reduce((a, b) => a * b, 1);

function forEachIndex(shape, visit) {
  const index = shape.map(() => 0);
  for (let left = count(shape); left > 0; left--) {
    visit(index);
    for (let axis = shape.length - 1; axis >= 0 && ++index[axis] === shape[axis]; axis--)
      index[axis] = 0;
  }
}

/** A tensor, and a way to read it by coordinates in which axes of size 1 broadcast. */
function sample(shape, dtype = "float32", seed = 1) {
  const values = Array.from(
    { length: count(shape) },
    (_, i) => (Math.imul(i + seed, 0x9e3779b1) >>> 28) - 8,
  );
  const at = (...index) =>
    values[shape.reduce((sum, size, axis) => sum * size + (index[axis] % size), 0)];
  return [df.tensor(values, { shape, dtype }), at];
}

function assertElements(actual, shape, element) {
  assert.deepEqual(actual.shape, shape);
  const values = actual.view();
  let i = 0;
  forEachIndex(shape, (index) => {
    const expected = element(...index);
    if (Number(values[i++]) !== expected)
      assert.fail(`[${index}] is ${values[i - 1]}, expected ${expected}`);
  });
}

function fold(shape, initial, step) {
  let result = initial;
  forEachIndex(shape, (index) => (result = step(result, ...index)));
  return result;
}

const between = (min, max) => fc.integer({ min, max });
const pairs = (min, max) => fc.tuple(between(min, max), between(min, max));
const dtypes = fc.constantFrom("float32", "float32", "float64", "int32", "int64");
const shapes = fc
  .array(fc.constantFrom(1, 2, 3, 4, 5, 8, 17, 33, 70), { minLength: 1, maxLength: 4 })
  .filter((shape) => count(shape) < 8000);
const holds = (numRuns, ...property) => fc.assert(fc.property(...property), { seed: 1, numRuns });

function checkProduct(m, k, n, transposeA, transposeB, dtype) {
  const [a, left] = sample(transposeA ? [k, m] : [m, k], dtype);
  const [b, right] = sample(transposeB ? [n, k] : [k, n], dtype, 7);
  assertElements(df.matmul(a, b, { transposeA, transposeB }), [m, n], (i, j) => {
    let sum = 0;
    for (let p = 0; p < k; p++)
      sum += (transposeA ? left(p, i) : left(i, p)) * (transposeB ? right(j, p) : right(p, j));
    return sum;
  });
}

it("matmul is right at the edges of its tiles", () => {
  holds(
    120,
    between(1, 40),
    between(0, 40),
    between(1, 40),
    fc.boolean(),
    fc.boolean(),
    dtypes,
    checkProduct,
  );
});

it("matmul is right for few rows by a large matrix, and for few columns", () => {
  const endingInNan = (shape, seed) =>
    df.scatterUpdate(wholeNumbers(shape, seed), [shape.map((size) => size - 1)], [NaN]);
  for (const [m, k, n] of [
    [2, 131, 55],
    [3, 19, 523],
    [7, 503, 533],
    [2, 4099, 65],
    ...[2, 3, 4, 5, 6, 7].flatMap((n) => [3, 16, 61].map((k) => [23, k, n])),
  ]) {
    for (const [transposeA, transposeB] of [0, 1, 2].map((i) => [i === 1, i === 2])) {
      const a = endingInNan(transposeA ? [k, m] : [m, k], 1);
      const b = endingInNan(transposeB ? [n, k] : [k, n], 2);
      const options = { transposeA, transposeB };
      assert.deepEqual([...a.matmul(b, options).view()], [...plainProduct(a, b, options)]);
    }
  }
});

it("matmul takes an operand of unknown rank for a vector, if it is one", () => {
  for (const options of [{}, { transposeA: true, transposeB: true }]) {
    const both = (a, b) => {
      const loss = (a, b) => a.matmul(b, options).square().sum();
      return [a.matmul(b, options), ...df.grad(loss, { argnums: [0, 1] })(a, b)];
    };
    const shapes = [[3], [3, 3], [2, 3, 3]];
    for (const [left, right] of shapes.flatMap((left) => shapes.map((right) => [left, right]))) {
      const operands = [wholeNumbers(left, 1), wholeNumbers(right, 2)];
      const expected = both(...operands);
      for (const specs of [
        [null, null],
        [left, null],
        [null, right],
      ]) {
        const actual = df.fn(both).concrete(...specs.map((shape) => df.spec(shape)))(...operands);
        for (const [i, y] of actual.entries()) assertClose(y, expected[i], 0);
      }
    }
  }
});

it("matmul is right across its cache blocks", () => {
  for (const sizes of [
    [9, 1100, 19],
    [530, 7, 21],
    [11, 13, 1100],
    [1, 600, 130],
    [130, 600, 1],
  ]) {
    for (const flags of [0, 1, 2, 3]) checkProduct(...sizes, flags > 1, flags % 2 === 1, "float32");
  }
});

it("operands broadcast along any axes", () => {
  holds(80, shapes, fc.nat(15), fc.nat(15), dtypes, (shape, first, second, dtype) => {
    const narrowed = (mask) => shape.map((size, axis) => ((mask >> axis) & 1 ? 1 : size));
    const [a, left] = sample(narrowed(first), dtype);
    const [b, right] = sample(narrowed(second), dtype, 7);
    const result = df.where(a.less(b), a.sub(b), b);
    assertElements(result, narrowed(first & second), (...i) =>
      left(...i) < right(...i) ? left(...i) - right(...i) : right(...i),
    );
  });
});

it("reductions work along any axes", () => {
  holds(80, shapes, fc.nat(15), dtypes, (shape, mask, dtype) => {
    const [x, at] = sample(shape, dtype);
    const axes = [...shape.keys()].filter((axis) => (mask >> axis) & 1);
    const kept = shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
    const reduced = shape.map((size, axis) => size / kept[axis]);
    const folded =
      (initial, combine) =>
      (...i) =>
        fold(reduced, initial, (result, ...j) =>
          combine(result, at(...i.map((first, axis) => first + j[axis]))),
        );
    assertElements(
      x.sum(axes, { keepDims: true }),
      kept,
      folded(0, (a, b) => a + b),
    );
    assertElements(x.max(axes, { keepDims: true }), kept, folded(-Infinity, Math.max));
  });
});

it("argMax, argSort and cumsum work along any axis", () => {
  holds(40, shapes, fc.nat(), dtypes, (shape, n, dtype) => {
    const [x, at] = sample(shape, dtype);
    const axis = n % shape.length;
    const line = (index) =>
      Array.from({ length: shape[axis] }, (_, i) => at(...index.with(axis, i)));
    const order = (items) => [...items.keys()].sort((i, j) => items[i] - items[j]);
    assertElements(x.argMax(axis, { keepDims: true }), shape.with(axis, 1), (...i) =>
      line(i).indexOf(Math.max(...line(i))),
    );
    assertElements(x.cumsum(axis), shape, (...i) =>
      line(i)
        .slice(0, i[axis] + 1)
        .reduce((a, b) => a + b),
    );
    if (x.size < 1000) assertElements(x.argSort(axis), shape, (...i) => order(line(i))[i[axis]]);
  });
});

it("transpose takes any permutation", () => {
  holds(
    60,
    shapes,
    fc.shuffledSubarray([0, 1, 2, 3], { minLength: 4 }),
    dtypes,
    (shape, order, dtype) => {
      const [x, at] = sample(shape, dtype);
      const perm = order.filter((axis) => axis < shape.length);
      assertElements(
        x.transpose(perm),
        perm.map((axis) => shape[axis]),
        (...i) => at(...i.map((_, axis) => i[perm.indexOf(axis)])),
      );
    },
  );
});

it("softmax is right for rows of any width", () => {
  for (const width of [1, 2, 3, 5, 10, 16, 31, 32, 33, 100, 519, 1000]) {
    const [x] = sample([7, width]);
    const expected = x.toArray().map((row) => {
      const total = row.reduce((sum, value) => sum + Math.exp(value), 0);
      return row.map((value) => value - Math.log(total));
    });
    assertClose(x.add(1000).logSoftmax(), expected, 1e-6);
    assertClose(x.add(1000).softmax().log(), expected, 1e-6);
  }
});

it("softmax keeps a row that is not finite to itself, and gives a hidden element zero", () => {
  for (const width of [2, 7, 31, 32, 45, 519]) {
    for (const odd of [NaN, Infinity, -Infinity, -1e9]) {
      // Every other row has the odd value, each in another place.
      const rows = Array.from({ length: 75 }, (_, i) =>
        Array.from({ length: width }, (_, j) => (i % 2 && j === (i * 5) % width ? odd : 3)),
      );
      const expected = rows.map((row, i) =>
        row.map((x) => (i % 2 && !(odd < 0) ? NaN : x === 3 ? 1 / (width - (i % 2)) : 0)),
      );
      const actual = df.softmax(rows);
      assertClose(actual, expected, 1e-6);
      assert.deepEqual(
        [...actual.view()].map((x) => x === 0),
        expected.flat().map((x) => x === 0),
      );
    }
  }
});

const windows = fc.record({
  size: pairs(5, 9),
  taps: pairs(1, 3),
  strides: pairs(1, 3),
  dilations: pairs(1, 2),
  padding: fc.tuple(pairs(0, 2), pairs(0, 2)),
  channels: fc.constantFrom(1, 3, 4, 9),
  outputs: fc.constantFrom(1, 2, 8, 13),
});

/** Images for a window, the size of its results, and the pixel under each of its taps. */
function slide({ size, taps, strides, dilations, padding, channels }, outside) {
  const [x, at] = sample([2, ...size, channels]);
  const span = (d) => size[d] + padding[d][0] + padding[d][1] - (taps[d] - 1) * dilations[d];
  const under = (n, row, column, i, j, channel) => {
    const y = row * strides[0] + i * dilations[0] - padding[0][0];
    const x = column * strides[1] + j * dilations[1] - padding[1][0];
    return y < 0 || x < 0 || y >= size[0] || x >= size[1] ? outside : at(n, y, x, channel);
  };
  return [x, [2, Math.ceil(span(0) / strides[0]), Math.ceil(span(1) / strides[1])], under];
}

it("convolutions take any strides, dilations and padding", () => {
  holds(40, windows, (window) => {
    const { taps, channels, outputs, strides, dilations, padding } = window;
    const options = { strides, dilations, padding };
    const [x, grid, under] = slide(window, 0);
    const [filter, weight] = sample([...taps, channels, outputs], "float32", 7);
    const y = df.conv2d(x, filter, options);
    assertElements(y, [...grid, outputs], (n, row, column, o) =>
      fold(
        [...taps, channels],
        0,
        (sum, i, j, c) => sum + under(n, row, column, i, j, c) * weight(i, j, c, o),
      ),
    );
    assertElements(
      df.depthwiseConv2d(x, filter, options),
      [...grid, channels * outputs],
      (n, row, column, o) => {
        const c = Math.floor(o / outputs);
        return fold(
          taps,
          0,
          (sum, i, j) => sum + under(n, row, column, i, j, c) * weight(i, j, c, o),
        );
      },
    );

    // The transpose of a linear map A is the one for which <A x, z> = <x, Aᵀ z>.
    const [z] = sample(y.shape, "float32", 3);
    const dot = (a, b) => a.data().reduce((sum, value, i) => sum + value * b.view()[i], 0);
    assert.equal(dot(x, df.conv2dTranspose(z, filter, x.shape, options)), dot(y, z));
  });
});

it("max pooling takes any strides and padding", () => {
  holds(40, windows, ({ taps, strides, channels, ...rest }) => {
    const padding = rest.padding.map((sides, d) => sides.map((side) => side % taps[d]));
    const [x, grid, under] = slide(
      { ...rest, taps, strides, channels, padding, dilations: [1, 1] },
      -Infinity,
    );
    assertElements(
      df.maxPool(x, taps, { strides, padding }),
      [...grid, channels],
      (n, row, column, c) =>
        fold(taps, -Infinity, (most, i, j) => Math.max(most, under(n, row, column, i, j, c))),
    );
  });
});

it("the gradient of a depthwise filter is zero for an empty batch", () => {
  const sizes = df.tensor([2, 2, 2, 1], { dtype: "int32" });
  const inputs = [df.zeros([0, 3, 3, 2]), sizes, df.zeros([0, 2, 2, 2])];
  const attrs = { strides: [1, 1, 1, 1], padding: "VALID" };
  const gradient = apply(ops.DepthwiseConv2dNativeBackpropFilter, inputs, attrs);
  assert.deepEqual(gradient.view(), new Float32Array(8));
});

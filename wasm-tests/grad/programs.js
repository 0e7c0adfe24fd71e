// Programs with calls, branches, loops and tensor arrays, to take gradients through.
import * as df from "defun";
import { int } from "../support/tensors.js";
import { sample } from "./differences.js";

export const repeat = (count, step, state) =>
  df
    .whileLoop(
      (i) => i.less(count),
      (i, ...rest) => [i.add(1), ...step(...rest, i)],
      [int(0), ...state],
    )
    .slice(1);

const inner = df.fn((x, y) => [x.mul(y).sin(), x.exp(), x.argMax(0)]);
const outer = df.fn((x, y) => inner(inner(x, y)[0], y)[0].mul(inner(y, x)[1]));
export const X = sample([3]);
export const Y = sample([3], 1);

/** Each is of `X` and `Y`, and gives an array of tensors. */
export const PROGRAMS = {
  "nested calls": (x, y) => [outer(x, y)],
  "a call that closes over its input": (x, y) => [df.fn((z) => z.mul(x).tanh())(y)],
  "a call that returns its input, and another result twice": (x, y) =>
    df.fn((a, b) => [a, ...Array(2).fill(a.mul(b))])(x, y),
  "both branches": (x, y) =>
    [x.sum().greater(0), x.sum().less(0)].map((which) =>
      df.cond(
        which,
        () => x.mul(y).sin(),
        () => x.exp().mul(x),
      ),
    ),
  "branches of different shapes": (x, y) => [
    df.cond(
      x.sum().less(100),
      () => df.concat([x.exp(), y], 0).square(),
      () => y.exp(),
    ),
  ],
  "each case of a switch": (x, y) =>
    [0, 1, 2].map((i) =>
      df.switchCase(int(i), [() => x.gather([2, 2]).exp(), () => y.sin(), () => outer(x, y)]),
    ),
  "a loop with a weight": (x, y) => repeat(3, (h) => [h.mul(y).add(x).tanh()], [x]),
  "a loop that takes no step": (x, y) => repeat(0, (h) => [h.mul(y).tanh()], [x]),
  "a loop whose state is swapped": (x, y) =>
    repeat(3, (a, b, c) => [b, c.sin(), a.mul(b)], [df.onesLike(x), x, y]).slice(0, 1),
  "a loop whose state grows": (x, y) => repeat(2, (h) => [df.concat([h.sin(), y], 0)], [x]),
  "a loop that ends on its data": (x, y) =>
    df.whileLoop(
      (h) => h.sum().less(20),
      (h) => [h.mul(y.square().add(1.5))],
      [x.square()],
    ),
  "nested loops": (x, y) =>
    repeat(3, (h, i) => repeat(i, (k) => [k.mul(y).sin().add(h)], [h.cos()]), [x]),
  "a branch and a call in a loop": (x, y) =>
    repeat(
      3,
      (h, i) => [
        df.cond(
          i.equal(1),
          () => outer(h, y),
          () => h.mul(x).cos(),
        ),
      ],
      [x],
    ),
  "a loop in a branch": (x, y) =>
    [100, -100].map((limit) =>
      df.cond(
        x.sum().less(limit),
        () => repeat(2, (h) => [h.mul(y).sin()], [x])[0],
        () => y.exp(),
      ),
    ),
  scan: (x, y) => df.scan((h, v) => [h.mul(v).sin(), h.mul(y)], y, x),
  "nested mapFn": (x, y) => [df.mapFn((a) => df.mapFn((b) => a.mul(b).sin(), y), x)],
  "a tensor array that a loop reads and writes": (x, y) => {
    const start = df.tensorArray(df.spec([], "float64")).unstack(x);
    const step = (array, i) => [array.write(i.add(1), array.read(i).mul(y.gather(i)).sin())];
    return [repeat(3, step, [start])[0].stack()];
  },
  "a tensor array that passes through a call": (x, y) => {
    const array = df
      .tensorArray(df.spec([null], "float64"))
      .push(x)
      .push(y.exp());
    const longer = df.fn((given) => given.push(given.read(0).mul(given.read(1))))(array);
    return [longer.concat(), longer.read(2)];
  },
};

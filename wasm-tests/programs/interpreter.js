// Turns a program of arbitrary.js into a callback. Every value broadcasts to [rows, columns].
import * as df from "defun";
import { VARIABLES } from "./arbitrary.js";

// No value is likely to lie so near this that rounding decides a branch.
const THRESHOLD = 0.1371;
// Keeps products of products finite, and errors from growing.
const tame = (x) => x.clip(-3, 3);

/**
 * Gives `{callback, runOn, inputs, variables, effects}`; `runOn` is the callback for other variables.
 * `wrap` is applied to each nested function: `df.fn`
 * to trace it, or the identity. `effects` fills with what the host ops see, in order.
 * `assigned` is applied to each value that is written to a variable. If there is a `beforePeek`, a
 * callback awaits it before it reads one.
 */
export function instantiate(
  { rows, columns, dtype, seed, body },
  wrap,
  assigned = (x) => x,
  beforePeek = undefined,
) {
  let drawn = seed;
  const sample = (...shape) => {
    const length = shape.reduce((a, b) => a * b, 1);
    return df.tensor(
      Array.from({ length }, () => Math.sin(++drawn * 12.9898)),
      { shape, dtype },
    );
  };
  const variables = Array.from({ length: VARIABLES }, () => df.variable(sample(rows, columns)));
  const weights = sample(columns, columns).mul(1 / columns);
  const captured = sample(rows, 1);
  const effects = [];
  const full = (x) => x.broadcastTo([rows, columns]);
  const holds = (x) => x.sum().greater(THRESHOLD);

  // Each statement gives a new value, or nothing. `at` finds an earlier one, and `run` runs a block.
  const meanings = {
    unary: ({ op, x }, { at }) => (op === "sign" ? at(x).sub(THRESHOLD).sign() : tame(at(x)[op]())),
    binary: ({ op, x, y }, { at }) => tame(at(x)[op](at(y))),
    scale: ({ x, by, plus }, { at }) => at(x).mul(by).add(plus),
    reduce: ({ op, x, axis }, { at }) => tame(full(at(x))[op](axis, { keepDims: axis !== null })),
    where: ({ test, x, y }, { at }) => df.where(at(test).greater(THRESHOLD), at(x), at(y)),
    matmul: ({ x }, { at }) => full(at(x)).matmul(weights).add(captured).relu(),
    softmax: ({ x }, { at }) => full(at(x)).softmax(),
    integers({ x, divisor }, { at }) {
      const n = at(x).add(THRESHOLD).cast("int32").mul(7);
      return n.floorDiv(divisor).add(n.mod(divisor)).cast(dtype).mul(0.125);
    },
    rotate({ x }, { at }) {
      const columnsFirst = full(at(x)).transpose();
      return df.concat([columnsFirst.slice([1]), columnsFirst.slice([0], [1])]).transpose();
    },
    capture: () => captured,
    read: ({ variable }, { state }) => state[variable].read(),
    write({ op, variable, x }, { at, state }) {
      state[variable][op](assigned(full(at(x)).tanh()));
    },
    host(statement, { at }) {
      const callback = (x) => {
        // What a callback reads of a variable shows whether the writes before it have run.
        const seen = statement.peeks ? variables[0].read() : x;
        effects.push({ statement, seen });
        return x.sub(seen).add(x).mul(0.5);
      };
      const waiting = (x) => beforePeek().then(() => callback(x));
      return df.host(
        beforePeek && statement.peeks ? waiting : callback,
        [full(at(statement.x))],
        df.spec([rows, columns], dtype),
      );
    },
    log(statement, { at }) {
      df.host((seen) => effects.push({ statement, seen }), [at(statement.x)], []);
    },
    call({ body, x, variable, times }, { at, run, state }) {
      // The variable that is passed is also one that the body may close over.
      const f = wrap((argument, passed) => run(body, [argument], [passed, ...state.slice(1)]));
      let result = at(x);
      for (let i = 0; i < times; i++) result = f(result, state[(variable + i) % VARIABLES]);
      return result;
    },
    cond: ({ test, branches }, { at, run }) =>
      df.cond(holds(at(test)), ...branches.map((body) => () => run(body))),
    switch({ index, branches }, { at, run }) {
      const which = at(index).sum().add(THRESHOLD).cast("int32");
      return df.switchCase(
        which,
        branches.map((body) => () => run(body)),
      );
    },
    while({ body, x, steps, stopsEarly }, { at, run }) {
      const [, result] = df.whileLoop(
        (i, value) => (stopsEarly ? i.less(steps).logicalAnd(holds(value.abs())) : i.less(steps)),
        (i, value) => [i.add(1), run(body, [value])],
        [df.tensor(0, { dtype: "int32" }), at(x)],
      );
      return result;
    },
    scan({ body, x, carry }, { at, run }) {
      const step = (value, row) => {
        const next = run(body, [row, value]);
        return [next, full(next).mean(0)];
      };
      const [last, ys] = df.scan(step, at(carry), full(at(x)));
      return tame(last.add(ys));
    },
  };

  /** Gives the values of a block, after those that it can see from outside. */
  function valuesOf(statements, outer, state) {
    const values = [...outer];
    const context = {
      state,
      at: (back) => values.at(-1 - (back % values.length)),
      run: (inner, more = [], own = state) => valuesOf(inner, [...values, ...more], own).at(-1),
    };
    for (const statement of statements) {
      const result = meanings[statement.kind](statement, context);
      if (result) values.push(result);
    }
    return values;
  }

  const runOn = (state, inputs) => valuesOf(body, inputs, state).slice(-2);
  return {
    callback: (...inputs) => runOn(variables, inputs),
    runOn,
    inputs: () => [sample(), sample(columns), sample(rows, columns)],
    variables,
    effects,
  };
}

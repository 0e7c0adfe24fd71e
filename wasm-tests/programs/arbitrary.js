// Random programs as plain data, for fast-check. interpreter.js says what each statement means.
import fc from "fast-check";

export const VARIABLES = 3;

export const UNARY = ["neg", "abs", "square", "relu", "sign", "tanh", "sigmoid", "sin", "softsign"];
export const BINARY = ["add", "sub", "mul", "maximum", "minimum", "squaredDifference"];
export const REDUCTIONS = ["sum", "max", "min", "mean"];

/** Counts back from the newest value, and wraps around. */
const value = fc.nat(5);
const variable = fc.nat(VARIABLES - 1);
const statement = (kind, fields = {}) => fc.record({ kind: fc.constant(kind), ...fields });

function simpleStatements({ hosts, writes = true }) {
  const op = fc.constantFrom("assign", "assignAdd", "assignSub");
  return [
    statement("unary", { op: fc.constantFrom(...UNARY), x: value }),
    statement("binary", { op: fc.constantFrom(...BINARY), x: value, y: value }),
    statement("binary", { op: fc.constantFrom(...BINARY), x: value, y: value }),
    statement("scale", {
      x: value,
      by: fc.constantFrom(0, 1, -1, 0.5, 2),
      plus: fc.constantFrom(0, 0.25),
    }),
    statement("reduce", {
      op: fc.constantFrom(...REDUCTIONS),
      x: value,
      axis: fc.constantFrom(0, 1, null),
    }),
    statement("where", { test: value, x: value, y: value }),
    statement("matmul", { x: value }),
    statement("softmax", { x: value }),
    statement("integers", { x: value, divisor: fc.constantFrom(-3, 2, 5) }),
    statement("rotate", { x: value }),
    statement("capture"),
    statement("read", { variable }),
    ...(writes ? [statement("write", { op, variable, x: value })] : []),
    ...(hosts
      ? [statement("host", { x: value, peeks: fc.boolean() }), statement("log", { x: value })]
      : []),
  ];
}

function block(depth, options) {
  const choices = simpleStatements(options);
  if (depth > 0) {
    const inner = block(depth - 1, options);
    choices.push(
      statement("call", { body: inner, x: value, variable, times: fc.integer({ min: 1, max: 2 }) }),
      statement("cond", { test: value, branches: fc.tuple(inner, inner) }),
      statement("switch", {
        index: value,
        branches: fc.array(inner, { minLength: 1, maxLength: 3 }),
      }),
      statement("while", { body: inner, x: value, steps: fc.nat(3), stopsEarly: fc.boolean() }),
      statement("scan", { body: inner, x: value, carry: value }),
    );
  }
  return fc.array(fc.oneof(...choices), { minLength: 1, maxLength: 3 + 2 * depth, size: "max" });
}

/** `options.hosts` allows host ops, and `writes` assignments. The sizes are on both sides of the SIMD width. */
export const programs = (options = { hosts: true }) =>
  fc.record({
    rows: fc.integer({ min: 1, max: 3 }),
    columns: fc.constantFrom(1, 3, 4, 9),
    dtype: fc.constantFrom("float32", "float32", "float64"),
    seed: fc.nat(1000),
    body: block(2, options),
  });

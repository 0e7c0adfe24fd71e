// Shorthand for tests.
import * as df from "defun";

export const int = (values) => df.tensor(values, { dtype: "int32" });

/** A structure with each tensor as nested arrays. */
export function plain(value) {
  if (value instanceof df.Tensor) return value.toArray();
  if (Array.isArray(value)) return value.map(plain);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, plain(item)]));
  if (value?.constructor !== Object) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, plain(item)]));
}

export const opsOf = (graph) => graph.nodes.map((node) => node.op);

export const countOf = (graph, op) => opsOf(graph).filter((name) => name === op).length;

/** The two ways to run a callback, which must agree. */
export const MODES = Object.entries({ eagerly: (callback) => callback, traced: df.fn });

/** Matches the line of the caller, `offset` lines on, as errors and nodes name it. */
export function line(offset = 0) {
  const [, file, number] = /([\w.-]+):(\d+):\d+\)?$/.exec(new Error().stack.split("\n")[2]);
  return `${file}:${Number(number) + offset}:`;
}

/** Silences the warning about retracing for one test, and gives the calls that it would have made. */
export const warnings = (test) => test.mock.method(console, "warn", () => {}).mock;

// The public functions against TensorFlow's and NumPy's of the same meaning.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { Tensor } from "../../dist/core.js";
import { readFamily } from "../reference/families.js";
import { decode } from "../reference/tensors.js";
import { WAYS } from "../reference/run.js";
import { find } from "../saved-model/recorded.js";
import { assertClose } from "../support/assertions.js";

const TOLERANCE = { float32: 2e-6, float64: 1e-14 };

/** Copies recorded arguments or results, with each tensor replaced. */
function mapTensors(value, replace) {
  if (value instanceof Tensor) return replace(value);
  if (Array.isArray(value)) return value.map((item) => mapTensors(item, replace));
  if (typeof value !== "object" || value === null) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, mapTensors(value[key], replace)]));
}

function tensorsIn(value) {
  const found = [];
  mapTensors(value, (tensor) => found.push(tensor));
  return found;
}

function check({ name, args, gives }, way) {
  const program = (...inputs) =>
    tensorsIn(find(df, name)(...mapTensors(args, () => inputs.shift())));
  const actual = way(program, tensorsIn(args));
  const wanted = tensorsIn(gives);
  const specs = (tensors) => tensors.map(({ dtype, shape }) => `${dtype}[${shape}]`);
  assert.deepEqual(specs(actual), specs(wanted));
  for (const [i, tensor] of wanted.entries()) {
    if (tensor.dtype in TOLERANCE) assertClose(actual[i], tensor, TOLERANCE[tensor.dtype]);
    else assert.deepEqual(actual[i].toArray(), tensor.toArray());
  }
}

const groups = ["functions", "everyday"]
  .flatMap((family) => Object.entries(readFamily(family).data))
  .map(([group, { value }]) => [group, decode(value)]);

const WITHOUT_RANKS = ["traced with unknown rank", "compiled for its shapes"];

for (const [group, calls] of groups) {
  describe(`${group} functions match TensorFlow`, () => {
    for (const [how, way] of Object.entries(WAYS)) {
      it(how, () => {
        const failures = calls.flatMap((call) => {
          if (call.ranked && WITHOUT_RANKS.includes(how)) return [];
          try {
            check(call, way);
            return [];
          } catch (error) {
            const args = mapTensors(call.args, ({ dtype, shape }) => `${dtype}[${shape}]`);
            return [`${call.name}(${JSON.stringify(args).slice(1, -1)}): ${error.message}`];
          }
        });
        assert.equal(failures.length, 0, failures.join("\n"));
      });
    }
  });
}

it("a function that starts with a tensor is also its method", () => {
  const sizes = ["zeros", "ones", "fill", "range", "linspace", "eye", "meshgrid"];
  const properties = ["shape", "rank", "size"];
  for (const { name, args } of groups.flatMap(([, calls]) => calls)) {
    const [first, ...rest] = args;
    if (!(first instanceof Tensor) || [...sizes, ...properties].includes(name)) continue;
    if (name.includes(".")) continue;
    const values = (result) => tensorsIn(result).map((tensor) => tensor.toArray());
    assert.deepEqual(values(first[name](...rest)), values(df[name](...args)), name);
  }
});

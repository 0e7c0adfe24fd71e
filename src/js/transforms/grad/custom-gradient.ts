// Functions whose gradient the user supplies.
import { checkFunction, describe, invalid } from "../../base/errors.js";
import { declareParameters, parametersOf } from "../../base/parameters.js";
import { isInexact } from "../../base/spec.js";
import { traceGraph } from "../../dispatch/graph-builder.js";
import { flattenResult, toValue } from "../../dispatch/signature.js";
import { adopting, build, markLine } from "../../graph/build.js";
import type { Node } from "../../graph/node.js";
import { scope } from "../../graph/scope.js";
import type { Traced } from "../../tracing/types.js";
import { flatten, unflatten } from "../../values/nest.js";
import type { Tensor } from "../../values/tensor.js";
import { core } from "../../wasm/runtime.js";
import { argumentGradients, replaceFloats } from "./cotangents.js";
import {
  aliasesOf,
  allowingCoercion,
  fresh,
  isDifferentiating,
  type Rule,
} from "./differentiator.js";

const LABEL = "customGradient";

// A gradient may be written with the very function that it is for, so tracing it must stop somewhere.
const MAX_DEPTH = 4;
let depth = 0;

/** The node that gives `rule` to a function. `inputs` are `count` results, then the arguments. */
export function addCustomGradient(
  inputs: readonly Tensor[],
  count: number,
  rule: Rule,
  source: string,
): Node {
  depth++;
  try {
    const gradient = traceGraph("custom_gradient", inputs.slice(0, count), rule, source);
    const add = (builder: number) => core.addCustomGradient(builder, gradient.pointer);
    return adopting([gradient], () => build(inputs, add, source));
  } finally {
    depth--;
  }
}

function attach(results: Tensor[], args: readonly Tensor[], rule: Rule): Tensor[] {
  if (!(scope || isDifferentiating()) || results.length === 0 || depth === MAX_DEPTH)
    return results;
  const inputs = [...results, ...args];
  if (scope) return addCustomGradient(inputs, results.length, rule, markLine()).outputs;
  return aliasesOf(inputs, results.length, rule, markLine());
}

/**
 * Gives `f` a gradient of your own. `f` returns `[value, gradient]`, where `gradient(upstream)` gives
 * an array with the gradient of each argument, or for one argument, just that. Null means zeros.
 */
export function customGradient<Args extends unknown[] = Tensor[], Value = Tensor>(
  f: (...args: Args) => readonly [value: Value, gradient: (upstream: Traced<Value>) => unknown],
): (...args: Args) => Traced<Value> {
  checkFunction(LABEL, "the callback", f);
  function custom(this: unknown, ...given: Args): Traced<Value> {
    const { structure, leaves } = flatten(given, "constants", LABEL, "arguments");
    const values = leaves.map((leaf) => toValue(leaf, LABEL));
    const args = { structure, leaves: values.map((x) => (isInexact(x) ? fresh(x) : x)) };
    const returned = allowingCoercion(() =>
      f.apply(this, unflatten(structure, args.leaves) as Args),
    );
    if (!Array.isArray(returned) || returned.length !== 2 || typeof returned[1] !== "function") {
      throw invalid(
        `${LABEL}: the callback must return [value, gradient], got ${describe(returned)}`,
      );
    }
    const results = flattenResult(returned[0], LABEL);
    const rule: Rule = (floats) => {
      const upstream = unflatten(
        results.structure,
        replaceFloats(results.leaves, floats, () => null),
      );
      return argumentGradients(returned[1](upstream as Traced<Value>), args, LABEL);
    };
    const marked = attach(results.leaves.filter(isInexact), args.leaves.filter(isInexact), rule);
    return unflatten(
      results.structure,
      replaceFloats(results.leaves, marked, (y) => y),
    ) as Traced<Value>;
  }
  declareParameters(custom, parametersOf(f));
  return Object.defineProperty(custom, "name", { value: f.name });
}

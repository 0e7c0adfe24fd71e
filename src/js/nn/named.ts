// A module's variables by name, for files of weights.
import type { TensorLike, Variable } from "../index.js";
import { describe, invalid, isPlainObject, shapesAgree, toDType } from "../internal.js";
import { reachable } from "./fields.js";
import { Module } from "./module.js";

function variablesByName(label: string, module: Module<never, unknown>): Map<string, Variable> {
  if (!(module instanceof Module))
    throw invalid(`${label}: expected a module, got ${describe(module)}`);
  const paths = reachable(module);
  const named = new Map<string, Variable>();
  for (const variable of module.variables) {
    const name = paths.get(variable)!.map(String).join(".");
    if (named.has(name))
      throw invalid(`${label}: two variables are at ${describe(name)}; change a key`);
    named.set(name, variable);
  }
  return named;
}

/** Each of `module.variables` by the fields that lead to it, such as "layers.0.kernel". A shared one has its first name. */
export function namedVariables(module: Module<never, unknown>): Record<string, Variable> {
  return Object.fromEntries(variablesByName("namedVariables", module));
}

/** Gives each of `namedVariables(module)` its value. If one is missing, left over or does not fit, none is assigned. */
export function assignVariables(
  module: Module<never, unknown>,
  values: Readonly<Record<string, TensorLike>>,
): void {
  const label = "assignVariables";
  const named = variablesByName(label, module);
  if (!isPlainObject(values)) {
    throw invalid(`${label}: expected an object of tensors by name, got ${describe(values)}`);
  }
  const missing = [...named.keys()].find((name) => !Object.hasOwn(values, name));
  const stray = Object.keys(values).find((name) => !named.has(name));
  const faults = [
    ...(missing === undefined ? [] : [`there is no value for ${describe(missing)}`]),
    ...(stray === undefined ? [] : [`the module has no variable ${describe(stray)}`]),
  ];
  if (faults.length > 0) throw invalid(`${label}: ${faults.join(", and ")}`);
  const pairs = Array.from(named, ([name, variable]) => {
    const value = toDType(values[name], variable.dtype, `${label}: ${describe(name)}`);
    if (value.dtype === variable.dtype && shapesAgree(value.dims, variable.dims))
      // A variable is read now, in case it is also assigned.
      return [variable, value.identity()] as const;
    throw invalid(
      `${label}: ${describe(name)} is ${describe(variable)}, but its value is ${describe(value)}`,
    );
  });
  for (const [variable, value] of pairs) variable.assign(value);
}

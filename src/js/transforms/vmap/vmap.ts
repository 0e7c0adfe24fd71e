// `vmap`: its arguments, and the size of its batch.
import { isHandle } from "../../base/dtype.js";
import { checkFunction, checkOptions, describe, invalid } from "../../base/errors.js";
import { parameterName, parametersOf } from "../../base/parameters.js";
import { applyAll } from "../../dispatch/apply.js";
import { toIndices, toTensor } from "../../dispatch/convert.js";
import { toValue } from "../../dispatch/signature.js";
import { sizeAlong } from "../../ops/arguments.js";
import { equal } from "../../ops/logic.js";
import type { Traced } from "../../tracing/types.js";
import { type AnyTypedArray, isPlainArray } from "../../values/elements.js";
import { flatten, unflatten } from "../../values/nest.js";
import { leafPaths, type Root } from "../../values/structure.js";
import type { Scalar, Tensor } from "../../values/tensor.js";
import { ops } from "../../wasm/op.js";
import { callNow, derivedFrom, staged } from "../callbacks.js";
import { type VmapAxes, checkAxes, mapAlong, moveAxis } from "./axes.js";
import { addBatched } from "./batched.js";

const LABEL = "vmap";

export interface VmapOptions {
  /**
   * The axis to map over, 0 by default. An array has an item for each argument: an axis, `null` for
   * an argument that all elements share, or a structure of those.
   */
  inAxes?: VmapAxes;
  /** Where the batch axis goes in the results, 0 by default; or a structure of axes. */
  outAxes?: VmapAxes;
}

type Nested = readonly (Scalar | readonly unknown[])[];

/** `T`, where plain values will do for a tensor. */
type Given<T> = Tensor extends T
  ? Tensor | Nested | AnyTypedArray
  : T extends readonly unknown[] | Record<string, unknown>
    ? { [K in keyof T]: Given<T[K]> }
    : T;

type GivenArguments<Args extends unknown[]> = { [K in keyof Args]: Given<Args[K]> };

/** `value` with what `replace` gives for each tensor that has an axis in `axes`. */
function mapTensors(
  option: string,
  axes: VmapAxes,
  value: unknown,
  root: Root,
  replace: (leaf: unknown, axis: number, name: string) => Tensor,
): unknown {
  return mapAlong(option, axes, value, root, (part, axis, name) => {
    const { structure, leaves } = flatten(part, "constants", LABEL, name, isPlainArray);
    const names = leafPaths(structure, name);
    return unflatten(
      structure,
      leaves.map((leaf, i) => replace(leaf, axis, names[i])),
    );
  });
}

function toBatch(leaf: unknown, axis: number, name: string): Tensor {
  const x = toValue(leaf, `${LABEL}: ${name}`);
  if (!isHandle(x.code) && x.dims?.length !== 0) return moveAxis(x, axis, 0, name);
  throw invalid(
    `${LABEL}: ${name} is ${describe(x)}, which has no axis to map over; if all elements share it, give it null in inAxes`,
  );
}

/** The size that the batches share: a number, if any of them knows it. */
function sizeOf(batches: readonly Tensor[], names: readonly string[]): number | Tensor {
  const sizes = batches.map((x) => sizeAlong(x, 0));
  const first = Math.max(
    0,
    sizes.findIndex((size) => typeof size === "number"),
  );
  for (const [i, size] of sizes.entries()) {
    if (size === sizes[first]) continue;
    const message = `${LABEL}: ${names[first]} and ${names[i]} differ in size along their mapped axes:`;
    if (typeof size === "number") throw invalid(`${message} ${sizes[first]} and ${size}`);
    const data = [toTensor(message, LABEL), toIndices(sizes[first], LABEL), size];
    applyAll(ops.Assert, [equal(sizes[first], size), ...data]);
  }
  return sizes[first];
}

/**
 * The function that gives what `f` would for each slice of its arguments along an axis, stacked. `f`
 * is traced for one element, and each of its ops then works on the whole batch at once.
 */
export function vmap<Args extends unknown[] = Tensor[], Value = Tensor>(
  f: (...args: Args) => Value,
  options: VmapOptions = {},
): (...args: GivenArguments<Args>) => Traced<Value> {
  checkFunction(LABEL, "the function", f);
  checkOptions(LABEL, options, ["inAxes", "outAxes"]);
  const { inAxes = 0, outAxes = 0 } = options;
  checkAxes("inAxes", inAxes, true);
  checkAxes("outAxes", outAxes, false);
  const nameOf = (i: number) => parameterName(parametersOf(f), i);
  return derivedFrom(f, LABEL, LABEL, (receiver, args) => {
    const axes = typeof inAxes === "number" ? args.map(() => inAxes) : inAxes;
    const batches: Tensor[] = [];
    const names: string[] = [];
    const converted = mapTensors("inAxes", axes, args, nameOf, (leaf, axis, name) => {
      names.push(name);
      return (batches[batches.length] = toBatch(leaf, axis, name));
    });
    if (batches.length === 0) throw invalid(`${LABEL}: there is no tensor to map over; see inAxes`);
    const forElement = (elements: Tensor[]) => {
      let next = 0;
      const given = mapTensors("inAxes", axes, converted, nameOf, () => elements[next++]);
      return callNow(LABEL, f, receiver, given as unknown[]);
    };
    return staged(LABEL, batches, (inputs) => {
      const batch = { label: LABEL, name: f.name, size: sizeOf(inputs, names), inputs };
      const results = addBatched(batch, forElement);
      return mapTensors("outAxes", outAxes, results, "result", (y, axis, name) =>
        moveAxis(y as Tensor, 0, axis, name),
      );
    })();
  }) as (...args: GivenArguments<Args>) => Traced<Value>;
}

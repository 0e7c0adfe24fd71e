// The options `inAxes` and `outAxes`, which give an axis for each part of a structure.
import { describe, invalid } from "../../base/errors.js";
import { isMap } from "../../base/realms.js";
import { normalAxis } from "../../ops/arguments.js";
import { transpose } from "../../ops/layout.js";
import { isPlainObject, pathText, type Root } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";

/** An axis, or `null` for none, for all of a value; or a structure of them, for each of its parts. */
export type VmapAxes =
  | number
  | null
  | readonly VmapAxes[]
  | ReadonlyMap<unknown, VmapAxes>
  | { readonly [key: string]: VmapAxes };

function entriesOf(value: unknown): [kind: string, entries: Map<unknown, unknown>] | undefined {
  if (Array.isArray(value)) return ["array", new Map(value.entries())];
  if (isMap(value)) return ["Map", value];
  return isPlainObject(value) ? ["object", new Map(Object.entries(value))] : undefined;
}

export function checkAxes(option: string, axes: unknown, allowsNull: boolean, depth = 0): void {
  if (Number.isInteger(axes) || (axes === null && allowsNull)) return;
  const parts = depth < 200 && entriesOf(axes);
  if (!parts) {
    const kinds = allowsNull
      ? "an integer, null, or a structure of those"
      : "an integer, or a structure of integers";
    throw invalid(`vmap: ${option} must be ${kinds}, got ${describe(axes)}`);
  }
  for (const item of parts[1].values()) checkAxes(option, item, allowsNull, depth + 1);
}

/** `value`, with what `replace` gives in the place of each part that `axes` has an axis for. */
export function mapAlong(
  option: string,
  axes: VmapAxes,
  value: unknown,
  root: Root,
  replace: (part: unknown, axis: number, name: string) => unknown,
  path: readonly unknown[] = [],
): unknown {
  if (axes === null) return value;
  const name = pathText(root, path);
  if (typeof axes === "number") return replace(value, axes, name);
  const [kind, items] = entriesOf(axes)!;
  const [givenKind, parts] = entriesOf(value) ?? [];
  if (
    !parts ||
    givenKind !== kind ||
    parts.size !== items.size ||
    [...items.keys()].some((key) => !parts.has(key))
  ) {
    const wanted =
      kind === "array"
        ? `an array of ${items.size}`
        : `the keys ${[...items.keys()].map(describe).join(", ")}`;
    const got =
      givenKind === "object"
        ? `one with the keys ${[...parts!.keys()].map(describe).join(", ")}`
        : describe(value);
    throw invalid(`vmap: ${option} has ${wanted} for ${name}, got ${got}`);
  }
  const mapped = [...parts].map(
    ([key, part]) =>
      [
        key,
        mapAlong(option, items.get(key) as VmapAxes, part, root, replace, [...path, key]),
      ] as const,
  );
  if (kind === "array") return mapped.map(([, part]) => part);
  return kind === "Map" ? new Map(mapped) : Object.fromEntries(mapped);
}

/** `x` with the axis `from` at `to`. `name` is for an error. */
export function moveAxis(x: Tensor, from: number, to: number, name: string): Tensor {
  if (from === 0 && to === 0) return x;
  if (!x.dims) throw invalid(`vmap: the rank of ${name} is not known, so its axis must be 0`);
  const order = [...x.dims.keys()];
  const [source, target] = [from, to].map((axis) =>
    normalAxis(`vmap: ${name}`, axis, order.length),
  );
  order.splice(target, 0, ...order.splice(source, 1));
  return source === target ? x : transpose(x, order);
}

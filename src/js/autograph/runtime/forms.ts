// How the values that several paths give to one place become one value. Whatever they share stays
// plain, and the rest passes through the graph as tensors.
import { guard, isCopy } from "./copies.js";
import {
  type CompositeType,
  compositeTypeOf,
  df,
  Identified,
  isHandle,
  join,
  type Shaped,
  Spec,
  specText,
  Tensor,
  Variable,
} from "./defun.js";
import { type Contents, entriesOf, holderOf } from "./holders.js";
import {
  asCounts,
  beyondInt32,
  commonKind,
  convert,
  dtypeOf,
  isWeak,
  type Kind,
  kindOf,
  marked,
  markExact,
  needsAllBits,
} from "./operands.js";
import { Unset } from "./unset.js";

/** The value on a path where nothing can ask for it. */
export const NOTHING = Symbol("nothing");

/** A value at the end of one path, and what the objects that the path changed held there. */
export interface Candidate {
  readonly value: unknown;
  readonly contents: ReadonlyMap<object, Contents>;
}

export type Form =
  | { readonly type: "constant"; readonly value: unknown }
  | { readonly type: "tensor"; readonly kind: Kind; readonly spec: Spec; readonly isExact: boolean }
  | {
      readonly type: "object";
      readonly model: object;
      readonly fields: ReadonlyMap<unknown, Form>;
      /** The candidates that other code may hold. */
      readonly shared: readonly object[];
    }
  | {
      readonly type: "composite";
      readonly composite: CompositeType;
      readonly children: Form;
      readonly meta: unknown;
      readonly hint: unknown;
    };

/** Candidates that have no form. */
export class Mismatch {
  constructor(
    readonly values: readonly unknown[],
    /** From the place to them, such as ".x[0]". */
    readonly path = "",
    /** Where the values do not show what is wrong. */
    readonly cure?: string,
  ) {}
}

/** Where the candidates come from, and who may hold the objects among them. */
export interface Owners {
  /** Whether they are what a loop starts with, and what its body gives. */
  readonly isLoop: boolean;
  /** Whether it was there before the paths began. */
  isOld(object: unknown): boolean;
  /** Whether it is old, or a path has put it in more than one place. */
  isShared(object: object): boolean;
}

const MAX_DEPTH = 32;

const isOrdinary = (value: unknown): value is object =>
  Array.isArray(value) ||
  (Object.prototype.toString.call(value) === "[object Object]" &&
    !(value instanceof Identified || value instanceof Unset) &&
    holderOf(value) !== undefined);

function fieldsOf({ value, contents }: Candidate): Map<unknown, unknown> {
  const fields = entriesOf(contents.get(value as object) ?? holderOf(value)!.read());
  if (Array.isArray(value)) fields.delete("length");
  return fields;
}

const isPlainScalar = (value: unknown) =>
  !(value instanceof Tensor) || (value.weak && !value.dims?.length);

/**
 * The kind that holds each of `values`. Unlike an operand, an integer is not rounded to fit a float32,
 * and nor is a number that the body of a loop gives for one.
 */
function heldKind(values: readonly unknown[], isLoop: boolean): Kind | undefined {
  const kind = commonKind(values.map(kindOf));
  if (kind === "count") return asCounts(kind, values);
  if (kind !== "float32") return kind && beyondInt32(kind, values);
  const last = values.at(-1);
  const turnsWeak = isLoop && last instanceof Tensor && last.weak && last.dtype === "float64";
  return turnsWeak || values.some(needsAllBits) ? "real" : kind;
}

function tensorForm(values: readonly unknown[], isLoop: boolean): Form | Mismatch {
  if (values.some((value) => value instanceof Variable)) {
    const cure =
      "a variable cannot be chosen, so take its value, as in v.read(), or use it in each branch";
    return new Mismatch(values, "", cure);
  }
  const kind = heldKind(values, isLoop);
  // A plain number is broadcast, so that a sum may start from 0.
  const shaped = values.filter((value) => !isPlainScalar(value)) as Tensor[];
  if (!kind || shaped.some((x) => x.held !== shaped[0].held)) return new Mismatch(values);
  const { code } = isHandle(shaped[0]?.code) ? shaped[0] : df.spec([], dtypeOf(kind));
  const specs = shaped.map((x) => new Spec(code, x.dims, x.held));
  const spec = specs.reduce(join, specs[0] ?? new Spec(code, []));
  return { type: "tensor", kind, spec, isExact: isWeak(kind) && values.some(needsAllBits) };
}

function compositeForm(
  composite: CompositeType,
  live: readonly Candidate[],
  owners: Owners,
  depth: number,
) {
  const parts = live.map(({ value }) => composite.flatten(value as object));
  const [children, meta] = (["children", "meta"] as const).map((key) => {
    const candidates = live.map(({ contents }, i) => ({ value: parts[i][key], contents }));
    return formOf(candidates, owners, depth + 1);
  });
  if (children instanceof Mismatch) return children;
  if (meta instanceof Mismatch || specsOf(meta).length > 0)
    return new Mismatch(live.map(({ value }) => value));
  return {
    type: "composite",
    composite,
    children,
    meta: parts[0].meta,
    hint: parts[0].hint,
  } as const;
}

const isItem = (object: object, key: string | symbol) =>
  Array.isArray(object) && typeof key === "string" && /^(\d+|length)$/.test(key);

/** What an object has besides its fields: getters, setters, symbols, and what is not enumerable. */
function hiddenParts(object: object): unknown[] {
  return Reflect.ownKeys(object).flatMap((key) => {
    const { enumerable, get, set, value } = Object.getOwnPropertyDescriptor(object, key)!;
    const isField = !Array.isArray(object) && typeof key === "string" && enumerable && !get && !set;
    return isField || isItem(object, key) ? [] : [key, get, set, value];
  });
}

const areEqual = (lists: readonly unknown[][]) =>
  lists.every(
    (list) =>
      list.length === lists[0].length && list.every((item, i) => Object.is(item, lists[0][i])),
  );

function objectForm(live: readonly Candidate[], owners: Owners, depth: number): Form | Mismatch {
  const objects = live.map(({ value }) => value as object);
  const all = live.map(fieldsOf);
  const keys = [...all[0].keys()];
  if (all.some((each) => each.size !== keys.length || keys.some((key) => !each.has(key)))) {
    return new Mismatch(objects);
  }
  if (!areEqual(all.map((each) => [...each.keys()]))) {
    return new Mismatch(objects, "", "write their keys in the same order");
  }
  if (!areEqual(objects.map(hiddenParts))) {
    return new Mismatch(
      objects,
      "",
      "their getters, setters or hidden keys differ, so use plain fields",
    );
  }
  const fields = new Map<unknown, Form>();
  for (const key of keys) {
    const candidates = live.map(({ contents }, i) => ({ value: all[i].get(key), contents }));
    const form = formOf(candidates, owners, depth + 1);
    if (form instanceof Mismatch) {
      return new Mismatch(form.values, holderOf(objects[0])!.step(key) + form.path, form.cure);
    }
    fields.set(key, form);
  }
  const shared = objects.filter((object) => owners.isShared(object) || isCopy(object));
  return { type: "object", model: objects[0], fields, shared };
}

/** Whether a value can be used as it is after the graph that it was made in has ended. */
function isPortable(value: unknown, owners: Owners, seen = new Set<unknown>()): boolean {
  if (value instanceof Tensor) return !value.node || value.node.graph.level >= 0;
  const holder = !seen.has(value) && !owners.isOld(value) && holderOf(value);
  seen.add(value);
  if (!holder || holder.kind === "numbers") return true;
  return Array.from(holder.read().values).every((item) => isPortable(item, owners, seen));
}

export function formOf(
  candidates: readonly Candidate[],
  owners: Owners,
  depth = 0,
): Form | Mismatch {
  const live = candidates.filter(({ value }) => value !== NOTHING);
  const values = live.map(({ value }) => value);
  const model = live.length > 0 ? values[0] : NOTHING;
  const areSame = values.every((value) => Object.is(value, model));
  if (areSame && (live.length !== 1 || owners.isOld(model) || isPortable(model, owners))) {
    return { type: "constant", value: model };
  }
  if (values.every(kindOf)) return tensorForm(values, owners.isLoop);
  const prototype = isOrdinary(model) && Object.getPrototypeOf(model);
  const areAlike = values.every(
    (value) => isOrdinary(value) && Object.getPrototypeOf(value) === prototype,
  );
  if (!areAlike || depth === MAX_DEPTH) return new Mismatch(values);
  const composite = prototype && compositeTypeOf(prototype);
  return composite
    ? compositeForm(composite, live, owners, depth)
    : objectForm(live, owners, depth);
}

const partsOf = (form: Form): Form[] =>
  form.type === "object"
    ? [...form.fields.values()]
    : form.type === "composite"
      ? [form.children]
      : [];

/** Of the tensors that carry a value of this form. */
export const specsOf = (form: Form): Shaped[] =>
  form.type === "tensor" ? [form.spec] : partsOf(form).flatMap(specsOf);

/** The same for two forms that code cannot tell apart. */
export const formText = (form: Form): string =>
  form.type === "tensor"
    ? `${form.kind} ${form.isExact} ${specText(form.spec)}`
    : `${form.type}(${partsOf(form).map(formText)})`;

function toTensor({ kind, spec }: Form & { type: "tensor" }, value: unknown): Tensor {
  const { dims, held, dtype } = spec;
  if (value === NOTHING) {
    if (held) return df.tensorArray(new Spec(held, dims)).handle;
    return df.zeros(dims?.map((size) => Math.max(size, 0)) ?? [], dtype);
  }
  const x = held ? (value as Tensor) : convert(value, kind);
  return dims?.length && x.dims?.length === 0 && !held ? x.broadcastTo(dims.map(Math.abs)) : x;
}

/** The tensors that carry a candidate. */
export function pack(form: Form, candidate: Candidate): Tensor[] {
  const { value, contents } = candidate;
  switch (form.type) {
    case "constant":
      return [];
    case "tensor":
      return [toTensor(form, value)];
    case "composite": {
      const children = value === NOTHING ? value : form.composite.flatten(value as object).children;
      return pack(form.children, { value: children, contents });
    }
    case "object": {
      const fields = value === NOTHING ? undefined : fieldsOf(candidate);
      return [...form.fields].flatMap(([key, field]) =>
        pack(field, { value: fields ? fields.get(key) : NOTHING, contents }),
      );
    }
  }
}

/** The value that the next of `tensors` carry. */
export function unpack(form: Form, tensors: Iterator<Tensor>, name: string): unknown {
  switch (form.type) {
    case "constant":
      return form.value;
    case "tensor": {
      const x = marked(tensors.next().value, form.kind);
      return form.isExact ? markExact(x) : x;
    }
    case "composite":
      return form.composite.unflatten(unpack(form.children, tensors, name), form.meta, form.hint);
    case "object": {
      const { model, fields, shared } = form;
      const copy = Array.isArray(model) ? [] : Object.create(Object.getPrototypeOf(model));
      // This keeps getters, and the order of the keys.
      copyDescriptors(model, copy);
      const holder = holderOf(copy)!;
      for (const [key, field] of fields)
        holder.set(key, unpack(field, tensors, name + holder.step(key)));
      return shared.length > 0 ? guard(copy, shared, name) : copy;
    }
  }
}

function copyDescriptors(from: object, to: object): void {
  for (const key of Reflect.ownKeys(from)) {
    if (isItem(from, key)) continue;
    const descriptor = Object.getOwnPropertyDescriptor(from, key)!;
    const loose = "value" in descriptor ? { ...descriptor, writable: true } : descriptor;
    Object.defineProperty(to, key, { ...loose, configurable: true });
  }
}

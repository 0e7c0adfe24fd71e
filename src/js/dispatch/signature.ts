// Signatures: structures of specs, and the conversion of values to fit them.
import { isMap } from "../base/realms.js";
import { apply, ops } from "./apply.js";
import { compositeTypeOf } from "../base/composite.js";
import { toDType, toTensor } from "./convert.js";
import { isHandle } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import {
  entriesOf,
  type Flat,
  flatten,
  hasTensors,
  isPlainObject,
  leafPaths,
  pathText,
  type Root,
  type Structure,
  structureDifference,
  structureText,
  unflatten,
} from "../values/nest.js";
import { ByIdentity } from "../base/identity.js";
import { Node } from "../graph/node.js";
import { fits, type Shaped, Spec, shapesAgree, specText } from "../base/spec.js";
import type { Tensor } from "../values/tensor.js";
import { Variable } from "./variable.js";

/** A spec, or arrays, objects, Maps and composites of specs. */
export type Specs = Spec | null | undefined | object;

/** `S` with a tensor for each spec. */
export type Tensors<S> = S extends Spec
  ? Tensor
  : S extends ReadonlyMap<infer K, infer V>
    ? Map<K, Tensors<V>>
    : S extends readonly unknown[] | Record<string, unknown>
      ? { -readonly [K in keyof S]: Tensors<S[K]> }
      : S;

export interface Signature<Leaf extends Shaped = Shaped> {
  readonly structure: Structure;
  readonly leaves: readonly Leaf[];
}

/** Reads what a user gave as a structure of specs. */
export function toSignature(specs: unknown, label: string, name: string): Signature<Spec> {
  const { structure, leaves } = flatten(specs, "leaves", label, name);
  const odd = leaves.findIndex((leaf) => !(leaf instanceof Spec));
  if (odd < 0) return { structure, leaves: leaves as Spec[] };
  const path = leafPaths(structure, name)[odd];
  throw invalid(`${label}: ${path} must be a spec, got ${describe(leaves[odd])}`);
}

export const signatureText = ({ structure, leaves }: Signature): string =>
  structureText(structure, (index) => specText(leaves[index]));

/** The value that a leaf has now, as a tensor. */
export function toValue(leaf: unknown, label: string): Tensor {
  if (leaf instanceof Spec) throw invalid(`${label}: expected a tensor, got ${describe(leaf)}`);
  return leaf instanceof Variable ? leaf.read() : toTensor(leaf, label);
}

/** What a callback returned, with each leaf as a tensor. A node, which has no value, is dropped. */
export function flattenResult(result: unknown, label: string): Signature<Tensor> {
  let flat: Flat = flatten(result, "leaves", label, "result");
  if (flat.leaves.some((leaf) => leaf instanceof Node)) {
    const kept = flat.leaves.map((leaf) => (leaf instanceof Node ? undefined : leaf));
    flat = flatten(unflatten(flat.structure, kept), "leaves", label, "result");
  }
  return { structure: flat.structure, leaves: flat.leaves.map((leaf) => toValue(leaf, label)) };
}

export interface Conformity {
  label: string;
  root: Root;
  /** What is asked of a leaf's shape: to fit always, to fit at run time, or nothing. */
  shapes: "fit" | "check" | "any";
  /** Whether a spec may stand for a tensor. */
  takesSpecs?: boolean;
  /** Whether a constant may be left out. */
  fillsConstants?: boolean;
}

class Conformer {
  readonly leaves: Shaped[] = [];

  constructor(
    readonly signature: Signature,
    readonly rules: Conformity,
  ) {}

  #at(path: readonly unknown[]): string {
    return `${this.rules.label}: ${pathText(this.rules.root, path)}`;
  }

  #refuse(part: Structure, got: string, path: readonly unknown[], cure = ""): never {
    const wanted = signatureText({ structure: part, leaves: this.signature.leaves });
    throw invalid(`${this.#at(path)} must be ${wanted}, got ${got}${cure}`);
  }

  #leaf(part: Structure & { kind: "leaf" }, value: unknown, path: readonly unknown[]): Shaped {
    const wanted = this.signature.leaves[part.index];
    const { shapes, takesSpecs } = this.rules;
    if (value instanceof Variable && isHandle(wanted.code)) {
      if (!fits(value.resource, wanted)) this.#refuse(part, specText(value.resource), path);
      return value;
    }
    let leaf = value as Shaped;
    if (!(takesSpecs && value instanceof Spec)) {
      const label = `${this.#at(path)} must be ${specText(wanted)}`;
      if (value == null || value instanceof Spec || isPlainObject(value)) {
        this.#refuse(part, describe(value), path);
      }
      leaf = toValue(isHandle(wanted.code) ? value : toDType(value, wanted.dtype, label), label);
    }
    if (leaf.code !== wanted.code || leaf.held !== wanted.held) {
      this.#refuse(part, specText(leaf), path, isHandle(wanted.code) ? "" : "; cast it");
    }
    if (shapes === "any" || fits(leaf, wanted)) return leaf;
    if (shapes === "fit" || !shapesAgree(leaf.dims, wanted.dims)) {
      this.#refuse(part, specText(leaf), path);
    }
    if (leaf instanceof Spec || isHandle(leaf.code)) return leaf;
    return apply(ops.EnsureShape, [leaf as Tensor], { shape: wanted as Spec });
  }

  #composite(part: Structure & { kind: "composite" }, value: unknown, path: unknown[]): void {
    const { type, hint } = part;
    if (Object(value) !== value || compositeTypeOf(Object.getPrototypeOf(value)) !== type) {
      this.#refuse(part, describe(value), path);
    }
    const { children, meta } = type.flatten(value as object);
    const given = flatten(meta, "constants", this.rules.label, "meta").structure;
    const difference = structureDifference(part.meta, given, `${this.#at(path)}.meta`);
    if (difference)
      throw invalid(`${difference[0]} must be ${difference[1]}, got ${difference[2]}`);
    if (hint !== undefined) type.check?.(value as object, hint, this.#at(path));
    this.visit(part.children, children, path);
  }

  visit(part: Structure, value: unknown, path: unknown[]): void {
    if (part.kind === "leaf") {
      this.leaves[part.index] = this.#leaf(part, value, path);
    } else if (part.kind === "constant") {
      const given = value instanceof ByIdentity ? value.object : value;
      const leftOut = given === undefined && (this.rules.fillsConstants || part.value === null);
      if (!leftOut && !Object.is(given, part.value)) this.#refuse(part, describe(value), path);
    } else if (part.kind === "composite") {
      this.#composite(part, value, path);
    } else {
      if (value === undefined && this.rules.fillsConstants && !hasTensors(part)) return;
      const given = entriesIn(part.kind, value) ?? this.#refuse(part, describe(value), path);
      const entries = entriesOf(part);
      const known = new Set(entries.map(([key]) => key));
      const isShort =
        given.size < known.size && part.kind === "array" && !this.rules.fillsConstants;
      const extra = [...given.keys()].filter((key) => !known.has(key));
      if (isShort || extra.length > 0) {
        const got = part.kind === "array" ? describe(value) : `one with ${describe(extra[0])}`;
        this.#refuse(part, got, path);
      }
      for (const [key, item] of entries) this.visit(item, given.get(key), [...path, key]);
    }
  }
}

function entriesIn(kind: string, value: unknown): ReadonlyMap<unknown, unknown> | undefined {
  if (kind === "map") return isMap(value) ? value : undefined;
  if (kind === "array") return Array.isArray(value) ? new Map(value.entries()) : undefined;
  return isPlainObject(value) ? new Map(Object.entries(value)) : undefined;
}

/** The leaves of `value`, converted to fit `signature`. An error names the first that cannot. */
export function conform(value: unknown, signature: Signature, rules: Conformity): Tensor[] {
  const conformer = new Conformer(signature, rules);
  conformer.visit(signature.structure, value, []);
  return conformer.leaves as Tensor[];
}

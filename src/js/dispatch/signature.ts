// Signatures: structures of specs, and the conversion of values to fit them.
import { isHandle, isNumeric } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import { ByIdentity, Identified } from "../base/identity.js";
import { unproxied } from "../base/proxies.js";
import { isMap } from "../base/realms.js";
import { fits, type Shaped, shapesAgree, Spec, specText } from "../base/spec.js";
import { Node } from "../graph/node.js";
import { type Flat, flatten, unflatten } from "../values/nest.js";
import {
  type Container,
  entriesOf,
  hasTensors,
  isPlainObject,
  leafPaths,
  pathText,
  type Root,
  type Structure,
  structureDifference,
  structureText,
  type Visitor,
  walkAlong,
} from "../values/structure.js";
import { Tensor } from "../values/tensor.js";
import { ops } from "../wasm/op.js";
import { apply } from "./apply.js";
import { toDType, toTensor } from "./convert.js";
import { Variable } from "./variable.js";
import { isCastNumber, weakNumber } from "./weak.js";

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
  return toTensor(leaf, label).operand();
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
  /** Whether a leaf that is a weak tensor takes a number of any dtype. */
  adaptsWeak?: boolean;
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
      return unproxied(value);
    }
    if (this.rules.adaptsWeak && (wanted as Tensor).weak) {
      if (typeof value === "number") return weakNumber(value, wanted.dtype);
      if (value instanceof Tensor && isNumeric(value.dtype) && !isCastNumber(value)) {
        return value.operand();
      }
    }
    let leaf = value as Shaped;
    if (!(takesSpecs && value instanceof Spec)) {
      const label = `${this.#at(path)} must be ${specText(wanted)}`;
      const isObject = isPlainObject(value) && wanted.dtype !== "complex64";
      if (value == null || value instanceof Spec || isObject) {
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

  #composite(
    part: Structure & { kind: "composite" },
    value: object,
    meta: unknown,
    path: readonly unknown[],
  ): void {
    const given = flatten(meta, "constants", this.rules.label, "meta").structure;
    const difference = structureDifference(part.meta, given, `${this.#at(path)}.meta`);
    if (difference)
      throw invalid(`${difference[0]} must be ${difference[1]}, got ${difference[2]}`);
    if (part.hint !== undefined) part.type.check?.(value, part.hint, this.#at(path));
  }

  #container(part: Container, value: unknown, path: readonly unknown[]): void {
    const given = keysIn(part.kind, value) ?? this.#refuse(part, describe(value), path);
    const known = new Set(entriesOf(part).map(([key]) => key));
    const isShort =
      given.length < known.size && part.kind === "array" && !this.rules.fillsConstants;
    const extra = given.filter((key) => !known.has(key));
    if (!isShort && extra.length === 0) return;
    const got = part.kind === "array" ? describe(value) : `one with ${describe(extra[0])}`;
    this.#refuse(part, got, path);
  }

  readonly visit: Visitor = (part, value, path, instance) => {
    if (part.kind === "leaf") {
      this.leaves[part.index] = this.#leaf(part, value, path);
    } else if (part.kind === "constant") {
      const given =
        value instanceof ByIdentity
          ? value.object
          : value instanceof Identified
            ? unproxied(value)
            : value;
      const leftOut = given === undefined && (this.rules.fillsConstants || part.value === null);
      if (!leftOut && !Object.is(given, part.value)) this.#refuse(part, describe(value), path);
    } else if (part.kind === "composite") {
      if (!instance) this.#refuse(part, describe(value), path);
      this.#composite(part, value as object, instance.meta, path);
    } else {
      if (value === undefined && this.rules.fillsConstants && !hasTensors(part)) return false;
      this.#container(part, value, path);
    }
    return true;
  };
}

function keysIn(kind: Container["kind"], value: unknown): unknown[] | undefined {
  if (kind === "map") return isMap(value) ? [...value.keys()] : undefined;
  if (kind === "array") return Array.isArray(value) ? [...value.keys()] : undefined;
  return isPlainObject(value) ? Object.keys(value) : undefined;
}

/** The leaves of `value`, converted to fit `signature`. An error names the first that cannot. */
export function conform(value: unknown, signature: Signature, rules: Conformity): Tensor[] {
  const conformer = new Conformer(signature, rules);
  walkAlong(signature.structure, value, conformer.visit);
  return conformer.leaves as Tensor[];
}

// Taking arrays, plain objects, Maps and composites apart into their leaves, and putting them together
// again. The leaves of an object go in the order of its sorted keys, as in TensorFlow.
import { compositeTypeOf } from "../base/composite.js";
import {
  className,
  DefunError,
  describe,
  ignore,
  invalid,
  isForeign,
  isPromise,
} from "../base/errors.js";
import { ByIdentity, Identified } from "../base/identity.js";
import { unproxied } from "../base/proxies.js";
import { isMap } from "../base/realms.js";
import { refuseUnknown, Shaped, unknown } from "../base/spec.js";
import { isTypedArray } from "./elements.js";
import { isPlainObject, pathText, type Root, type Structure } from "./structure.js";

export interface Flat {
  /** Tensors, specs, typed arrays and nodes, and the primitives if those were asked for. */
  readonly leaves: unknown[];
  readonly structure: Structure;
}

/** What a number, bigint, boolean or string is taken for. */
export type Primitives = "leaves" | "constants";

/** Marks a class, other than those of tensors and specs, whose instances are leaves. */
export const LEAF = Symbol("leaf");

const isBranded = (value: unknown): value is { [LEAF]: true } =>
  typeof value === "object" && value !== null && LEAF in value;

const MAX_DEPTH = 200;
const MAX_VALUES = 5_000_000;

type Mode = Primitives | "children" | "meta";

class Flattener {
  readonly leaves: unknown[] = [];
  readonly #parents: object[] = [];
  readonly #path: unknown[] = [];
  #count = 0;

  constructor(
    readonly label: string,
    readonly root: Root,
    readonly isLeaf?: (value: unknown) => boolean,
  ) {}

  #refuse(reason: string, path = this.#path): never {
    throw invalid(`${this.label}: ${pathText(this.root, path)} ${reason}`);
  }

  #leaf(value: unknown, mode: Mode): Structure {
    if (mode === "meta") this.#refuse(`has ${describe(value)} in its meta; make that a child`);
    return { kind: "leaf", index: this.leaves.push(value) - 1 };
  }

  walk(given: unknown, mode: Mode): Structure {
    if (++this.#count > MAX_VALUES) {
      const message = `${this.label}: a structure has more than ${MAX_VALUES} values; use a tensor`;
      throw new DefunError("ResourceExhausted", message);
    }
    if (given instanceof Shaped) return this.#leaf(unproxied(given), mode);
    if (given instanceof Identified) return this.#identified(unproxied(given), mode);
    const value = isBranded(given) ? unproxied(given) : given;
    if (mode === "constants" && this.isLeaf?.(value)) return this.#leaf(value, mode);
    if (value === null || value === undefined) return { kind: "constant", value };
    if (typeof value === "symbol") this.#refuse("is a symbol, which a trace cannot be keyed by");
    if (typeof value === "function") return { kind: "constant", value };
    if (typeof value !== "object") {
      if (mode === "children") {
        this.#refuse(`is ${describe(value)}, and a child must be a tensor; put it in the meta`);
      }
      return mode === "leaves" ? this.#leaf(value, mode) : { kind: "constant", value };
    }
    if (isTypedArray(value) || isBranded(value)) return this.#leaf(value, mode);
    if (value instanceof ByIdentity) return { kind: "constant", value: value.object };
    if (value === unknown) refuseUnknown();

    return this.#enter(value, mode);
  }

  #identified(value: object, mode: Mode): Structure {
    if (mode === "constants" && this.isLeaf?.(value)) return this.#leaf(value, mode);
    if (compositeTypeOf(Object.getPrototypeOf(value))) return this.#enter(value, mode);
    const isPicked = mode === "children" && this.isLeaf?.(value);
    return isPicked ? this.#leaf(value, mode) : { kind: "constant", value };
  }

  #enter(value: object, mode: Mode): Structure {
    if (this.#parents.push(value) > MAX_DEPTH) this.#refuseDepth();
    const structure = this.#container(value, mode);
    this.#parents.pop();
    return structure;
  }

  #refuseDepth(): never {
    const again = this.#parents.findIndex((parent, i) => this.#parents.indexOf(parent) < i);
    if (again >= 0) this.#refuse("is cyclic: it contains itself", this.#path.slice(0, again));
    this.#refuse(`is nested more than ${MAX_DEPTH} deep`, this.#path.slice(0, 1));
  }

  #child(key: unknown, value: unknown, mode: Mode): Structure {
    this.#path.push(key);
    const structure = this.walk(value, mode);
    this.#path.pop();
    return structure;
  }

  #container(value: object, mode: Mode): Structure {
    const type = compositeTypeOf(Object.getPrototypeOf(value));
    if (type) {
      const { children, meta, hint } = type.flatten(value);
      return {
        kind: "composite",
        type,
        meta: this.walk(meta, "meta"),
        children: this.walk(children, mode === "meta" ? mode : "children"),
        hint,
      };
    }
    if (Array.isArray(value)) {
      const items = [];
      for (let i = 0; i < value.length; i++) items.push(this.#child(i, value[i], mode));
      return { kind: "array", items };
    }
    if (isPlainObject(value)) {
      const order = Object.keys(value);
      const keys = order.slice().sort();
      const items = keys.map((key) => this.#child(key, value[key], mode));
      return { kind: "object", keys, items, order };
    }
    if (isMap(value)) {
      const keys = [...value.keys()];
      if (keys.some((key) => typeof key === "symbol")) this.#refuse("has a symbol as a key");
      return {
        kind: "map",
        keys,
        items: keys.map((key) => this.#child(key, value.get(key), mode)),
      };
    }
    if (isForeign(value)) this.#refuse(`is ${describe(value)}`);
    if (isPromise(value)) {
      ignore(value);
      this.#refuse("is a promise; await it outside, or in a host callback under runAsync");
    }
    const name = className(value);
    this.#refuse(
      `is an instance of ${name}, and a change to it would go unseen; describe the class with ` +
        `registerComposite(${name}, ...), or pass byIdentity(object) to trace once for each object`,
    );
  }
}

/**
 * `label` and `root` make the start of an error: "f: x.weights[0] is ...". Where primitives are
 * constants, `isLeaf` may pick out further leaves; among a composite's children, only defun's objects.
 */
export function flatten(
  value: unknown,
  primitives: Primitives,
  label: string,
  root: Root,
  isLeaf?: (value: unknown) => boolean,
): Flat {
  const flattener = new Flattener(label, root, isLeaf);
  return { structure: flattener.walk(value, primitives), leaves: flattener.leaves };
}

/** Sets an own property, even one called `__proto__`. */
export function setOwn(object: object, key: string, value: unknown): void {
  if (key !== "__proto__") (object as Record<string, unknown>)[key] = value;
  else
    Object.defineProperty(object, key, {
      value,
      writable: true,
      enumerable: true,
      configurable: true,
    });
}

/** New containers around `leaves`. */
export function unflatten(structure: Structure, leaves: readonly unknown[]): unknown {
  switch (structure.kind) {
    case "leaf":
      return leaves[structure.index];
    case "constant":
      return structure.value;
    case "array":
      return structure.items.map((item) => unflatten(item, leaves));
    case "object": {
      const { keys, items, order } = structure;
      const object = {};
      for (const key of order) setOwn(object, key, undefined);
      for (let i = 0; i < keys.length; i++) setOwn(object, keys[i], unflatten(items[i], leaves));
      return object;
    }
    case "map":
      return new Map(structure.keys.map((key, i) => [key, unflatten(structure.items[i], leaves)]));
    case "composite": {
      const { type, children, meta, hint } = structure;
      return type.unflatten(unflatten(children, leaves), unflatten(meta, leaves), hint);
    }
  }
}

// A layer's configuration, read so that no option is passed over: each key is used, is known to make
// no difference, or is refused.
import { DefunError } from "../../index.js";
import { isPlainObject } from "../../internal.js";
import type { Initializer } from "../../nn/index.js";
import { LIMITS, Malformed } from "../../saved-model/internal.js";
import type { CustomLayer } from "../options.js";

export type Json = Record<string, unknown>;

/** What the layers of one file share. */
export interface Context {
  /** Where releases of one major version differ, a file means what it does to the last of them. */
  readonly major: 2 | 3;
  readonly minor: number;
  /** Until 2.4 Keras was also a library of its own, "standalone", beside the one in TensorFlow. */
  readonly writer: "keras" | "standalone" | "tfjs";
  readonly backend: unknown;
  readonly customLayers: Readonly<Record<string, CustomLayer>>;
  /** Fills a kernel until it gets the file's values. */
  readonly initializer: Initializer;
  /** All that is not supported, so that one error can list it. */
  readonly refused: Set<string>;
  /** What the functions of `customLayers` have thrown, for which the file is not to blame. */
  readonly userErrors: WeakSet<object>;
}

/** A place where the output of another layer goes. `node` counts that layer's calls. */
export class Reference {
  constructor(
    readonly layer: string,
    readonly node: number,
    readonly index: number,
  ) {}
}

export const ELLIPSIS = Symbol("...");

export const mapValues = <T>(object: Json, f: (value: unknown) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, f(value)]));

/** `json` without the wrappers in which Keras writes Python's values. */
export function unwrapped(json: unknown, depth = 0): unknown {
  if (depth > LIMITS.nesting) throw new Malformed("its configuration is nested too deeply");
  const inner = (value: unknown) => unwrapped(value, depth + 1);
  if (Array.isArray(json)) return json.map(inner);
  if (!isPlainObject(json)) return json;
  const config = Object(json.config);
  switch (json.class_name ?? json.type) {
    case "ndarray":
      return inner(json.value);
    case "__numpy__":
    case "__tensor__":
      return inner(config.value);
    case "__tuple__":
    case "TensorShape":
      return inner(json.items ?? config.value ?? config);
    case "__slice__":
      return inner(config);
    case "__ellipsis__":
      return ELLIPSIS;
    case "__keras_tensor__":
      return referenceOf(inner(config.keras_history));
    default:
      return mapValues(json, inner);
  }
}

export const isReference = (json: unknown): json is [string, number, number, Json?] =>
  Array.isArray(json) &&
  typeof json[0] === "string" &&
  Number.isInteger(json[1]) &&
  json.length > 2;

export function referenceOf(json: unknown): Reference {
  if (isReference(json) && Number.isInteger(json[2]))
    return new Reference(json[0], json[1], json[2]);
  throw new Malformed(`${JSON.stringify(json)} names no output of a layer`);
}

export const shown = (value: unknown): string =>
  (JSON.stringify(Object(value).class_name ?? value) ?? String(value)).slice(0, 60);

/** Calls `f`, and puts `subject` before the message of an error of defun's. */
export function naming<T>(subject: string | Config, f: () => T): T {
  try {
    return f();
  } catch (error) {
    if (!(error instanceof DefunError)) throw error;
    throw new DefunError(error.code, `${subject}: ${error.message}`, { cause: error });
  }
}

/** Keras 3 and `.keras` files say where a class is from, so a user's is not taken for its namesake. */
export const isKerasOwn = ({ module }: Json): boolean =>
  module === undefined || /^(keras|tf_keras|tensorflow)(\.|$)/.test(String(module));

export class Config {
  readonly className: string;
  readonly name: string;
  readonly json: Json;
  /** The options that act only in training, and that defun does not have. */
  readonly untrainable: string[] = [];
  readonly #used = new Set(["name", "trainable"]);

  constructor(
    readonly entry: Json,
    readonly context: Context,
  ) {
    const { class_name: className, config } = isPlainObject(entry) ? entry : ({} as Json);
    // Until Keras 2.2.3, a Sequential was just its list of layers.
    const json = Array.isArray(config) ? { layers: config } : config;
    if (typeof className !== "string" || !isPlainObject(json)) {
      throw new Malformed("a layer lacks its class_name or its config");
    }
    this.className = className;
    this.json = json;
    this.name = String(entry.name ?? json.name ?? className.toLowerCase());
  }

  toString(): string {
    return `${this.className} ${JSON.stringify(this.name)}`;
  }

  /** Null counts as absent. The value is not checked: the layer that gets it does that. */
  get<T = never>(key: string): T;
  get<T>(key: string, fallback: T): T;
  get(key: string, fallback?: unknown): unknown {
    this.#used.add(key);
    return (Object.hasOwn(this.json, key) ? this.json[key] : undefined) ?? fallback;
  }

  number(key: string, fallback?: number): number {
    const value = this.get(key, fallback);
    if (typeof value === "number") return value;
    throw new Malformed(`the ${key} of ${this} is no number`);
  }

  /** The values of some keys, under their names in camel case or under those after a colon. */
  options(...keys: string[]): Record<string, never> {
    const entries = keys.map((pair) => {
      const [key, name = key.replace(/_(.)/g, (_, letter) => letter.toUpperCase())] =
        pair.split(":");
      return [name, this.get(key)];
    });
    return Object.fromEntries(entries);
  }

  /** A value that must be one of `allowed`, and is the first if it is absent or refused. */
  oneOf<const T>(key: string, ...allowed: T[]): T {
    const value = this.get(key, allowed[0]);
    if (allowed.some((other) => shown(other) === shown(value))) return value;
    this.refuse(key, value);
    return allowed[0];
  }

  /** For keys that change nothing that is computed. */
  skip(...keys: string[]): void {
    for (const key of keys) this.#used.add(key);
  }

  refuse(key: string, value: unknown = this.json[key]): void {
    this.context.refused.add(`${key}=${shown(value)} of ${this}`);
  }

  /** Refuses the keys that nothing has read. */
  finish(): void {
    for (const [key, value] of Object.entries(this.json)) {
      // The weights come from the file, and random numbers from defun's own generator.
      if (this.#used.has(key) || value === null || /_initializer$|^seed$/.test(key)) continue;
      if (/_(constraint|regularizer)$/.test(key)) this.untrainable.push(key);
      else this.refuse(key);
    }
  }
}

// Calling a Python function from JavaScript: defaults are filled in, and keyword arguments are
// given as a last object.
import { isPlainObject } from "../../internal.js";
import type { Message } from "../format/protobuf.js";
import { plainValue } from "./structure.js";

/** The arguments of a call, as Python has them. */
export interface Binding {
  positional: readonly unknown[];
  keywords: Readonly<Record<string, unknown>>;
}

const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

export class CallingConvention {
  /** Of the positional parameters. */
  readonly names: readonly string[];
  readonly #defaults: readonly unknown[];
  readonly #keywordDefaults: object;

  constructor(readonly spec: Message<"FunctionSpec"> | undefined) {
    const given = plainValue(spec?.argspec);
    const { args, defaults, kwonlydefaults } = isPlainObject(given) ? given : ({} as Fields);
    const names = listIn(args).map(String);
    this.names = spec?.isMethod || names[0] === "self" ? names.slice(1) : names;
    this.#defaults = listIn(defaults);
    this.#keywordDefaults = isPlainObject(kwonlydefaults) ? kwonlydefaults : {};
  }

  #bind(given: readonly unknown[], named: Fields): Binding {
    const { names } = this;
    const positional = [...given];
    const keywords: Fields = { ...this.#keywordDefaults, ...named };
    names.forEach((name, i) => {
      if (positional[i] !== undefined) return;
      const fallback = this.#defaults[i - names.length + this.#defaults.length];
      positional[i] = Object.hasOwn(named, name) ? named[name] : fallback;
      delete keywords[name];
    });
    while (positional.length > 0 && positional.at(-1) === undefined) positional.pop();
    return { positional, keywords };
  }

  /** The ways to read `args`, the likeliest first. */
  bindings(args: readonly unknown[]): Binding[] {
    const last = args.at(-1);
    const plain = this.#bind(args, {});
    if (this.spec?.fromJavaScript || !isPlainObject(last)) return [plain];
    const named = this.#bind(args.slice(0, -1), last);
    const isNamed = Object.keys(last).every(
      (key) => this.names.includes(key) || key in this.#keywordDefaults,
    );
    return isNamed || args.length > this.names.length ? [named, plain] : [plain, named];
  }
}

type Fields = Record<string, unknown>;

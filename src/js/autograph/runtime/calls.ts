// What converted code calls in the place of each function.
import { callBuiltIn, constructBuiltIn } from "./built-ins.js";
import { plainValue } from "./conditions.js";
import { describe, df, Tensor } from "./defun.js";
import { consoleMethod, versionOf } from "./globals.js";
import { boundTo } from "./holders.js";
import { at, length } from "./indexing.js";
import type { Callback } from "./methods.js";
import { refuse } from "./refusal.js";
import { tensorMethod } from "./tensor-methods.js";
import {
  checkIterator,
  isInGraphBody,
  isWatching,
  type Variables,
  willChange,
  willReach,
} from "./watch.js";

// No regular expression is run for a call on plain values, since it would change `RegExp.$1`.
const names = (list: string) => new Set(list.split(" "));

type Origin = "user" | "defun" | "built-in" | "bound" | "console";

const origins = new WeakMap<object, Origin>();
for (const part of [df, df.random, df.strings]) {
  for (const f of Object.values(part)) if (typeof f === "function") origins.set(f, "defun");
}

function findOrigin(f: Callback): Origin {
  const source = Function.prototype.toString.call(f);
  if (!source.slice(0, -1).trimEnd().endsWith("[native code]")) return "user";
  if (Object.hasOwn(console, f.name) && Reflect.get(console, f.name) === f) return "console";
  if (f.name.startsWith("bound ")) return "bound";
  // A proxy's source has no name.
  return f.name && source.includes(` ${f.name}(`) ? "built-in" : "user";
}

function originOf(f: Callback): Origin {
  let origin = origins.get(f);
  if (!origin) origins.set(f, (origin = findOrigin(f)));
  return origin;
}

const CHANGES = names(
  "push pop shift unshift splice sort reverse fill copyWithin add delete clear",
);
const CALLS_BACK = names("map flatMap forEach reduce reduceRight from some every filter");
const FORWARDS = names("call apply bind");

const changes = (name: string) => CHANGES.has(name) || name.startsWith("set");
const callsBack = (name: string) => CALLS_BACK.has(name) || name.startsWith("find");

const isFunction = (value: unknown): value is Callback => typeof value === "function";

const hasFunction = (value: unknown) =>
  isFunction(value) || (Array.isArray(value) && value.some(isFunction));

/** A function as an argument, for code that will call it on tensors. */
const lifted = (value: unknown) =>
  isFunction(value) && originOf(value) !== "user" ? callee(value) : value;

/** `call`, `apply` and `bind`, through which a built-in can also be reached. */
function forward(f: Callback, name: string, [self, ...args]: unknown[]): unknown {
  if (name === "call") return invoke(f, self, args);
  if (name === "apply") return invoke(f, self, Array.from((args[0] ?? []) as unknown[]));
  const bound = f.bind(self, ...args);
  boundTo.set(bound, [f, self, ...args]);
  return bound;
}

function invoke(f: Callback, self: unknown, args: unknown[]): unknown {
  const version = versionOf(f);
  if (version) return version(...args);
  const origin = originOf(f);
  if (origin === "console") return consoleMethod(f.name)(...args);
  if (origin === "defun" && !args.some(hasFunction)) return Reflect.apply(f, self, args);
  willReach(self, args);
  if (origin === "defun")
    return Reflect.apply(
      f,
      self,
      args.map((x) => versionOf(x) ?? x),
    );
  if (origin === "built-in") {
    const { name } = f;
    if (isFunction(self) && FORWARDS.has(name)) return forward(self, name, args);
    if (self instanceof Tensor && f === Reflect.get(Array.prototype, name)) {
      return invoke(f, [...self], args);
    }
    if (name === "next") checkIterator(self);
    else if (isWatching() && changes(name)) willChange(self);
    return callBuiltIn(f, self, callsBack(name) ? args.map(liftedCallback(name)) : args);
  }
  if (origin === "bound") {
    const [target, receiver, ...first] = boundTo.get(f) ?? [];
    if (target) return invoke(target as Callback, receiver, [...first, ...args]);
    if (isInGraphBody()) {
      refuse(
        `what ${f.name} changes cannot be seen, and a tensor decides whether it runs; call the ` +
          "method on its object, or bind it in converted code",
      );
    }
  }
  return Reflect.apply(f, self, args);
}

const liftedCallback = (name: string) => (value: unknown, i: number) =>
  i === (name === "from" ? 1 : 0) ? lifted(value) : value;

const failing = (message: string) => () => {
  throw new TypeError(message);
};

/** The function to call for `f(...)`, or with `isOptional` for `f?.(...)`. */
export function callee(f: unknown, isOptional = false): unknown {
  if (!isFunction(f)) {
    return isOptional && f == null ? f : failing(`${describe(f)} is not a function`);
  }
  if (!isWatching() && originOf(f) === "user") return f;
  return (...args: unknown[]) => invoke(f, undefined, args);
}

/** The same for `object[key](...)`, in code that can reach `variables`. */
export function method(
  object: unknown,
  key: unknown,
  variables?: Variables,
  isOptional = false,
): unknown {
  const name = plainValue(key) as string;
  if (object instanceof Tensor) {
    const onPlain = (plain: unknown, args: unknown[]) =>
      (method(plain, name, variables) as Callback)(...args);
    const found = tensorMethod(object, name, variables, onPlain);
    if (found) return found;
  }
  const f = (object as Record<string, unknown>)[name];
  if (!isFunction(f)) {
    return isOptional && f == null
      ? f
      : failing(`${describe(object)} has no method ${String(name)}`);
  }
  if (object === console) return consoleMethod(name);
  if (object instanceof Tensor) return (...args: unknown[]) => Reflect.apply(f, object, args);
  return (...args: unknown[]) => invoke(f, object, args);
}

/** The class for `new Class(...)`. */
export function constructorOf(Class: unknown): unknown {
  willReach();
  // An error's stack must start at the user's line.
  if (!isFunction(Class) || originOf(Class) !== "built-in" || Class.name.endsWith("Error")) {
    return Class;
  }
  // biome-ignore lint/complexity/useArrowFunction: it is called with new
  return function (...args: unknown[]) {
    return constructBuiltIn(Class, args);
  };
}

/** For a call that the runtime is not shown. Gives no arguments. */
export function willCall(): [] {
  willReach();
  return [];
}

export const after = (_first: unknown, value: unknown): unknown => value;

/** A link of an optional chain: undefined where the chain ends. */
export const optional = (object: unknown): object | undefined =>
  object == null
    ? undefined
    : {
        at: (key: unknown) => at(object, key),
        length: () => length(object),
        method: (key: unknown, variables: Variables, isOptional?: boolean) =>
          method(object, key, variables, isOptional),
      };

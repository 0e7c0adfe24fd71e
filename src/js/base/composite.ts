// Classes whose instances go in and out of functions, branches and loops as the tensors they hold.
import { checkFunction, checkOptions, invalid } from "./errors.js";

/** How to take an instance apart, and to put one together. */
export interface CompositeRules<T, Children, Meta> {
  /**
   * `children` is tensors, variables, typed arrays, or structures of those. `meta` is the rest: plain
   * data, which is copied, and compared by value.
   */
  flatten(object: T): { children: Children; meta?: Meta };
  unflatten(children: Children, meta: Meta): T;
}

export interface CompositeType {
  readonly name: string;
  readonly prototype: object;
  /** `hint` is what a spec knows beyond its children. It is no part of a key. */
  flatten(object: object): { children: unknown; meta?: unknown; hint?: unknown };
  unflatten(children: unknown, meta: unknown, hint: unknown): object;
  /** Refuses an instance that a spec with this hint does not describe. */
  check?(object: object, hint: unknown, label: string): void;
  /** How many of the first leaves have a length that is no part of a key. */
  readonly ragged?: number;
}

const types = new WeakMap<object, CompositeType>();
const byName = new Map<string, WeakRef<CompositeType>>();

export function defineComposite(type: CompositeType): void {
  types.set(type.prototype, type);
  byName.set(type.name, new WeakRef(type));
}

/** The type that was last defined under a name, which is all that a saved model knows it by. */
export const compositeTypeNamed = (name: string): CompositeType | undefined =>
  byName.get(name)?.deref();

/** The type of objects of this very prototype: rules for a base class would rebuild the base. */
export const compositeTypeOf = (prototype: object): CompositeType | undefined =>
  types.get(prototype);

/** Lets instances of `Class` be arguments, results and the state of loops. */
export function registerComposite<T extends object, Children, Meta = undefined>(
  Class: abstract new (...args: never[]) => T,
  rules: CompositeRules<T, Children, Meta>,
): void {
  const label = "registerComposite";
  checkFunction(label, "the class", Class);
  checkOptions(label, rules, ["flatten", "unflatten"]);
  checkFunction(label, "flatten", rules?.flatten);
  checkFunction(label, "unflatten", rules.unflatten);
  const { name, prototype } = Class;
  if (
    !prototype ||
    [Object, Array, Map, Function].some((builtIn) => builtIn.prototype === prototype)
  ) {
    throw invalid(`${label}: ${name || "this function"} is not a class of your own`);
  }
  defineComposite({
    name,
    prototype,
    flatten(object) {
      const parts = rules.flatten(object as T);
      if (parts?.children === undefined) {
        throw invalid(`the flatten of ${name} must return {children, meta}`);
      }
      return { children: parts.children, meta: parts.meta };
    },
    unflatten: (children, meta) => rules.unflatten(children as Children, meta as Meta),
  });
}

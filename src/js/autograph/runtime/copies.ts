// Where paths give different objects, what follows gets a new one, of merged fields. It stands for
// objects that other code may still hold, so a change to either side must not go unseen.
import { refuse } from "./refusal.js";

const copies = new WeakSet<object>();

export const isCopy = (value: unknown): boolean => copies.has(value as object);

// Those whose sources may still be given their own merged fields.
let unsettled: (() => void)[] = [];

/** `copy`, which refuses to be changed, and to be read where one of `sources` has been. */
export function guard(copy: object, sources: readonly object[], name: string): object {
  const cure = "make a new object, as in {...old, x} or [...old]";
  let seen: object[] | undefined;
  unsettled.push(() => {
    seen = sources.map((source) => (Array.isArray(source) ? [...source] : { ...source }));
  });
  const refuseChange = () =>
    refuse(`a tensor chose the object ${name}, so it cannot be changed; ${cure}`);
  const proxy = new Proxy(copy, {
    defineProperty: refuseChange,
    deleteProperty: refuseChange,
    get(target, key, receiver) {
      const hasChanged = (old: object, i: number) =>
        Object.hasOwn(old, key) && !Object.is(Reflect.get(old, key), Reflect.get(sources[i], key));
      if (Object.hasOwn(target, key) && seen?.some(hasChanged)) {
        refuse(
          `a tensor chose the object ${name}, and one of the choices has changed since; ${cure}`,
        );
      }
      return Reflect.get(target, key, receiver);
    },
  });
  copies.add(proxy);
  return proxy;
}

/** Notes what the sources of the new copies hold, now that every place has its merged value. */
export function settleCopies(): void {
  for (const settle of unsettled) settle();
  unsettled = [];
}

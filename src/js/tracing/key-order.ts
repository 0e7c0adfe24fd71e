// The order of an object's keys is no part of a cache key, and yet a callback can see it.
import { userLine } from "../base/source.js";
import { warnOnce } from "../base/warnings.js";
import type { Structure } from "../values/structure.js";

const ENUMERATES = /\bObject\s*\.\s*(?:keys|values|entries)\b|\bfor\s*\(\s*\w+\s+\w+\s+in\b/;

export const enumeratesKeys = (callback: object): boolean =>
  ENUMERATES.test(Function.prototype.toString.call(callback));

/** The keys of the first object that has them in another order in `b`, which is otherwise like `a`. */
function reordered(a: Structure, b: Structure): [traced: string, given: string] | undefined {
  if (a.kind === "object" && b.kind === "object" && a.order.some((key, i) => key !== b.order[i])) {
    return [a.order.join(", "), b.order.join(", ")];
  }
  if (!("items" in a && "items" in b)) return undefined;
  for (const [i, item] of a.items.entries()) {
    const found = reordered(item, b.items[i]);
    if (found) return found;
  }
  return undefined;
}

export function warnOfKeyOrder(name: string, traced: Structure, given: Structure): void {
  const orders = reordered(traced, given);
  if (!orders) return;
  warnOnce(
    `${name} goes through an object's keys, and was traced for the order {${orders[0]}}, which also ` +
      `serves {${orders[1]}}. If the order matters, sort the keys, or pass a Map or an array.`,
    userLine(),
  );
}

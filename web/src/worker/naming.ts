// Names a traced function after what it is assigned to, as JavaScript does for an arrow function. The
// code is not changed for this: `fn` looks up the place that it was called from.
import * as df from "defun";
import { placeIn } from "./places.ts";
import type { NamedCall } from "./source.ts";

function nameOfCaller(calls: NamedCall[]): string | undefined {
  const place = placeIn(new Error().stack ?? "");
  const isThere = ({ start, end }: NamedCall) =>
    place?.line === end.line && place.column >= start.column && place.column <= end.column;
  return calls.find(isThere)?.name;
}

/** The exports of defun, with an `fn` that names a callback which has no name. */
export function withNames(calls: NamedCall[]): typeof df {
  const apply = (fn: typeof df.fn, self: unknown, args: unknown[]) => {
    const [callback, options = {}] = args as [unknown, df.FnOptions?];
    const isNameless =
      typeof callback === "function" &&
      !callback.name &&
      options?.constructor === Object &&
      options.name === undefined;
    const named = isNameless && [callback, { ...options, name: nameOfCaller(calls) }];
    return Reflect.apply(fn, self, named || args);
  };
  return { ...df, fn: new Proxy(df.fn, { apply }) };
}

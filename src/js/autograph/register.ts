// The `defun/autograph/register` entry: `node --import defun/autograph/register` converts each
// module as it is loaded.
// @ts-expect-error: the package is checked without Node's types, so that it cannot lean on them
import { Buffer } from "node:buffer";
// @ts-expect-error: the same
import * as modules from "node:module";
// @ts-expect-error: the same
import process from "node:process";
import { transform } from "./index.js";

interface Loaded {
  format?: string | null;
  source?: string | ArrayBuffer | Uint8Array | null;
}
type Next<T> = (url: string, context: unknown) => T;

function convert(url: string, loaded: Loaded): Loaded {
  const { format, source } = loaded;
  if (source == null || !/^(module|commonjs)/.test(format ?? "module")) return loaded;
  const text = typeof source === "string" ? source : new TextDecoder().decode(source);
  const { code, map } = transform(text, { filename: url.replace(/[?#].*/, "") });
  if (!map) return loaded;
  const json = Buffer.from(JSON.stringify(map)).toString("base64");
  return {
    ...loaded,
    source: `${code}\n//# sourceMappingURL=data:application/json;base64,${json}`,
  };
}

/** @internal The hook for a Node that has only `register`, which loads this file again on a thread. */
export const load = async (
  url: string,
  context: unknown,
  next: Next<Promise<Loaded>>,
): Promise<Loaded> => convert(url, await next(url, context));

const AS_HOOKS = "?hooks";

// So that stacks, and the places in errors, have the columns of the source.
process.setSourceMapsEnabled(true);

if (modules.registerHooks) {
  modules.registerHooks({
    load: (url: string, context: unknown, next: Next<Loaded>) => convert(url, next(url, context)),
  });
} else if (!import.meta.url.endsWith(AS_HOOKS)) modules.register(import.meta.url + AS_HOOKS);

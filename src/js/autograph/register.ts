// The `defun/autograph/register` entry: `node --import defun/autograph/register` converts each
// module as it is loaded.
// @ts-expect-error: the package is checked without Node's types, so that it cannot lean on them
import * as modules from "node:module";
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
  return map ? { ...loaded, source: code } : loaded;
}

/** @internal The hook for a Node that has only `register`, which loads this file again on a thread. */
export const load = async (
  url: string,
  context: unknown,
  next: Next<Promise<Loaded>>,
): Promise<Loaded> => convert(url, await next(url, context));

const AS_HOOKS = "?hooks";

if (modules.registerHooks) {
  modules.registerHooks({
    load: (url: string, context: unknown, next: Next<Loaded>) => convert(url, next(url, context)),
  });
} else if (!import.meta.url.endsWith(AS_HOOKS)) modules.register(import.meta.url + AS_HOOKS);

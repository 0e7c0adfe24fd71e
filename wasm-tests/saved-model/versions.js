// Models in which every file tells which version it belongs to.
import assert from "node:assert/strict";
import * as df from "defun";
import { load } from "defun/saved-model";
import { scaler } from "./support.js";

/** `n` is in its checkpoint and its asset, and by default in its graph. */
export const version = (n, inGraph = n) => ({
  ...scaler(n),
  fixed: df.tensor(inGraph),
  words: df.lookupTable({ text: Array.from({ length: n }, (_, i) => i).join("\n") }),
});

/** Loads a model, and fails if it is a mixture. A graph that holds 0 suits any version. */
export async function versionIn(source, options) {
  const model = await load(source, options);
  const [n, inGraph, inAsset] = [model.factor, model.fixed, model.words.size()].map((x) =>
    Number(x.item()),
  );
  model.dispose();
  assert.deepEqual([inGraph || n, inAsset], [n, n]);
  return n;
}

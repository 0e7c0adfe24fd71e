// Build products, stored under a hash of all that went into them. No timestamp decides what is
// stale, and every checkout and branch of one user shares the store.
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Failure } from "./run.js";

const userCache = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");
const store = path.join(userCache, "defun", "products");
const DAY_MS = 24 * 60 * 60 * 1000;
const UNUSED_DAYS_KEPT = 3;

/** @param {string | Uint8Array} data */
const hash = (data) => createHash("sha256").update(data).digest("hex").slice(0, 32);

/** @type {Map<string, string>} */
const digests = new Map();

/**
 * The hash of a file as this process first saw it.
 * @param {string} file
 */
function digestOf(file) {
  if (!digests.has(file)) digests.set(file, hash(fs.readFileSync(file)));
  return digests.get(file);
}

/**
 * The path of a product, which is made only if the store lacks it.
 * @param {string} name how the file's name ends
 * @param {{settings: unknown, files?: string[]}} inputs all that its content depends on
 * @param {(output: string) => Promise<unknown>} make writes it to `output`
 */
export async function cached(name, { settings, files = [] }, make) {
  const key = `${hash(JSON.stringify([settings, files, files.map(digestOf)]))}-${name}`;
  const product = path.join(store, key);
  if (fs.existsSync(product)) {
    fs.utimesSync(product, new Date(), new Date());
    return product;
  }
  // The rename keeps half a file from a build that runs at the same time, or after a crash.
  const partial = path.join(store, `partial-${process.pid}-${key}`);
  fs.mkdirSync(store, { recursive: true });
  try {
    await make(partial);
    // Otherwise a product of the new text would be stored under the hash of the old.
    const edited = files.find((file) => digestOf(file) !== hash(fs.readFileSync(file)));
    if (edited) throw new Failure(`${edited} changed while it was in use. Try again.`);
    fs.renameSync(partial, product);
  } finally {
    fs.rmSync(partial, { force: true });
  }
  return product;
}

/** Deletes the products that no build has used lately. It looks at most once a day. */
export async function pruneCache() {
  await cached("pruned", { settings: Math.floor(Date.now() / DAY_MS) }, async (marker) => {
    for (const name of fs.readdirSync(store)) {
      const file = path.join(store, name);
      const used = fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      if (Date.now() - used > UNUSED_DAYS_KEPT * DAY_MS) fs.rmSync(file, { force: true });
    }
    fs.writeFileSync(marker, "");
  });
}

// The weights of a TensorFlow.js model. Its manifest lists groups. The shards of a group, joined, hold
// its weights one after another, little-endian and with no padding.
import { isPlainObject } from "../../internal.js";
import {
  checkLimit,
  damaged,
  diagnoseStub,
  isMarkup,
  joined,
  LIMITS,
  Malformed,
  type ModelFiles,
  type Numbers,
  numbersIn,
  parsing,
  typeNumber,
  wholeOf,
  viewOf,
} from "../../saved-model/internal.js";
import { type ShardPath, shardPath } from "./shard-path.js";

export interface Weight {
  dtype: string;
  shape: readonly number[];
  /** Strings are their bytes. */
  elements: Numbers | Uint8Array[];
}

interface Entry {
  name: string;
  dtype: string;
  shape: readonly number[];
  count: number;
  /** The type of what is in the shards. */
  stored: string;
  /** For a weight that is stored as `(value - min) / scale`. */
  affine?: { min: number; scale: number };
  /** Whether it is the state of an optimizer, and no part of the model. */
  isOfOptimizer: boolean;
}

interface Group {
  paths: readonly ShardPath[];
  entries: readonly Entry[];
}

/** The bytes of an element. Those of a string are its length, which its bytes follow. */
const WIDTHS = new Map(Object.entries({ float32: 4, int32: 4, bool: 1, complex64: 8, string: 4 }));
const QUANTIZED_WIDTHS = new Map(Object.entries({ uint8: 1, uint16: 2, float16: 2 }));
const bytesOf = ({ stored, count }: Entry) =>
  count * (WIDTHS.get(stored) ?? QUANTIZED_WIDTHS.get(stored)!);
const sum = (numbers: number[]) => numbers.reduce((a, b) => a + b, 0);

/** As many as a browser opens connections to one server. */
const SHARDS_AT_ONCE = 6;

function entryOf(json: unknown): Entry {
  const { name, dtype, shape, quantization, group } = Object(json);
  const malformed = (what: string) =>
    new Malformed(`the weight ${JSON.stringify(name)} has ${what}`);
  if (typeof name !== "string") throw new Malformed("a weight has no name");
  if (!WIDTHS.has(dtype)) throw malformed(`the dtype ${JSON.stringify(dtype)}`);
  const isSize = (size: number) => Number.isSafeInteger(size) && size >= 0;
  if (!Array.isArray(shape) || !shape.every(isSize)) throw malformed("no definite shape");
  const count = shape.reduce((a, b) => a * b, 1);
  const entry = { name, dtype, shape, count, stored: dtype, isOfOptimizer: group === "optimizer" };
  if (quantization === undefined || quantization === null) return entry;

  const { dtype: stored, min, scale } = quantization;
  const isAffine = stored !== "float16";
  if (!QUANTIZED_WIDTHS.has(stored) || !(dtype === "float32" || (dtype === "int32" && isAffine))) {
    throw malformed(`${dtype} quantized as ${JSON.stringify(stored)}`);
  }
  if (isAffine && ![min, scale].every(Number.isFinite)) throw malformed("no min and scale");
  return { ...entry, stored, affine: isAffine ? { min, scale } : undefined };
}

function groupsOf(file: string, manifest: unknown, isServed: boolean): Group[] {
  if (!Array.isArray(manifest)) throw new Malformed("its weightsManifest is no array");
  const groups = manifest.map((json): Group => {
    const { paths, weights } = isPlainObject(json) ? json : ({} as Record<string, unknown>);
    if (!Array.isArray(paths) || !Array.isArray(weights)) {
      throw new Malformed("a group of weights lacks its paths or its weights");
    }
    return {
      paths: paths.map((path) => shardPath(file, path, isServed)),
      entries: weights.map(entryOf),
    };
  });
  checkLimit(file, sum(groups.map(({ paths }) => paths.length)), LIMITS.files, "shards");
  const decoded = groups.flatMap(({ entries }) =>
    entries.map((entry) => bytesOf({ ...entry, stored: entry.dtype })),
  );
  checkLimit(file, sum(decoded), LIMITS.bytes, "bytes of weights");
  return groups;
}

/** Calls `read` for each item, with a few calls under way at a time. It fails as soon as one does. */
async function mapConcurrently<T, R>(
  items: readonly T[],
  read: (item: T) => Promise<R>,
): Promise<R[]> {
  const results: R[] = [];
  let next = 0;
  async function work(): Promise<void> {
    for (let i = next++; i < items.length; i = next++) results[i] = await read(items[i]);
  }
  const workers = Array.from({ length: SHARDS_AT_ONCE }, work);
  await Promise.all(workers).finally(() => (next = items.length));
  return results;
}

/** The strings of a weight that starts at `at`, and where it ends, which may be past the bytes. */
function stringsAt(bytes: Uint8Array, at: number, count: number): [Uint8Array[], number] {
  const view = viewOf(bytes);
  const strings: Uint8Array[] = [];
  let end = at;
  while (strings.length < count && end + 4 <= bytes.length) {
    const start = end + 4;
    end = start + view.getUint32(end, true);
    strings.push(bytes.subarray(start, end));
  }
  return [strings, end + 4 * (count - strings.length)];
}

function numbersOf({ dtype, stored, affine }: Entry, bytes: Uint8Array): Numbers {
  const elements = numbersIn(typeNumber(stored), bytes);
  if (!affine) return elements;
  const { min, scale } = affine;
  const values = new (dtype === "int32" ? Int32Array : Float32Array)(elements.length);
  for (let i = 0; i < values.length; i++) {
    const value = (elements[i] as number) * scale + min;
    values[i] = dtype === "int32" ? Math.round(value) : value;
  }
  return values;
}

/** Adds a group's weights to `weights`, as far as `bytes` go. Gives how many bytes they take. */
function readGroup({ entries }: Group, bytes: Uint8Array, weights: Map<string, Weight>): number {
  let end = 0;
  for (const entry of entries) {
    const { name, dtype, shape, count } = entry;
    const start = end;
    let elements: Weight["elements"] | undefined;
    if (dtype === "string") [elements, end] = stringsAt(bytes, start, count);
    else end += bytesOf(entry);
    if (end > bytes.length || entry.isOfOptimizer) continue;
    weights.set(name, {
      dtype,
      shape,
      elements: elements ?? numbersOf(entry, bytes.subarray(start, end)),
    });
  }
  return end;
}

/** The weights by their names. `file` is what messages call the one that has the manifest. */
export async function readWeights(
  files: ModelFiles,
  file: string,
  manifest: unknown,
): Promise<Map<string, Weight>> {
  const groups = parsing(file, () => groupsOf(file, manifest, files.isServed));
  files.expect(sum(groups.flatMap(({ entries }) => entries.map(bytesOf))));
  let total = 0;
  const shards = await mapConcurrently(
    groups.flatMap(({ paths }) => paths),
    async ({ path, query }) => {
      const name = files.describe(path);
      const shard = await files.require(path, "its JSON file and each shard that it names", query);
      checkLimit(file, (total += shard.size), LIMITS.bytes, "bytes of weights or more");
      const bytes = await wholeOf(name, shard);
      // Some servers call all that they do not know HTML.
      const stub = diagnoseStub(name, bytes, shard.isPage && isMarkup(bytes));
      return { bytes, stub };
    },
  );

  const weights = new Map<string, Weight>();
  for (const group of groups) {
    const own = shards.splice(0, group.paths.length);
    const bytes = joined(own.map((shard) => shard.bytes));
    const listed = readGroup(group, bytes, weights);
    // Shards have no checksums, so their size is all that can show them to be the wrong ones.
    if (listed === bytes.length) continue;
    const paths = group.paths.map(({ path }) => path);
    const names = paths.slice(0, 3).join(", ") + (paths.length > 3 ? ", ..." : "");
    const cause = listed > bytes.length ? "one is truncated, or they are" : "they may be";
    throw (
      own.find(({ stub }) => stub)?.stub ??
      damaged(
        file,
        `it lists ${listed} bytes of weights, and its shards (${names}) have ${bytes.length}, so ${cause} another model's`,
      )
    );
  }
  return weights;
}

// Rows of a table as the tensors that a model is trained on.
import * as df from "../index.js";
import type { Spec, Tensor } from "../index.js";
import { checkOptions, describe, invalid, isPlainObject } from "../internal.js";
import { listed } from "./csv/header.js";

type Categories = Readonly<Record<string, readonly string[]>>;

export interface ExamplesOptions {
  /** The column to predict. Without one there is no `y`. */
  label?: string;
  /** The columns that make `x`; by default, all but the label. */
  features?: readonly string[];
  /** The values of string columns, such as an earlier call gave, so that other rows are encoded alike. */
  categories?: Categories;
}

export interface TableExamples {
  /** A float32 matrix. A number is one column of it, and a string one for each value, which is 0 or 1. */
  x: Tensor;
  /** For a label of strings, int32 indices into `classes`. Integers stay as they are, and others are float32 [n, 1]. */
  y: Tensor;
  /** The name of each column of `x`, such as "age" or "city=Oslo". */
  features: string[];
  /** The values of a label of strings; otherwise empty. */
  classes: string[];
  /** The values of each string column, sorted. */
  categories: Record<string, string[]>;
}

interface Table {
  readonly elementSpec: unknown;
  batch(size: number): AsyncIterable<unknown>;
}

const LABEL = "toExamples";
// A column with more is likely one of names or ids, and would make a huge matrix.
const MOST_CATEGORIES = 256;
const ROWS_AT_ONCE = 4096;

function checkColumns(
  spec: unknown,
  options: ExamplesOptions,
): { label?: string; features: readonly string[] } {
  checkOptions(LABEL, options, ["label", "features", "categories"]);
  if (!isPlainObject(spec)) throw invalid(`${LABEL}: an element must be an object of scalars`);
  const all = Object.keys(spec);
  const { label, features = all.filter((name) => name !== label) } = options;
  if (!Array.isArray(features) || features.length === 0 || features.includes(label)) {
    throw invalid(`${LABEL}: features must name one column or more, and not the label`);
  }
  for (const name of label === undefined ? features : [label, ...features]) {
    if (!Object.hasOwn(spec, name))
      throw invalid(`${LABEL}: there is no column ${describe(name)} among ${listed(all)}`);
    if ((spec[name] as Spec)?.dims?.length !== 0) {
      throw invalid(
        `${LABEL}: ${describe(name)} must be a scalar, got ${describe(spec[name])}; call this before batch`,
      );
    }
  }
  return { label, features };
}

/** The values of a string column, and the index among them of each element. */
function encode(name: string, column: Tensor, given: Categories = {}): [string[], Tensor] {
  const { values, indices } = df.unique(column);
  const found = values.view<string[]>().map((value) => value.normalize());
  const known = Object.hasOwn(given, name) ? [...given[name]] : [...new Set(found)].sort();
  const places = new Map(known.map((value, i) => [value, i]));
  const stray = found.find((value) => !places.has(value));
  if (stray !== undefined) {
    throw invalid(
      `${LABEL}: ${describe(name)} has ${describe(stray)}, which is not among its categories, ${listed(known)}`,
    );
  }
  return [
    known,
    df.gather(
      Int32Array.from(found, (value) => places.get(value)!),
      indices,
    ),
  ];
}

export async function toExamples(
  table: Table,
  options: ExamplesOptions,
): Promise<Partial<TableExamples>> {
  const { label, features } = checkColumns(table.elementSpec, options);
  const batches: Record<string, Tensor>[] = [];
  for await (const batch of table.batch(ROWS_AT_ONCE))
    batches.push(batch as Record<string, Tensor>);
  if (batches.length === 0) throw invalid(`${LABEL}: there are no rows`);

  const categories = new Map<string, string[]>();
  const numbersOf = (name: string) => {
    const column = df.concat(batches.map((batch) => batch[name]));
    if (column.dtype !== "string") return column;
    const [values, indices] = encode(name, column, options.categories);
    categories.set(name, values);
    return indices;
  };
  const asColumn = (numbers: Tensor) => numbers.cast("float32").reshape([-1, 1]);
  const parts = features.map((name) => {
    const numbers = numbersOf(name);
    const count = categories.get(name)?.length;
    if (count === undefined) return asColumn(numbers);
    if (count <= MOST_CATEGORIES || options.categories?.[name]) return df.oneHot(numbers, count);
    throw invalid(
      `${LABEL}: ${describe(name)} has ${count} different strings, and each would be a feature; ` +
        "leave it out of features, or list them in categories",
    );
  });
  const y = label === undefined ? undefined : numbersOf(label);
  return {
    x: df.concat(parts, 1),
    ...(y && { y: y.dtype.includes("int") ? y : asColumn(y) }),
    features: features.flatMap(
      (name) => categories.get(name)?.map((value) => `${name}=${value}`) ?? name,
    ),
    classes: categories.get(label!) ?? [],
    categories: Object.fromEntries(categories),
  };
}

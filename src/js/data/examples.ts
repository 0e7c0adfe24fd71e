// Rows of a table as the tensors that a model is trained on.
import * as df from "../index.js";
import type { Spec, Tensor } from "../index.js";
import {
  checkOptions,
  checkType,
  describe,
  invalid,
  isPlainObject,
  warnOnce,
} from "../internal.js";
import { columnFinder, listed } from "./names.js";

export interface ExamplesOptions {
  /** The column to predict. Without one there is no `y`. */
  label?: string;
  /** The columns that make `x`; by default, all but the label. Those that an earlier call gave encode other rows alike. */
  features?: readonly string[];
  /** True for a label whose numbers are classes, as strings always are. Those that an earlier call gave number other rows alike. */
  classes?: true | readonly string[];
  /** Whether a value that `features` does not list is 0 in each feature of its column, and no error. */
  ignoreUnknown?: boolean;
}

export interface TableExamples {
  /** A float32 matrix. A number is one column of it, and a string one for each value, which is 0 or 1. */
  x: Tensor;
  /** int32 indices into `classes`, or with no classes, float32 [n, 1]. */
  y: Tensor;
  /** The name of each column of `x`, such as "age" or "city=Oslo". */
  features: string[];
  /** The values of the label, sorted; empty if it is a number to predict. */
  classes: string[];
}

interface Table {
  readonly elementSpec: unknown;
  batch(size: number): AsyncIterable<unknown>;
}

/** A column that goes into `x`. With `values`, each of those is a feature, in this order. */
interface Source {
  readonly column: string;
  readonly values?: string[];
}

// A column with more is likely one of names or ids, and would make a huge matrix.
const MOST_CATEGORIES = 256;
const ROWS_AT_ONCE = 4096;

function refuse(fault: string): never {
  throw invalid(`toExamples: ${fault}`);
}

const isStrings = (value: unknown): value is string[] =>
  Array.isArray(value) && value.every((item) => typeof item === "string");

function checkExamplesOptions(options: ExamplesOptions): void {
  checkOptions("toExamples", options, ["label", "features", "classes", "ignoreUnknown"]);
  checkType("toExamples", "ignoreUnknown", options.ignoreUnknown, "boolean");
  const { label = "", features = [], classes = true } = options;
  if (typeof label !== "string") refuse(`label must name a column, got ${describe(label)}`);
  if (!isStrings(features)) refuse(`features must be an array of names, got ${describe(features)}`);
  if (classes !== true && !isStrings(classes))
    refuse(`classes must be true or an array of strings, got ${describe(classes)}`);
}

/** The columns that the options name, by the names that they have in `spec`. */
function chooseColumns(spec: unknown, options: ExamplesOptions): [string | undefined, Source[]] {
  if (!isPlainObject(spec)) refuse("an element must be an object of scalars");
  const all = Object.keys(spec);
  const find = columnFinder(all, refuse);
  const columnOf = (name: string) => {
    const column =
      all[find(name) ?? refuse(`there is no column ${describe(name)} among ${listed(all)}`)];
    if ((spec[column] as Spec)?.dims?.length === 0) return column;
    refuse(
      `${describe(name)} must be a scalar, got ${describe(spec[column])}; call this before batch`,
    );
  };
  const label = options.label === undefined ? undefined : columnOf(options.label);
  const sources: Source[] = [];
  for (const feature of options.features ?? all.filter((name) => name !== label)) {
    // A name and a value may each have a "=" of their own.
    const ends = [feature.length, ...Array.from(feature.matchAll(/=/g), ({ index }) => index)];
    const end = ends.find((at) => find(feature.slice(0, at)) !== undefined) ?? ends.at(-1)!;
    const column = columnOf(feature.slice(0, end));
    if (column === label) refuse(`${describe(label)} cannot be both the label and a feature`);
    const last = sources.at(-1);
    if (end === feature.length) sources.push({ column });
    else if (last?.column === column && last.values) last.values.push(feature.slice(end + 1));
    else sources.push({ column, values: [feature.slice(end + 1)] });
  }
  if (sources.length === 0) refuse("there must be a column for features");
  return [label, sources];
}

/** Values such as "Oslo" and "OSLO" are kept apart, since "a" and "A" may be meant. */
function warnOfLookalikes(name: string, values: readonly string[]): void {
  const seen = new Map<string, string>();
  for (const value of values) {
    const key = value
      .normalize("NFKC")
      .toLowerCase()
      .replace(/\s|\.$/g, "");
    if (seen.has(key)) {
      const both = `${describe(seen.get(key))} and ${describe(value)}`;
      warnOnce(
        `toExamples: ${describe(name)} has both ${both}. If they mean one thing, spell them alike.`,
        "",
      );
      return;
    }
    seen.set(key, value);
  }
}

/**
 * The values of a column, sorted unless they are `given`, and the index among them of each element. One
 * that is not among them is refused with `cure`, or without that, is -1.
 */
function encode(
  name: string,
  column: Tensor,
  given: readonly string[] | undefined,
  cure?: string,
): [string[], Tensor] {
  const { values, indices } = df.unique(column.dtype === "bool" ? column.cast("int32") : column);
  const isText = column.dtype === "string" || column.dtype === "bool";
  const textOf = (value: unknown) => String(column.dtype === "bool" ? !!value : value).normalize();
  const found = Array.from(values.view() as ArrayLike<unknown>, textOf);
  const order = isText ? undefined : (a: string, b: string) => +a - +b;
  const known = given ? [...given] : [...new Set(found)].sort(order);
  if (!given) warnOfLookalikes(name, known);
  const places = new Map(known.map((value, i) => [value.normalize(), i]));
  if (places.size < known.length) refuse(`a value of ${describe(name)} is given twice`);
  const unknown = found.find((value) => !places.has(value));
  // Strings such as "01" that this file has as numbers would all be unknown.
  const mayBeMisread =
    !isText && known.some((value) => value !== String(+value) && found.includes(String(+value)));
  if (unknown !== undefined && (cure || mayBeMisread)) {
    const cures = [cure, !isText && "read the column as strings"].filter(Boolean).join(", or ");
    refuse(
      `${describe(name)} has ${describe(unknown)}, which is not among ${listed(known)}; ${cures}`,
    );
  }
  const placeOf = (value: string) => places.get(value) ?? -1;
  return [known, df.gather(Int32Array.from(found, placeOf), indices)];
}

const asColumn = (numbers: Tensor) => numbers.cast("float32").reshape([-1, 1]);

/** The part of `x` that a column makes, and the name of each feature in it. */
function featuresOf(
  { column: name, values: given }: Source,
  column: Tensor,
  ignoreUnknown = false,
): [Tensor, string[]] {
  if (!given && column.dtype !== "string") return [asColumn(column), [name]];
  const cure = "give ignoreUnknown: true, which makes each feature of that column 0";
  const [values, indices] = encode(name, column, given, ignoreUnknown ? undefined : cure);
  if (!given && values.length > MOST_CATEGORIES) {
    refuse(
      `${describe(name)} has ${values.length} different strings, and each would be a feature; ` +
        `leave it out of features, or list them there, as ${describe(`${name}=${values[0]}`)}`,
    );
  }
  return [df.oneHot(indices, values.length), values.map((value) => `${name}=${value}`)];
}

function labelsOf(name: string, column: Tensor, given: ExamplesOptions["classes"]) {
  const listedClasses = given === true ? undefined : given;
  const isNumber = listedClasses ? listedClasses.length === 0 : !given && column.dtype !== "string";
  if (isNumber && column.dtype === "string")
    refuse(`${describe(name)} has strings, but classes is empty`);
  if (isNumber) return { y: asColumn(column), classes: [] };
  const [classes, y] = encode(name, column, listedClasses, "filter out such rows");
  const fraction = column.dtype.startsWith("float") && classes.find((value) => +value % 1);
  if (fraction && !listedClasses)
    refuse(
      `${describe(name)} has ${fraction}, which is no class; to predict a number, leave out classes`,
    );
  return { y, classes };
}

export async function toExamples(
  table: Table,
  options: ExamplesOptions,
): Promise<Partial<TableExamples>> {
  checkExamplesOptions(options);
  const [label, sources] = chooseColumns(table.elementSpec, options);
  const batches: Record<string, Tensor>[] = [];
  for await (const batch of table.batch(ROWS_AT_ONCE))
    batches.push(batch as Record<string, Tensor>);
  if (batches.length === 0) refuse("there are no rows");

  const whole = (name: string) => df.concat(batches.map((batch) => batch[name]));
  const parts = sources.map((source) =>
    featuresOf(source, whole(source.column), options.ignoreUnknown),
  );
  return {
    x: df.concat(
      parts.map(([part]) => part),
      1,
    ),
    features: parts.flatMap(([, names]) => names),
    ...(label === undefined ? { classes: [] } : labelsOf(label, whole(label), options.classes)),
  };
}

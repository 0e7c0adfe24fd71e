// Turns the user's values into text and small tables.
import * as df from "defun";
import { formatCell } from "../../examples/lib/format.js";
import type { Line, TensorPreview } from "../protocol.ts";
import { clip } from "../ui/format.ts";

const SUMMARY_ELEMENTS = 8;
const GRID_ROWS = 12;
const GRID_COLUMNS = 12;
const HEAT_SIDE = 96;
const MAX_ITEMS = 50;
const DEPTH = 3;
const MAX_TEXT = 20_000;
const LINE_WIDTH = 72;

export function typeOf(tensor: df.Tensor): string {
  if (tensor instanceof df.SymbolicTensor) return String(tensor).split(" ")[0];
  return /resource|variant/.test(tensor.dtype) ? tensor.dtype : `${tensor.dtype}[${tensor.shape}]`;
}

/** The flat elements, or undefined for a symbolic tensor or a handle. */
function elementsOf(tensor: df.Tensor): ArrayLike<unknown> | undefined {
  try {
    return tensor.view();
  } catch (error) {
    if (error instanceof df.DefunError) return undefined;
    throw error;
  }
}

/** Why a variable cannot be read, as when it is on the GPU; or "". */
function absenceOf(tensor: df.Tensor): string {
  try {
    if (tensor instanceof df.Variable && df.executingEagerly()) tensor.read();
    return "";
  } catch (error) {
    return `(${(error as Error).message})`;
  }
}

/** Complex numbers are stored as pairs. */
const countOf = (tensor: df.Tensor, elements: ArrayLike<unknown>) =>
  elements.length / (tensor.dtype === "complex64" ? 2 : 1);

const partsAt = (elements: ArrayLike<unknown>, i: number) =>
  [elements[2 * i], elements[2 * i + 1]] as [number, number];

function cellText(tensor: df.Tensor, elements: ArrayLike<unknown>, i: number): string {
  if (tensor.dtype === "complex64") {
    const [re, im] = partsAt(elements, i);
    return formatCell({ re, im });
  }
  const element = elements[i];
  if (tensor.dtype === "string") return JSON.stringify(clip(String(element), 60));
  return tensor.dtype === "bool" ? String(Boolean(element)) : formatCell(element);
}

const times = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));

export function summarize(tensor: df.Tensor, elements = elementsOf(tensor)): string {
  if (!elements) return "";
  if (elements.length === 0) return "[]";
  let next = 0;
  const nest = ([size, ...inner]: number[]): string => {
    if (size === undefined) return cellText(tensor, elements, next++);
    const items = [];
    while (items.length < size && next < SUMMARY_ELEMENTS) items.push(nest(inner));
    return `[${[...items, ...(items.length < size ? ["…"] : [])].join(", ")}]`;
  };
  return nest(tensor.shape as number[]);
}

/** Of complex numbers, it takes the magnitudes. */
function sample(tensor: df.Tensor, elements: ArrayLike<unknown>, rows: number, columns: number) {
  const [height, width] = [Math.min(rows, HEAT_SIDE), Math.min(columns, HEAT_SIDE)];
  const values = new Float64Array(height * width).map((_, i) => {
    const row = Math.floor((Math.floor(i / width) * rows) / height);
    const at = row * columns + Math.floor(((i % width) * columns) / width);
    return tensor.dtype === "complex64"
      ? Math.hypot(...partsAt(elements, at))
      : Number(elements[at]);
  });
  return { height, width, values };
}

export function preview(tensor: df.Tensor): TensorPreview {
  const elements = elementsOf(tensor);
  const isSymbolic = tensor instanceof df.SymbolicTensor;
  const summary = isSymbolic
    ? "(symbolic)"
    : elements
      ? summarize(tensor, elements)
      : absenceOf(tensor);
  const brief = { type: typeOf(tensor), summary };
  const shape = tensor.shape as number[];
  const count = elements ? countOf(tensor, elements) : 0;
  if (!elements || !count || (shape.length < 2 && count <= SUMMARY_ELEMENTS)) return brief;

  const [rows, columns] = [shape.at(-2) ?? 1, shape.at(-1)!];
  const cells = times(Math.min(rows, GRID_ROWS), (row) =>
    times(Math.min(columns, GRID_COLUMNS), (i) => cellText(tensor, elements, row * columns + i)),
  );
  const note = [
    count > rows * columns && `matrix 1 of ${count / (rows * columns)}`,
    rows > GRID_ROWS && `${GRID_ROWS} of ${rows} rows`,
    columns > GRID_COLUMNS && `${GRID_COLUMNS} of ${columns} columns`,
  ];
  const heat = tensor.dtype === "string" ? undefined : sample(tensor, elements, rows, columns);
  return { ...brief, grid: { cells, note: note.filter(Boolean).join(", "), heat } };
}

function enclose(open: string, items: string[], total: number, close: string): string {
  const all = total > items.length ? [...items, `… ${total - items.length} more`] : items;
  if (all.length === 0) return open + close;
  const line = all.join(", ");
  const pad = close === "}" ? " " : "";
  if (
    !line.includes("\n") &&
    (line.length <= LINE_WIDTH || all.every((item) => item.length < 12))
  ) {
    return open + pad + line + pad + close;
  }
  return `${open}\n  ${all.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}

/** Any value as text, much as Node prints it. Objects are opened to `depth` levels below it. */
export function describe(value: unknown, depth = DEPTH, parents: unknown[] = []): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") {
    // A concrete function's own text is its signature.
    return `[Function ${Object.hasOwn(value, "toString") ? value : value.name || "(anonymous)"}]`;
  }
  if (typeof value !== "object" || value === null) {
    return Object.is(value, -0) ? "-0" : String(value);
  }
  if (value instanceof df.Tensor) return String(value);
  if (parents.includes(value)) return "[Circular]";
  if (parents.length > depth) return "…";

  const inner = (item: unknown) => describe(item, depth, [...parents, value]);
  if (value instanceof Error && "cause" in value)
    return `${value}\nCaused by ${inner(value.cause)}`;
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  const prefix = name === "Object" || name === "Array" ? "" : `${name} `;
  if (Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value)) {
    const list = value as ArrayLike<unknown>;
    const items = times(Math.min(list.length, MAX_ITEMS), (i) => inner(list[i]));
    return enclose(`${prefix}[`, items, list.length, "]");
  }
  if (value instanceof Set || value instanceof Map) {
    const items = [...value].slice(0, MAX_ITEMS);
    const text = (item: unknown[]) =>
      value instanceof Map ? item.map(inner).join(" => ") : inner(item);
    return enclose(`${prefix}{`, items.map(text), value.size, "}");
  }
  if (typeof value.toString === "function" && value.toString !== Object.prototype.toString) {
    return String(value);
  }
  const fields = Object.entries(value);
  const items = fields.slice(0, MAX_ITEMS).map(([key, item]) => `${key}: ${inner(item)}`);
  return enclose(`${prefix}{`, items, fields.length, "}");
}

/** The arguments of a `console.log`. */
export const toParts = (values: unknown[]): Line["parts"] =>
  values.map((value) => {
    if (value instanceof df.Tensor) return preview(value);
    return clip(typeof value === "string" ? value : describe(value), MAX_TEXT);
  });

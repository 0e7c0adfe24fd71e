// What the examples show besides text. The playground draws it; Node prints it.
import * as df from "defun";
import { formatCell, isComplex } from "./format.js";
import { terminal } from "./terminal.js";

/** @import { Tensor } from "defun" */

/**
 * @typedef {{kind: "progress", title: string, done: number, total: number, note: string}} Progress
 * @typedef {{kind: "plot", title: string, xLabel: string, log: boolean}} Plot
 * @typedef {{kind: "images", title: string, count: number, height: number, width: number,
 *   rgba: Uint8ClampedArray<ArrayBuffer>, labels: string[]}} Images
 * @typedef {{kind: "heatmap", title: string, height: number, width: number, values: Float64Array,
 *   rows: string[], columns: string[]}} Heatmap
 * @typedef {{kind: "table", title: string, columns: string[], rows: string[][]}} Table
 * @typedef {{kind: "pad", title: string}} Pad
 * @typedef {{kind: "file", title: string, bytes: Uint8Array<ArrayBuffer>}} Download
 * @typedef {{kind: "button", title: string}} Button
 * @typedef {{kind: "picker", title: string, height: number, width: number,
 *   rgba: Uint8ClampedArray<ArrayBuffer>, note: string}} Picker
 * @typedef {{kind: "csv", title: string}} CsvPicker
 * @typedef {Progress | Plot | Images | Heatmap | Table | Pad | Download | Button | Picker
 *   | CsvPicker} Figure
 */

/**
 * Where figures go.
 * @typedef {object} Screen
 * @property {(id: number, figure: Figure) => void} show adds a figure, or replaces that of this id
 * @property {(id: number, x: number, values: Record<string, number>) => void} addPoint
 * @property {(title: string, graph: df.Graph | df.ConcreteFunction) => void} showGraph
 * @property {(id: number, classify: (pixels: Float32Array) => number[]) => void} onDrawing
 * @property {(id: number, take: (picture: ImageBitmap) => unknown) => void} onPicture
 * @property {(id: number, take: (file: File) => unknown) => void} onFile
 * @property {(id: number, action: () => unknown) => void} onPress
 */

/** @type {Screen} */
let screen = terminal;
let figureCount = 0;

/** @param {Screen} replacement */
export function setScreen(replacement) {
  screen = replacement;
}

/** @param {Figure} figure */
function show(figure) {
  screen.show(++figureCount, figure);
  return figureCount;
}

/**
 * A progress bar. Updating it is cheap enough to do at every step.
 * @param {string} title
 * @param {number} total
 */
export function progress(title, total) {
  /** @type {Progress} */
  const bar = { kind: "progress", title: String(title), done: 0, total: Number(total), note: "" };
  const id = show(bar);
  return {
    /** @param {number} done */
    update(done, note = "") {
      screen.show(id, { ...bar, done: Number(done), note: String(note) });
    },
  };
}

/**
 * A line plot that grows: `plot("Loss").add(step, { train: 0.3, test: 0.4 })`. A point may leave out
 * some of the lines.
 * @param {string} title
 */
export function plot(title, { xLabel = "step", log = false } = {}) {
  const id = show({ kind: "plot", title: String(title), xLabel: String(xLabel), log: !!log });
  return {
    /**
     * @param {number} x
     * @param {Record<string, number | Tensor> | number | Tensor} values numbers or scalar tensors by
     *   line, or one of them alone
     */
    add(x, values) {
      if (!Number.isFinite(Number(x))) throw new RangeError(`A plot's x must be finite, not ${x}`);
      const isAlone = typeof values !== "object" || values instanceof df.Tensor;
      const lines = Object.entries(isAlone ? { [title]: values } : values);
      const numbers = lines.map(([line, y]) => [line, Number(y)]);
      screen.addPoint(id, Number(x), Object.fromEntries(numbers));
    },
  };
}

/** @param {Tensor} tensor */
const sizesOf = (tensor) => /** @type {number[]} */ (tensor.shape);

/**
 * Complex numbers are shown by their magnitudes.
 * @param {Tensor} tensor
 */
function numbersOf(tensor) {
  const real = tensor.dtype === "complex64" ? tensor.abs() : tensor;
  return /** @type {Float64Array} */ (real.cast("float64").data());
}

/**
 * A row of pictures, [count, height, width] or [count, height, width, 1 | 3 | 4]. Floats run from 0
 * to 1, integers from 0 to 255.
 * @param {string} title
 * @param {df.TensorLike} pictures
 * @param {{labels?: unknown[]}} [options]
 */
export function images(title, pictures, { labels = [] } = {}) {
  const tensor = df.tensor(pictures);
  const shape = sizesOf(tensor);
  const [count, height, width, channels = 1] = shape;
  if (shape.length < 3 || shape.length > 4 || ![1, 3, 4].includes(channels)) {
    throw new RangeError(
      `A picture is [height,width] or [height,width,1|3|4], not [${shape.slice(1)}]`,
    );
  }
  const scale = tensor.dtype.includes("int") ? 1 : 255;
  const values = numbersOf(tensor);
  const rgba = new Uint8ClampedArray(count * height * width * 4).fill(255);
  for (let pixel = 0; pixel < count * height * width; pixel++) {
    for (let c = 0; c < Math.max(channels, 3); c++) {
      rgba[pixel * 4 + c] = values[pixel * channels + (c % channels)] * scale;
    }
  }
  const text = { title: String(title), labels: Array.from(labels, String) };
  show({ kind: "images", count, height, width, rgba, ...text });
}

/**
 * One picture, [height, width] or [height, width, 1 | 3 | 4].
 * @param {string} title
 * @param {df.TensorLike} picture
 */
export function image(title, picture) {
  images(title, df.expandDims(picture, 0));
}

/**
 * A matrix as colours, from its least value to its greatest.
 * @param {string} title
 * @param {df.TensorLike} matrix
 * @param {{rows?: unknown[], columns?: unknown[]}} [labels]
 */
export function heatmap(title, matrix, { rows = [], columns = [] } = {}) {
  const tensor = df.tensor(matrix);
  const shape = sizesOf(tensor);
  if (shape.length !== 2) throw new RangeError(`A heatmap shows a matrix, not [${shape}]`);
  show({
    kind: "heatmap",
    title: String(title),
    height: shape[0],
    width: shape[1],
    values: numbersOf(tensor),
    rows: Array.from(rows, String),
    columns: Array.from(columns, String),
  });
}

/** @param {unknown} value */
const isRecord = (value) => typeof value === "object" && value !== null && !isComplex(value);

/**
 * The parts of a tensor, an array, a map or any other object, each with its key.
 * @param {unknown} value
 * @returns {[string, unknown][]}
 */
function entriesOf(value) {
  if (value instanceof df.Tensor) return entriesOf(value.toArray());
  if (value instanceof Map) return Array.from(value, ([key, item]) => [String(key), item]);
  if (value instanceof Set) return entriesOf([...value]);
  return isRecord(value) ? Object.entries(Object(value)) : [["value", value]];
}

/** @param {unknown} value */
function cellOf(value) {
  const isScalar = value instanceof df.Tensor && value.rank === 0;
  return formatCell(isScalar ? value.item() : value);
}

/**
 * A table. A vector, or an array or an object of plain values, is one row. Of a matrix, or an array or
 * an object of arrays or objects, each is a row.
 * @param {string} title
 * @param {Tensor | object} data
 * @param {{columns?: unknown[]}} [options] the keys of the columns to show, in order
 */
export function table(title, data, { columns: chosen } = {}) {
  if (data instanceof df.Tensor && sizesOf(data).length > 2) {
    throw new RangeError(`A table shows a vector or a matrix, not [${sizesOf(data)}]`);
  }
  const parts = entriesOf(data);
  const hasRows = parts.some(([, part]) =>
    part instanceof df.Tensor ? part.rank !== 0 : isRecord(part),
  );
  const hasKeys = parts.some(([key], i) => key !== String(i));
  /** @param {[string, unknown]} part */
  const rowOf = ([key, part]) =>
    new Map([...(hasKeys ? entriesOf({ "": key }) : []), ...entriesOf(part)]);
  const fields = hasRows ? parts.map(rowOf) : [new Map(parts)];
  const keys = chosen
    ? [...(hasRows && hasKeys ? [""] : []), ...Array.from(chosen, String)]
    : fields.flatMap((row) => [...row.keys()]);
  const columns = [...new Set(keys)];
  const rows = fields.map((row) => columns.map((column) => cellOf(row.get(column))));
  show({ kind: "table", title: String(title), columns, rows });
}

/** @param {unknown} content */
function bytesOf(content) {
  if (typeof content === "string") return new TextEncoder().encode(content);
  if (content instanceof ArrayBuffer) return new Uint8Array(content);
  if (ArrayBuffer.isView(content)) {
    return new Uint8Array(content.buffer, content.byteOffset, content.byteLength).slice();
  }
  if (Array.isArray(content) && content.every((item) => item === (item & 255))) {
    return Uint8Array.from(content);
  }
  throw new TypeError(
    "A download is a string, a typed array, an ArrayBuffer or an array of bytes; " +
      "for other values, use JSON.stringify, or a tensor's data()",
  );
}

/**
 * A button that saves a file. A string is saved as UTF-8.
 * @param {string} name
 * @param {string | ArrayBufferView | ArrayBuffer | number[]} content
 */
export function download(name, content) {
  show({ kind: "file", title: String(name), bytes: bytesOf(content) });
}

/**
 * A button that calls `action`, which may be async. In Node, `--press` presses each as it is shown.
 * @param {string} title
 * @param {() => unknown} action
 */
export function button(title, action) {
  if (typeof action !== "function") throw new TypeError("A button's action must be a function");
  screen.onPress(show({ kind: "button", title: String(title) }), action);
}

/**
 * A graph as it is now, or that of a concrete function. The playground shows those of traced functions
 * without being asked, and that of a loaded one once it is called.
 * @param {string} title
 * @param {df.Graph | df.ConcreteFunction} graph
 */
export function showGraph(title, graph) {
  screen.showGraph(String(title), graph);
}

/**
 * A pad to draw a digit on. Each drawing is centred as MNIST's are, and given to `classify`.
 * @param {string} title
 * @param {(pixels: Tensor) => Tensor} classify from float32[1,784] to ten probabilities
 */
export function drawingPad(title, classify) {
  screen.onDrawing(show({ kind: "pad", title: String(title) }), (pixels) => [
    ...numbersOf(classify(df.tensor(pixels, { shape: [1, pixels.length] }))),
  ]);
}

/** @typedef {{pixels: ImageData, note?: string}} Drawing */

/**
 * Calls `use` with a value: at once, unless it is a promise.
 * @template T
 * @param {T | Promise<T>} value
 * @param {(value: T) => void} use
 */
const whenReady = (value, use) => (value instanceof Promise ? value.then(use) : use(value));

/**
 * Shows what `draw` makes of the picture `first`, and then of each that the user chooses or drops. If
 * `draw` is async, it gives a promise to await.
 * @template Picture
 * @param {string} title
 * @param {Picture} first
 * @param {(picture: Picture | ImageBitmap) => Drawing | Promise<Drawing>} draw from what
 *   `image.fromPixels` takes to what `image.toPixels` gives
 */
export function picturePicker(title, first, draw) {
  /** @type {(drawing: Drawing) => Picker} */
  const figureOf = (drawing) => {
    const { pixels, note = "" } = drawing ?? {};
    if (!pixels?.data) throw new TypeError("A picker's function must give {pixels, note}");
    const { height, width, data: rgba } = pixels;
    return { kind: "picker", title: String(title), height, width, rgba, note: String(note) };
  };
  return whenReady(draw(first), (drawing) => {
    const id = show(figureOf(drawing));
    screen.onPicture(id, (picture) =>
      whenReady(draw(picture), (next) => screen.show(id, figureOf(next))),
    );
  });
}

/**
 * A button that gives `take`, which may be async, each CSV file that the user chooses or drops.
 * @param {string} title
 * @param {(file: File) => unknown} take
 */
export function csvPicker(title, take) {
  if (typeof take !== "function") throw new TypeError("A picker needs a function for its files");
  screen.onFile(show({ kind: "csv", title: String(title) }), take);
}

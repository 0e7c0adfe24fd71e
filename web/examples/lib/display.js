// What the examples show besides text. The playground draws it; Node prints it.
import * as df from "defun";
import { formatCell } from "./format.js";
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
 * @typedef {Progress | Plot | Images | Heatmap | Table | Pad | Download} Figure
 */

/**
 * Where figures go.
 * @typedef {object} Screen
 * @property {(id: number, figure: Figure) => void} show adds a figure, or replaces that of this id
 * @property {(id: number, x: number, values: Record<string, number>) => void} addPoint
 * @property {(title: string, graph: df.Graph) => void} showGraph
 * @property {(id: number, classify: (pixels: Float32Array) => number[]) => void} onDrawing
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
     * @param {Record<string, number | Tensor>} values numbers or scalar tensors, by line
     */
    add(x, values) {
      const numbers = Object.entries(values).map(([line, y]) => [
        line,
        Number(typeof y === "object" ? y.item() : y),
      ]);
      screen.addPoint(id, Number(x), Object.fromEntries(numbers));
    },
  };
}

/** @param {Tensor} tensor */
const sizesOf = (tensor) => /** @type {number[]} */ (tensor.shape);

/** @param {Tensor} tensor */
const numbersOf = (tensor) => /** @type {Float64Array} */ (tensor.cast("float64").data());

/**
 * A row of pictures, [count, height, width] or [count, height, width, 1 | 3 | 4]. Floats run from 0
 * to 1, integers from 0 to 255.
 * @param {string} title
 * @param {Tensor} tensor
 * @param {{labels?: unknown[]}} [options]
 */
export function images(title, tensor, { labels = [] } = {}) {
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
 * @param {Tensor} tensor
 */
export function image(title, tensor) {
  images(title, tensor.reshape([1, ...sizesOf(tensor)]));
}

/**
 * A matrix as colours, from its least value to its greatest.
 * @param {string} title
 * @param {Tensor | number[][]} matrix
 * @param {{rows?: unknown[], columns?: unknown[]}} [labels]
 */
export function heatmap(title, matrix, { rows = [], columns = [] } = {}) {
  const tensor = Array.isArray(matrix) ? df.tensor(matrix) : matrix;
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

/**
 * A table of a vector, a matrix, or an array of objects with a field for each column.
 * @param {string} title
 * @param {Tensor | object[]} data
 */
export function table(title, data) {
  if (!Array.isArray(data) && sizesOf(data).length > 2) {
    throw new RangeError(`A table shows a vector or a matrix, not [${sizesOf(data)}]`);
  }
  const records = Array.isArray(data)
    ? data
    : data.rank === 2
      ? /** @type {object[]} */ (data.toArray())
      : [[data.toArray()].flat()];
  const fields = records.map((record) => new Map(Object.entries(record)));
  const columns = [...new Set(fields.flatMap((row) => [...row.keys()]))];
  const rows = fields.map((row) => columns.map((column) => formatCell(row.get(column))));
  show({ kind: "table", title: String(title), columns, rows });
}

/**
 * A button that saves a file.
 * @param {string} name
 * @param {Uint8Array} bytes
 */
export function download(name, bytes) {
  show({ kind: "file", title: String(name), bytes: new Uint8Array(bytes) });
}

/**
 * A graph as it is now. The playground shows those of traced functions without being asked.
 * @param {string} title
 * @param {df.Graph} graph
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

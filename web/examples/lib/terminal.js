// Prints the figures of display.js as plain text.

/** @import { Figure, Images, Progress, Screen } from "./display.js" */

const SHADES = " .:-=+*#%@";
const LINE_WIDTH = 96;
const PROGRESS_LINES = 10;
const PRESSES_BUTTONS = globalThis.process?.argv.includes("--press");

/**
 * A character for each block of cells, by its highest level, so that no thin line is lost.
 * Characters are twice as tall as they are wide.
 * @param {number} height
 * @param {number} width
 * @param {(row: number, column: number) => number} levelAt from 0 to 1
 */
function shade(height, width, levelAt) {
  const stride = Math.ceil(width / LINE_WIDTH);
  const rowStride = height > 16 ? 2 * stride : 1;
  return Array.from({ length: Math.ceil(height / rowStride) }, (_, y) =>
    Array.from({ length: Math.ceil(width / stride) }, (_, x) => {
      let level = 0;
      for (let row = y * rowStride; row < Math.min(height, (y + 1) * rowStride); row++) {
        for (let column = x * stride; column < Math.min(width, (x + 1) * stride); column++) {
          level = Math.max(level, levelAt(row, column) || 0);
        }
      }
      return SHADES[Math.round(level * (SHADES.length - 1))];
    }).join(""),
  );
}

/**
 * As many of the pictures as fit side by side.
 * @param {Images} figure
 */
function pictureLines({ count, height, width, rgba, labels }) {
  const shown = Math.min(count, Math.max(1, Math.floor(LINE_WIDTH / width)));
  const lines = shade(height, shown * width, (y, x) => {
    const at = ((Math.floor(x / width) * height + y) * width + (x % width)) * 4;
    return (rgba[at] + rgba[at + 1] + rgba[at + 2]) / (3 * 255);
  });
  const captions = labels.slice(0, shown).map((label) => label.padEnd(width));
  return [...lines, captions.join("")];
}

/** @param {string[][]} rows */
function align(rows) {
  const widths = rows[0].map((_, i) =>
    rows.reduce((most, row) => Math.max(most, row[i].length), 0),
  );
  return rows.map((row) => row.map((cell, i) => cell.padEnd(widths[i])).join("  "));
}

/** @type {Map<number, number>} how many lines each progress bar has earned */
const printed = new Map();

/**
 * @param {number} id
 * @param {Progress} figure
 */
function progressLines(id, { title, done, total, note }) {
  const earned = Math.floor((done / total) * PROGRESS_LINES);
  if (!(earned > (printed.get(id) ?? 0))) return [];
  printed.set(id, earned);
  return [`${title} ${done}/${total}  ${note}`];
}

/**
 * @param {number} id
 * @param {Figure} figure
 * @returns {string[]}
 */
function linesOf(id, figure) {
  switch (figure.kind) {
    case "progress":
      return progressLines(id, figure);
    case "plot":
    case "csv":
      return [];
    case "images":
      return [figure.title, ...pictureLines(figure)];
    case "heatmap": {
      const { title, height, width, values } = figure;
      const finite = values.filter(Number.isFinite).sort();
      const [least, range] = [finite[0], finite[finite.length - 1] - finite[0]];
      const levelAt = (y = 0, x = 0) =>
        Math.min(1, Math.max(0, (values[y * width + x] - least) / range));
      return [title, ...shade(height, width, levelAt)];
    }
    case "table":
      return [figure.title, ...align([figure.columns, ...figure.rows])];
    case "file":
      return [`${figure.title}: ${figure.bytes.length} bytes, to download in the playground.`];
    case "button":
      return [PRESSES_BUTTONS ? `${figure.title}:` : `${figure.title}: pass --press to do this.`];
    case "picker":
      return [
        figure.title,
        ...pictureLines({ ...figure, kind: "images", count: 1, labels: [figure.note] }),
      ];
    case "pad":
      return [`${figure.title}: open this example in the playground to draw.`];
  }
}

/**
 * Plots are left out: a progress bar's note is the place for a figure that Node should print.
 * @type {Screen}
 */
export const terminal = {
  show(id, figure) {
    for (const line of linesOf(id, figure)) console.log(line.trimEnd());
  },
  showGraph(title, graph) {
    console.log(`${title}\n${graph}`);
  },
  addPoint() {},
  onDrawing() {},
  onPicture() {},
  onFile() {},
  onPress(_, action) {
    if (PRESSES_BUTTONS) action();
  },
};

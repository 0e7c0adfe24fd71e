// Puts the results that bench/ keeps into the manual. A page asks for some with the lines
// `<!-- results: NAME -->` and `<!-- end -->`, and all between them is replaced.
import { figure, formatResults, formatTable, readResults } from "../../bench/results.js";
import { readText } from "./files.js";
import { Failure } from "./run.js";

/** @typedef {import("../../bench/results.js").Results} Results */

const PAGE = "docs/benchmarks.md";
const BLOCK = /(^<!-- results: (\S+) -->\n).*?(^<!-- end -->$)/gms;

const LIBRARIES = { tfjs: "TensorFlow.js", jax: "jax-js", ort: "onnxruntime-web" };

/** The workloads that follow MobileNet in the README. */
const HEADLINES = {
  train: "A train step of a 784-256-10 net, on 64 images",
  transformer: "A transformer block, on 128 tokens",
  gru: "A GRU of 128 units, for 100 steps",
  mlp64: "The 784-256-10 net, on 64 images",
  matmul: "A 512x512 matrix product",
  call: "A call on 4 floats",
};

/** @param {number} microseconds */
const duration = (microseconds) =>
  microseconds < 1000 ? `${figure(microseconds)} µs` : `${figure(microseconds / 1000)} ms`;

/** The README's figures. @param {Map<string, Results>} all */
function headline(all) {
  /** @type {(name: string, table: string, row: string, column: string) => number | null} */
  function cell(name, table, row, column) {
    const { rows = [], columns = [] } = all.get(name)?.tables[table] ?? {};
    const found = rows.find(([label]) => label === row)?.[columns.indexOf(column)];
    if (typeof found === "number" || found === null) return found;
    throw new Failure(`The README needs "${column}" of "${row}" from bench/results/${name}.json.`);
  }
  /** @type {(title: string, microseconds: (engine: string) => number | null) => string[]} */
  function compare(title, microseconds) {
    const own = Number(microseconds("defun"));
    const [[library, best]] = Object.entries(LIBRARIES)
      .map(([engine, name]) => /** @type {const} */ ([name, microseconds(engine) ?? Infinity]))
      .sort((a, b) => a[1] - b[1]);
    return [title, duration(own), `${library}, ${duration(best)}`, `${(best / own).toFixed(1)}x`];
  }
  const mobilenet = compare("MobileNetV2 from Keras, on one image", (engine) =>
    engine === "defun" || engine === "tfjs"
      ? 1000 * Number(cell("mobilenet", "time", engine, "Each image (ms)"))
      : null,
  );
  const workloads = Object.entries(HEADLINES).map(([row, title]) =>
    compare(title, (engine) => cell("node", "time", row, engine)),
  );
  const settings = new Set(["mobilenet", "node"].map((name) => all.get(name)?.setting));
  const table = formatTable({
    title: `Measured on ${[...settings].join(", and on ")}`,
    columns: ["Workload", "defun", "Fastest other library measured", "Speed-up"],
    rows: [mobilenet, ...workloads],
  });
  const size = cell("size", "size", "Total", "KB, gzipped");
  return `${table}\nThe \`defun\` entry, WebAssembly included, is ${size} KB gzipped.\n`;
}

/** @type {(file: string, blocks: Map<string, string>) => string} */
function fill(file, blocks) {
  const unused = new Set(blocks.keys());
  const text = readText(file).replace(BLOCK, (_, open, name, close) => {
    if (!unused.delete(name)) throw new Failure(`${file}: there are no results "${name}" to show.`);
    return `${open}\n${blocks.get(name)}\n${close}`;
  });
  for (const name of unused) {
    throw new Failure(`${file} needs the lines "<!-- results: ${name} -->" and "<!-- end -->".`);
  }
  return text;
}

/** The text of each page, by its path. */
export function benchmarkPages() {
  const all = readResults();
  return {
    [PAGE]: fill(PAGE, new Map([...all].map(([name, each]) => [name, formatResults(each)]))),
    "README.md": fill("README.md", new Map([["headline", headline(all)]])),
  };
}

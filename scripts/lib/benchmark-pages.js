// Puts the results that bench/ keeps into the manual. A page asks for some with the lines
// `<!-- results: NAME -->` and `<!-- end -->`, and all between them is replaced.
import { readResults } from "../../bench/results.js";
import { figure, formatResults, formatTable } from "../../bench/tables.js";
import { readText } from "./files.js";
import { Failure } from "./run.js";

/** @typedef {import("../../bench/tables.js").Results} Results */

const PAGE = "docs/benchmarks.md";
const BLOCK = /(^<!-- results: (\S+) -->\n).*?(^<!-- end -->$)/gms;

const LIBRARIES = { tfjs: "TensorFlow.js", jax: "jax-js", ort: "onnxruntime-web" };
/** @typedef {keyof typeof LIBRARIES} Peer */

/** The README's rows from each benchmark. */
const HEADLINES = {
  pretrained: {
    "movenet-lightning": "MoveNet Lightning, on one image",
    "blazepose-full": "BlazePose, on one image",
    facemesh: "FaceMesh, on one face",
  },
  decoder: {
    "float32, Node": "A token of a decoder of GPT-2's size",
    "int8, Node": "The same, with int8 weights",
  },
  workloads: { train: "A train step of a 784-256-10 net, on 64 images" },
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
  /** @type {(title: string, peers: Peer[], microseconds: (engine: Peer | "defun") => number | null) => string[]} */
  function compare(title, peers, microseconds) {
    const own = Number(microseconds("defun"));
    const [[library, best]] = peers
      .map((peer) => /** @type {const} */ ([LIBRARIES[peer], microseconds(peer) ?? Infinity]))
      .sort((a, b) => a[1] - b[1]);
    return [title, duration(own), `${library}, ${duration(best)}`, `${(best / own).toFixed(1)}x`];
  }
  const rows = [
    compare(
      "MobileNetV2 from Keras, on one image",
      ["tfjs"],
      (engine) => 1000 * Number(cell("mobilenet", "time", engine, "Each image (ms)")),
    ),
    ...Object.entries(HEADLINES.pretrained).map(([row, title]) =>
      compare(
        title,
        ["tfjs"],
        (engine) => 1000 * Number(cell("pretrained-node", "time", row, engine)),
      ),
    ),
    ...Object.entries(HEADLINES.decoder).map(([row, title]) =>
      compare(
        title,
        ["ort"],
        (engine) =>
          1e6 / Number(cell("decoder", "decoding", row, engine === "ort" ? LIBRARIES.ort : engine)),
      ),
    ),
    ...Object.entries(HEADLINES.workloads).map(([row, title]) =>
      compare(title, ["tfjs", "jax", "ort"], (engine) => cell("node", "time", row, engine)),
    ),
  ];
  const settings = new Set(
    ["mobilenet", "pretrained-node", "node"].map((name) => all.get(name)?.setting),
  );
  const table = formatTable({
    title: `Measured on ${[...settings].join(", and on ")}`,
    columns: ["Model", "defun", "Fastest other library measured", "Speed-up"],
    rows,
  });
  const models = all.get("pretrained-node")?.tables.time.rows.length;
  const [mean, least] = ["Geometric mean", "Least"].map((column) =>
    Number(cell("pretrained-node", "summary", "A warm call", column)).toFixed(1),
  );
  const size = cell("size", "size", "Total", "KB, gzipped");
  return (
    `${table}\nOver ${models} pretrained vision models, the speed-up over TensorFlow.js has a geometric mean of ${mean}x, ` +
    `and is at least ${least}x.\nThe \`defun\` entry, WebAssembly included, is ${size} KB gzipped.\n`
  );
}

/** @type {(name: string, results: Results) => string} */
function section(name, results) {
  const isUntimed = name === "gpu" && !results.tables.wall;
  const caveat =
    "**It has not been timed on hardware**, so there are no times for whole calls.\n\n";
  return (isUntimed ? caveat : "") + formatResults(results);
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
    [PAGE]: fill(PAGE, new Map([...all].map(([name, each]) => [name, section(name, each)]))),
    "README.md": fill("README.md", new Map([["headline", headline(all)]])),
  };
}

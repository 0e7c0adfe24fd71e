// The table of ops, from their descriptors in the core, and the list of those that the loader adds.
import { pathToFileURL } from "node:url";
import * as esbuild from "esbuild";

/**
 * @typedef {{name: string, dtypes: number, count?: string, mixed?: true}} Arg
 * @typedef {{label: string, kind: string, inputs: Arg[], outputs: Arg[], attrs: {name: string}[],
 *   effects: number, differentiable: boolean}} Info
 */

const INTRODUCTION = `# Ops

The nodes of a graph are these ops of TensorFlow, with its names, arguments and meaning. The functions
that make them are in [the API reference](api.md). A SavedModel may use these, and
[some more](#more-ops-that-a-savedmodel-may-use). \`npm run docs\` writes this page from the code.

The kind is the class that transformations treat an op as; \`src/core/graph/kind.h\` defines each. The
dtypes are those of the op's main argument: f32 and f64 are floats, i32 and i64 integers, and u8 bytes.
An input with \`…\` is a list. An op whose name starts with \`_\` is defun's own, for halves, the random state, datasets and
replicas. The last two cannot be saved. A host op has a gradient if it is [given one](host-ops.md).

| Op | Kind | Called in errors | Inputs | Attributes | Dtypes | State | Gradient |
|---|---|---|---|---|---|---|---|
`;

const LOADER_INTRODUCTION = `
## More ops that a SavedModel may use

[The loader](saving.md) rewrites each of these into the ops above, so a gradient passes through it if
one passes through those.

`;

const HOSTED_INTRODUCTION = `
## Hosted ops

These stay TensorFlow's nodes, and \`defun/saved-model\` supplies their kernels in JavaScript. So they run on
the main thread, as [host ops](host-ops.md) do, and TensorFlow can run a model that is saved again with them.

`;

const REWRITES = "src/js/saved-model/graphs/lowering.ts";

/** The names of the ops that the loader rewrites or hosts. No entry exports them, so it bundles the source. */
async function loaderOps() {
  const outfile = "build/rewrites.js";
  await esbuild.build({
    entryPoints: [REWRITES],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    packages: "external",
  });
  /** @type {Record<"rewrites" | "hostedOps", Map<string, unknown>>} */
  const { rewrites, hostedOps } = await import(pathToFileURL(outfile).href);
  return { rewritten: [...rewrites.keys()].sort(), hosted: [...hostedOps.keys()].sort() };
}

/**
 * A list with an item for each initial letter.
 * @param {string[]} names
 */
function byInitial(names) {
  const initials = new Set(names.map((name) => name[0]));
  return [...initials]
    .map((initial) => names.filter((name) => name[0] === initial).map((name) => `\`${name}\``))
    .map((group) => `- ${group.join(", ")}\n`)
    .join("");
}

/** @param {Arg} arg */
const argText = ({ name, count, mixed }) => (count || mixed ? `${name}…` : name);

export async function opsPage() {
  /** @type {{ops: Record<string, {name: string, info: Info}>, dtypeNames: string[]}} */
  const { ops, dtypeNames } = await import(pathToFileURL("dist/core.js").href);
  /** @param {Arg} arg */
  const dtypesOf = ({ dtypes }) =>
    dtypeNames
      .filter((_, code) => (dtypes >> code) & 1)
      .map((name) => name.replace(/^(.)\D*(?=\d)/, "$1"));

  const rows = Object.values(ops).map(({ name, info }) => {
    const { label, kind, inputs, outputs, attrs, effects, differentiable } = info;
    // Axes and sizes are not what an op is for.
    const all = [...inputs, ...outputs].map(dtypesOf);
    const data = all.filter((list) => !/^(i32|i64|i32,i64)$/.test(String(list)));
    const choices = data.length > 0 ? data : all;
    const cells = [
      `\`${name}\``,
      kind === "other" ? "" : kind,
      label === name ? "" : label,
      inputs.map(argText).join(", "),
      attrs.map((attr) => attr.name).join(", "),
      choices.reduce((most, list) => (list.length > most.length ? list : most), []).join(" "),
      ["", "reads", "writes"][effects],
      differentiable ? "yes" : "",
    ];
    return `| ${cells.join(" | ")} |\n`;
  });
  const { rewritten, hosted } = await loaderOps();
  const added = byInitial(rewritten.filter((name) => !(name in ops)));
  return [
    INTRODUCTION,
    ...rows,
    LOADER_INTRODUCTION,
    added,
    HOSTED_INTRODUCTION,
    byInitial(hosted),
  ].join("");
}

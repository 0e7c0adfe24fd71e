// The table of ops, from their descriptors in the core.
import { pathToFileURL } from "node:url";

/**
 * @typedef {{name: string, dtypes: number, count?: string, mixed?: true}} Arg
 * @typedef {{label: string, inputs: Arg[], outputs: Arg[], attrs: {name: string}[], effects: number,
 *   differentiable: boolean}} Info
 */

const INTRODUCTION = `# Ops

The nodes of a graph are these ops of TensorFlow, with its names, arguments and meaning. The functions
that make them are in [the API reference](api.md). \`npm run docs\` writes this page from the ops'
descriptors.

The dtypes are those of the op's main argument: f32 and f64 are floats, i32 and i64 integers, and u8
bytes. An input with \`…\` is a list. An op whose name starts with \`_\` is defun's own, for datasets and
replicas, and cannot be saved.

| Op | Called in errors | Inputs | Attributes | Dtypes | State | Gradient |
|---|---|---|---|---|---|---|
`;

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
    const { label, inputs, outputs, attrs, effects, differentiable } = info;
    // Axes and sizes are not what an op is for.
    const all = [...inputs, ...outputs].map(dtypesOf);
    const data = all.filter((list) => !/^(i32|i64|i32,i64)$/.test(String(list)));
    const choices = data.length > 0 ? data : all;
    const cells = [
      `\`${name}\``,
      label === name ? "" : label,
      inputs.map(argText).join(", "),
      attrs.map((attr) => attr.name).join(", "),
      choices.reduce((most, list) => (list.length > most.length ? list : most), []).join(" "),
      ["", "reads", "writes"][effects],
      differentiable ? "yes" : "",
    ];
    return `| ${cells.join(" | ")} |\n`;
  });
  return INTRODUCTION + rows.join("");
}

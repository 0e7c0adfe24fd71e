// What a run of a graph does to the program, other than assign its variables.
import * as df from "defun";
import { typeOf } from "./preview.ts";

/** `needsHandle`: on state that the graph made itself, the op leaves no mark. */
const EFFECTS = [
  { ops: /^PyFunc/, text: "calls its host callbacks" },
  { ops: /^PrintV2$/, text: "prints" },
  {
    ops: /^_(IteratorGetNext|DeleteIterator)$/,
    text: "takes an iterator's next elements",
    needsHandle: true,
  },
  { ops: /^LookupTable(Import|Insert|Remove)/, text: "writes a table" },
];

/** The ops of a graph, and of all that it reaches. */
function opsIn(root: df.Graph): string[] {
  const graphs = new Set([root]);
  const ops = new Set<string>();
  for (const graph of graphs) {
    for (const { op, attrs } of graph.nodes) {
      ops.add(op);
      for (const value of Object.values(attrs).flat()) {
        if (value instanceof df.Graph) graphs.add(value);
      }
    }
  }
  return [...ops];
}

/** Each as the rest of a sentence, such as "prints". */
export function effectsOf(graph: df.Graph): string[] {
  const found = opsIn(graph);
  const hasHandle = [...graph.parameters, ...graph.captures].some((input) =>
    /^resource(?!<)/.test(typeOf(input)),
  );
  return EFFECTS.filter(
    ({ ops, needsHandle }) => found.some((op) => ops.test(op)) && (hasHandle || !needsHandle),
  ).map(({ text }) => text);
}

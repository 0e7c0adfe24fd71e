// Frozen graphs: a GraphDef whose variables have been made constants.
import { damaged, decode, headOf, parsing, text, textDecoder } from "../../saved-model/internal.js";
import type { Reader } from "../reader.js";
import { withEarlyWeights } from "../tfjs/model.js";
import { openGraph } from "./graph-model.js";

/** How a graph in the text format starts, if it is not all comments for a while. */
export const TEXT_GRAPH = /^(?:\s|#[^\n]*\n)*(?:(?:node|versions|library)\s*:?\s*[{<[]|#[^\n]*$)/;

export const readFrozenGraph: Reader = async (reading) => {
  const { files } = reading;
  const file = files.describe(files.main);
  const isText = TEXT_GRAPH.test(text(await headOf(await files.require(files.main))));
  const read = isText
    ? await textDecoder("GraphDef", file)
    : (bytes: Uint8Array) => parsing(file, () => decode("GraphDef", bytes));
  const graph = await files.parse(files.main, (bytes) => {
    const graph = read(bytes);
    if (parsing(file, () => graph.nodes).length > 0) return graph;
    throw damaged(file, "it holds no graph");
  });
  return openGraph(reading, { graph: await withEarlyWeights(files, graph), own: {} });
};

// A model of TensorFlow 1 may hold several graphs, such as one to train and one to serve. Each has a
// set of tags.
import { DefunError } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import type { Message } from "../format/protobuf.js";

type MetaGraph = Message<"MetaGraph">;

/** One tag, or all those that a graph has. */
export type Tags = string | readonly string[];

export function checkTags(tags: unknown): void {
  if (tags === undefined || [tags].flat().every((tag) => typeof tag === "string")) return;
  throw invalid(`load: tags must be a string or an array of strings, got ${describe(tags)}`);
}

const tagsOf = ({ info }: MetaGraph) => info?.tags ?? [];
const spelled = (tags: Tags) => JSON.stringify([...new Set([tags].flat())].sort());

/** In order of preference. TensorFlow Hub gives no tags to the graph that is not for training. */
const SERVES: ((tags: readonly string[]) => boolean)[] = [
  (tags) => tags.join() === "serve",
  (tags) => tags.includes("serve") && !tags.includes("tpu"),
  (tags) => tags.length === 0,
];

function usual(graphs: readonly MetaGraph[]): MetaGraph | undefined {
  if (graphs.length === 1) return graphs[0];
  const matches = SERVES.map((serves) => graphs.filter((graph) => serves(tagsOf(graph))));
  const best = matches.find(({ length }) => length > 0);
  return best?.length === 1 ? best[0] : undefined;
}

/** The graph that has just `tags`. By default, the only one, or else the one to serve. */
export function chooseGraph(file: string, graphs: readonly MetaGraph[], tags?: Tags): MetaGraph {
  const chosen =
    tags === undefined
      ? usual(graphs)
      : graphs.find((graph) => spelled(tagsOf(graph)) === spelled(tags));
  if (chosen) return chosen;
  const cure = `Give load one of these as its option tags: ${graphs.map(tagsOf).map(spelled).join(", ")}.`;
  if (tags === undefined) throw invalid(`${file} has no single graph to serve. ${cure}`);
  throw new DefunError("NotFound", `${file} has no graph with the tags ${spelled(tags)}. ${cure}`);
}

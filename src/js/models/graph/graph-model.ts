// A model that is one GraphDef with its weights in it, whichever format it came in.
import { invalid } from "../../internal.js";
import {
  blank,
  complete,
  DEFAULT_SIGNATURE,
  FILLS_TABLE,
  isControl,
  LoadedObject,
  type Message,
  Model,
  nameOf,
  type NodeDef,
  parsing,
  Session,
  variantOf,
} from "../../saved-model/internal.js";
import type { Reading } from "../reader.js";
import { GraphEnds, type OwnEnds } from "./ends.js";

export interface GraphModel {
  graph: Message<"GraphDef">;
  /** The ends of its signature, as far as it has one. */
  own: OwnEnds;
  /** The nodes that run once, when it is loaded. By default, those that fill the tables it uses. */
  initializers?: readonly string[];
}

const VARIABLE = /^(Variable|VariableV2|VarHandleOp)$/;

export const withNodes = (
  graph: Message<"GraphDef">,
  nodes: readonly NodeDef[],
): Message<"GraphDef"> => Object.create(graph, { nodes: { value: nodes } });

/**
 * Freezing turns a variable that is only waited for into a placeholder that nothing reads, such as
 * `unused_control_flow_input`. Nobody should have to feed one.
 */
function withoutIdlePlaceholders({ graph, own }: GraphModel): Message<"GraphDef"> {
  const edges = graph.nodes.flatMap(({ inputs }) => inputs);
  const read = new Set(
    [...edges.filter((edge) => !isControl(edge)), ...(own.outputs?.values() ?? [])].map(nameOf),
  );
  const awaited = new Set(edges.filter(isControl).map(nameOf));
  const fed = new Set(Array.from(own.inputs?.values() ?? [], nameOf));
  const isIdle = ({ name, op }: NodeDef) =>
    op === "Placeholder" && awaited.has(name) && !read.has(name) && !fed.has(name);
  return withNodes(
    graph,
    graph.nodes.map((node) => (isIdle(node) ? variantOf(node, { op: "NoOp" }) : node)),
  );
}

/** The nodes that fill a table, other than those that run in each call. */
function tableInitializers(graph: Message<"GraphDef">, needed: readonly NodeDef[]): string[] {
  const inCalls = new Set(needed);
  const fills = (node: NodeDef) => FILLS_TABLE.test(node.op) && !inCalls.has(node);
  return graph.nodes.filter(fills).map(({ name }) => name);
}

const INITIALIZER = "defun/initialize";

/** The graph as that of a SavedModel of TensorFlow 1, with one collection of nodes. */
function asMetaGraph(
  graph: Message<"GraphDef">,
  key: string,
  values: string[],
): Message<"MetaGraph"> {
  const collection = Object.assign(blank("Collection"), { nodes: { values } });
  return Object.assign(blank("MetaGraph"), { graph, collections: new Map([[key, collection]]) });
}

function withMainOp(graph: Message<"GraphDef">, initializers: readonly string[]) {
  const inputs = initializers.map((name) => `^${name}`);
  const main = variantOf(blank("NodeDef"), { name: INITIALIZER, op: "NoOp", inputs });
  return asMetaGraph(withNodes(graph, [...graph.nodes, main]), "saved_model_main_op", [
    INITIALIZER,
  ]);
}

export async function openGraph(
  { files, options, ends: given, keep }: Reading,
  source: GraphModel,
): Promise<object> {
  const file = files.describe(files.main);
  if (options.tags !== undefined) {
    throw invalid(`load: tags choose among the graphs of a SavedModel, and ${file} is none`);
  }
  const graph = withoutIdlePlaceholders(source);
  const ends = new GraphEnds(file, graph);
  const chosen = parsing(file, () => ends.choose(given, source.own));
  const needed = ends.needed(chosen.inputs.values(), chosen.outputs.values());
  const variable = needed.find(({ op }) => VARIABLE.test(op));
  if (variable) {
    throw invalid(
      `${file} is not frozen: it has the variable ${variable.name}, and no value for it. Freeze ` +
        "it with its checkpoint, or export it as a SavedModel.",
    );
  }

  const meta = source.initializers
    ? withMainOp(graph, source.initializers)
    : asMetaGraph(graph, "table_initializer", tableInitializers(graph, needed));
  const model = keep(new Model(files, meta, {}));
  await model.importCodecs();
  const session = new Session(model);
  await session.initialize(() => Promise.reject(invalid(`${file} has no checkpoint`)));
  const trace = model.own(parsing(file, () => ends.signature(session, chosen)));
  const root = Object.assign(new LoadedObject(), {
    signatures: { [DEFAULT_SIGNATURE]: trace.concrete },
  });
  return complete(model, { root, variables: [] });
}

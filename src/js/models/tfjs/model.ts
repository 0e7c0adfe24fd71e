// TensorFlow.js's models: a JSON file with a GraphDef or Keras's layers and a manifest, and shards of weights.
import { invalid, isPlainObject } from "../../internal.js";
import {
  Malformed,
  type Message,
  type ModelFiles,
  nameOf,
  parsing,
} from "../../saved-model/internal.js";
import { GraphEnds } from "../graph/ends.js";
import { type GraphModel, openGraph } from "../graph/graph-model.js";
import { readLayersModel } from "../keras/formats.js";
import type { Ends } from "../options.js";
import { readJson } from "../read-json.js";
import type { Reader } from "../reader.js";
import { lacksAllWeights, withWeights } from "./constants.js";
import { joinInitializer } from "./initializer.js";
import { graphOfJson } from "./json.js";
import { readWeights, type Weight } from "./weights.js";

type Json = Record<string, unknown>;

/** An input or an output of a signature. Its dtype and shape are left out: they are often stale. */
interface Port {
  key: string;
  edge: string;
  resourceId: unknown;
}

const objectIn = (value: unknown): Json => (isPlainObject(value) ? value : {});

function portsOf(signature: unknown, side: "inputs" | "outputs"): Port[] {
  return Object.entries(objectIn(objectIn(signature)[side])).map(([key, info]) => {
    const { name = key, resourceId } = objectIn(info);
    if (typeof name === "string") return { key, edge: name, resourceId: resourceId ?? undefined };
    throw new Malformed(`its signature has no node for ${JSON.stringify(key)}`);
  });
}

const edgesOf = (ports: readonly Port[]) =>
  ports.length > 0 ? new Map(ports.map(({ key, edge }) => [key, edge])) : undefined;

/** The initializer's edge for each placeholder that stands for a table. */
function resourcesOf(inputs: readonly Port[], made: readonly Port[]): Map<string, string> {
  const edges = new Map(made.map(({ resourceId, edge }) => [resourceId, edge]));
  const resources = inputs.filter(({ resourceId }) => resourceId !== undefined);
  return new Map(
    resources.map(({ key, edge, resourceId }) => {
      if (edges.has(resourceId)) return [nameOf(edge), edges.get(resourceId)!];
      throw new Malformed(`its initializer does not make the resource ${JSON.stringify(key)}`);
    }),
  );
}

function graphModelOf(file: string, json: Json, weights: ReadonlyMap<string, Weight>): GraphModel {
  const graph = withWeights(graphOfJson(json.modelTopology), weights);
  const signature = objectIn(json.userDefinedMetadata).signature ?? json.signature;
  const inputs = portsOf(signature, "inputs");
  // A signature may still list what the converter has since frozen or folded away.
  const ops = new Map(graph.nodes.map(({ name, op }) => [name, op]));
  const isFed = ({ edge, resourceId }: Port) =>
    resourceId === undefined &&
    (ops.get(nameOf(edge)) ?? "Const") !== "Const" &&
    !edge.startsWith("unused_control_flow_input");
  const outputs = portsOf(signature, "outputs").filter(({ edge }) => ops.has(nameOf(edge)));
  const own: Ends = { inputs: edgesOf(inputs.filter(isFed)), outputs: edgesOf(outputs) };
  if (!objectIn(json.modelInitializer).node) return { graph, own };

  const initializer = withWeights(graphOfJson(json.modelInitializer), weights);
  const resources = resourcesOf(inputs, portsOf(json.initializerSignature, "outputs"));
  const last = !own.outputs && new GraphEnds(file, graph).lastNodes();
  return { ...joinInitializer(graph, initializer, resources), own: { ...own, ...last } };
}

export const readTensorFlowJs: Reader = async (reading) => {
  const { files } = reading;
  const file = files.describe(files.main);
  const json = objectIn(await readJson(files, files.main));
  const topology = objectIn(json.modelTopology);
  if (json.format === "layers-model" || topology.model_config || topology.class_name) {
    return readLayersModel(reading, topology, json.weightsManifest ?? []);
  }
  if (!topology.node) {
    throw invalid(
      `${file} is JSON, but no TensorFlow.js model: it has no graph in a modelTopology`,
    );
  }
  const weights = await readWeights(files, file, json.weightsManifest ?? []);
  return openGraph(
    reading,
    parsing(file, () => graphModelOf(file, json, weights)),
  );
};

const EARLY_MANIFEST = "weights_manifest.json";

/**
 * Before version 1.0 the converter wrote a binary graph with its constants emptied, and a manifest
 * beside it. Such a graph looks like a frozen one whose weights are zeros.
 */
export async function withEarlyWeights(
  files: ModelFiles,
  graph: Message<"GraphDef">,
): Promise<Message<"GraphDef">> {
  if (!lacksAllWeights(graph)) return graph;
  if (files.main !== "tensorflowjs_model.pb" && !(await files.find(EARLY_MANIFEST))) return graph;
  const weights = await readWeights(
    files,
    files.describe(EARLY_MANIFEST),
    await readJson(files, EARLY_MANIFEST),
  );
  return parsing(files.describe(files.main), () => withWeights(graph, weights));
}

// Layers for graphs of nodes and edges. A batch of graphs is one graph that is not connected.
import * as df from "../../index.js";
import type { Index, Tensor, TensorLike } from "../../index.js";
import { describe, invalid, toIndices } from "../../internal.js";
import { KernelLayer } from "./dense.js";
import { Layer } from "../module.js";
import { count, fix } from "../settings.js";
import {
  featureCount,
  floatInput,
  type KernelOptions,
  kernelSettings,
  project,
} from "./weights.js";

export interface GraphInput {
  /** [nodes, features] */
  readonly nodes: TensorLike;
  /** For each edge, the node that it leaves. An undirected edge is listed in both directions. */
  readonly senders: TensorLike;
  /** For each edge, the node that it reaches. */
  readonly receivers: TensorLike;
}

function checkFields(label: string, graph: object, names: readonly string[]): void {
  if (names.every((name) => Reflect.get(Object(graph), name) !== undefined)) return;
  throw invalid(`${label}: expected {${names.join(", ")}}, got ${describe(graph)}`);
}

function nodesOf(graph: GraphInput): Tensor {
  checkFields("GraphConv", graph, ["nodes", "senders", "receivers"]);
  return floatInput("GraphConv", graph.nodes, 2);
}

/** Kipf and Welling's graph convolution: `activation(D^-1/2 (A + I) D^-1/2 nodes kernel + bias)`. */
export class GraphConv extends KernelLayer<GraphInput> {
  declare readonly units: number;

  constructor(units: number, options: KernelOptions = {}) {
    super(kernelSettings("GraphConv", options));
    fix<GraphConv>(this, { units: count("GraphConv", "units", units) });
  }

  protected override build(graph: GraphInput): void {
    const nodes = nodesOf(graph);
    this.addWeights(nodes, [featureCount("GraphConv", nodes), this.units]);
  }

  protected override forward(graph: GraphInput): Tensor {
    const nodes = nodesOf(graph);
    const [senders, receivers] = [graph.senders, graph.receivers].map((ends) =>
      toIndices(ends, "GraphConv"),
    );
    const total = nodes.dim(0);
    const degrees = df.segmentSum(df.onesLike(receivers, nodes.dtype), receivers, total).add(1);
    const scale = degrees.rsqrt().expandDims(1);
    const spread = (x: Tensor) => {
      const scaled = x.mul(scale);
      return df.segmentSum(scaled.gather(senders), receivers, total).add(scaled).mul(scale);
    };
    const mix = (x: Tensor) => project("GraphConv", x, this.kernel);
    // The narrower form is the cheaper one to send along the edges.
    return this.finish(this.units < this.kernel.shape[0] ? spread(mix(nodes)) : mix(spread(nodes)));
  }
}

export interface GraphBatch {
  /** [nodes, features] */
  readonly nodes: TensorLike;
  /** For each node, the graph that it is in. */
  readonly graphIds: TensorLike;
  readonly graphCount: Index;
}

/** The mean of the nodes of each graph: [graphCount, features]. */
export class MeanOfNodes extends Layer<GraphBatch> {
  protected override forward(batch: GraphBatch): Tensor {
    checkFields("MeanOfNodes", batch, ["nodes", "graphIds", "graphCount"]);
    return df.segmentMean(batch.nodes, batch.graphIds, batch.graphCount);
  }
}

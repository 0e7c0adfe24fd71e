// Keeps TensorFlow's names in a loaded graph, so that `prune` finds each tensor under the name that
// it has there. A node of the file may become several nodes or none; its name goes to the one that
// gives its output. Further outputs that are not that node's own are called "name:1" and so on.
import { SymbolicTensor, Tensor } from "../../index.js";
import { addNode, isHandle, ops, scope } from "../../internal.js";
import { type NodeDef, parseEdge } from "./definition.js";
import type { Outputs } from "./imported-node.js";

/** `outputs` with `change` applied to each tensor, in TensorFlow's order. */
function mapped<T>(outputs: T, change: (x: Tensor) => Tensor): T {
  if (outputs instanceof Tensor) return change(outputs) as T;
  if (Array.isArray(outputs)) return outputs.map((item) => mapped(item, change)) as T;
  const entries = Object.entries(outputs as object);
  return Object.fromEntries(entries.map(([key, item]) => [key, mapped(item, change)])) as T;
}

export class NodeNames {
  readonly #graph = scope?.graph;
  readonly #reserved: Set<string>;

  /**
   * Sets names aside, so that no other node of the graph being built is given one first: those of
   * the nodes that are `lowered`, and of the Merges among `all`, which become outputs of branches.
   */
  constructor(lowered: readonly NodeDef[], all: readonly NodeDef[]) {
    const merges = all.filter(({ op }) => op === "Merge");
    const names = [...lowered, ...merges].map(({ name }) => name);
    this.#reserved = new Set(names.filter((name) => this.#graph?.reserveName(name)));
  }

  /** For a value that both sides of a branch give. */
  keepMerged(edge: string, value: Tensor): Tensor {
    const { node, index } = parseEdge(edge);
    return index === 0 ? ([this.keep({ name: node }, () => value)].flat()[0] as Tensor) : value;
  }

  /** Calls `lower`, and gives its outputs under the name of `def`. */
  keep({ name }: Pick<NodeDef, "name">, lower: () => Outputs): Outputs {
    const graph = scope?.graph;
    if (!graph || graph !== this.#graph || !this.#reserved.delete(name)) return lower();
    const start = graph.nodeCount;
    const outputs = lower();
    const all: Tensor[] = outputs instanceof Tensor ? [outputs] : Object.values(outputs).flat();
    const isNew = ({ node }: Tensor) =>
      node?.graph === graph && node.id >= start && node.op !== "Placeholder";

    if (all.length > 0 && isNew(all[0]) && all.every((x, i) => x === all[0].node!.output(i))) {
      all[0].node!.rename(name);
      return outputs;
    }
    let count = 0;
    return mapped(outputs, (x) => {
      const index = count++;
      if (!(x instanceof SymbolicTensor) || isHandle(x.code)) return x;
      const isOwn = isNew(x) && x.node.outputs.length === 1 && all.indexOf(x) === index;
      const node = isOwn ? x.node : addNode(ops.Identity, [x], {}, { source: `node ${name}` });
      node.rename(index === 0 ? name : `${name}:${index}`);
      return node.output(0);
    });
  }
}

// Making nodes wait for others from which they take nothing.
import { checkFunction, describe, invalid, precondition } from "../base/errors.js";
import { Node, SymbolicTensor } from "../graph/node.js";
import { waitingFor } from "../graph/placement.js";
import { scope } from "../graph/scope.js";
import { flatten } from "../values/nest.js";
import { Tensor } from "../values/tensor.js";

/** The nodes in a structure of tensors and nodes. An eager tensor has none: it exists already. */
export function nodesIn(value: unknown, label: string): Node[] {
  return flatten(value, "leaves", label, "the dependencies").leaves.flatMap((leaf) => {
    if (leaf instanceof Node) return leaf;
    if (leaf instanceof Tensor) return leaf instanceof SymbolicTensor ? leaf.node : [];
    throw invalid(`${label}: expected tensors or nodes, got ${describe(leaf)}`);
  });
}

/**
 * Calls `callback`, and makes each node that it adds wait for `dependencies`: tensors and nodes of
 * the same graph. Eagerly, those have been computed already.
 */
export function controlDependencies<T>(dependencies: unknown, callback: () => T): T {
  checkFunction("controlDependencies", "the callback", callback);
  const nodes = nodesIn(dependencies, "controlDependencies");
  const stranger = nodes.find((node) => node.graph !== scope?.graph);
  if (stranger) {
    throw precondition(
      `controlDependencies: ${stranger.name} is a node of ${stranger.graph.name}, which is not ` +
        "the graph that is being built",
    );
  }
  return scope ? waitingFor(nodes, callback) : callback();
}

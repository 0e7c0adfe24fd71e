// Attaching side effects to tensors of a graph that is already built.
import { isHandle } from "../base/dtype.js";
import { checkFunction, describe, invalid } from "../base/errors.js";
import { Variable } from "../dispatch/variable.js";
import { addNode } from "../graph/build.js";
import { SymbolicTensor } from "../graph/node.js";
import { onDevice, withControl } from "../graph/placement.js";
import { flatten, unflatten } from "../values/nest.js";
import { Tensor } from "../values/tensor.js";
import { marshalling } from "../wasm/marshal.js";
import { ops } from "../wasm/op.js";
import { check, core } from "../wasm/runtime.js";
import { nodeStruct } from "../wasm/structs.js";
import { nodesIn } from "./control-dependencies.js";

type Effect = (tensor: Tensor) => unknown;

const isRelay = ({ node }: SymbolicTensor) => nodeStruct.isRelay(node.pointer);

// A tensor that is subscribed to again keeps its one identity, which then waits for more.
const relays = new WeakMap<SymbolicTensor, SymbolicTensor>();

/** What to fetch for `tensor`, so that its effects run. */
export const relayOf = (tensor: SymbolicTensor): SymbolicTensor => relays.get(tensor) ?? tensor;

function subscribeOne(given: SymbolicTensor, effects: readonly Effect[]): SymbolicTensor {
  const tensor = isRelay(given) ? given.node.inputs[0] : given;
  const { graph, device } = tensor.node;
  const known = relays.get(tensor);
  const older = known ? 0 : graph.nodeCount;
  const reroute = () => {
    const nodes = nodesIn(
      effects.map((effect) => effect(tensor)),
      "subscribe",
    );
    if (nodes.length === 0 || nodes.some((node) => node.graph !== graph)) {
      throw invalid(
        "subscribe: the effect must return the tensors or nodes that it adds, to be run",
      );
    }
    const name = `${tensor.node.name}/subscription`;
    const relay = known ?? addNode(ops.Identity, [tensor], undefined, { name }).output(0);
    marshalling(() => {
      for (const node of nodes) check(core.marshalNode(node.pointer));
      check(core.subscribe(relay.node.pointer, older));
    });
    relays.set(tensor, relay);
    return relay;
  };
  return graph.build(() => withControl([], () => onDevice(device, reroute)));
}

/**
 * Makes `effect(t)` run whenever a tensor `t` of a graph is used. Each consumer of `t`, by a control
 * edge too, now goes through an identity that waits for the tensors or nodes that the effect returns.
 * Gives those identities in the structure of `tensors`; a handle is given back as it is.
 */
export function subscribe<T>(tensors: T, effect: Effect | readonly Effect[]): T {
  const effects = [effect].flat();
  for (const item of effects) checkFunction("subscribe", "the effect", item);
  const { structure, leaves } = flatten(tensors, "leaves", "subscribe", "tensors");
  const isPassed = (leaf: unknown) =>
    leaf instanceof Variable || (leaf instanceof Tensor && isHandle(leaf.code));
  for (const leaf of leaves) {
    if (isPassed(leaf) || (leaf instanceof SymbolicTensor && !leaf.node.graph.isFunction)) continue;
    throw invalid(`subscribe: expected a tensor made in graph.build, got ${describe(leaf)}`);
  }
  const subscribed = new Map(leaves.map((leaf) => [leaf, leaf]));
  for (const leaf of subscribed.keys()) {
    if (!isPassed(leaf)) subscribed.set(leaf, subscribeOne(leaf as SymbolicTensor, effects));
  }
  return unflatten(
    structure,
    leaves.map((leaf) => subscribed.get(leaf)),
  ) as T;
}

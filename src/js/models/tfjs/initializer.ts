// A TensorFlow.js model fills its tables with a second graph. This joins the two into one, in which a
// table is one node. Converted from TensorFlow 1, both graphs have the table under one name. From
// TensorFlow 2, the main graph has a placeholder for it, which a `resourceId` in the signatures ties to
// an output of the initializer.
import {
  LIMITS,
  Malformed,
  type Message,
  nameOf,
  type NodeDef,
  variantOf,
} from "../../saved-model/internal.js";
import { withNodes } from "../graph/graph-model.js";

const SCOPE = "model_initializer/";
const TABLE = /HashTable/;

export interface Joined {
  graph: Message<"GraphDef">;
  /** The nodes to run once. */
  initializers: string[];
}

/** `resources` has an edge of the initializer for each placeholder of `main` that stands for one. */
export function joinInitializer(
  main: Message<"GraphDef">,
  initializer: Message<"GraphDef">,
  resources: ReadonlyMap<string, string>,
): Joined {
  const byName = new Map(initializer.nodes.map((node) => [node.name, node]));
  const shared = new Set(main.nodes.filter(({ op }) => TABLE.test(op)).map(({ name }) => name));
  const moved = (edge: string) =>
    shared.has(nameOf(edge)) ? edge : edge.replace(/^\^?/, `$&${SCOPE}`);

  // An output waits for the filling, which must not happen again at each call.
  function tableAt(edge: string): string {
    let node = byName.get(nameOf(edge));
    for (let hops = 0; node?.op === "Identity" && hops < LIMITS.nesting; hops++) {
      node = byName.get(nameOf(node.inputs[0] ?? ""));
    }
    if (node) return moved(node.name);
    throw new Malformed(`its initializer lacks the node ${JSON.stringify(edge)}`);
  }
  const bound = (node: NodeDef) => {
    const edge = resources.get(node.name);
    return edge === undefined ? node : variantOf(node, { op: "Identity", inputs: [tableAt(edge)] });
  };

  const own = initializer.nodes
    .filter(({ name }) => !shared.has(name))
    .map((node) => variantOf(node, { name: moved(node.name), inputs: node.inputs.map(moved) }));
  const used = new Set(own.flatMap(({ inputs }) => inputs.map(nameOf)));
  const functions = [main, initializer].flatMap(({ library }) => library?.functions ?? []);
  return {
    graph: Object.assign(withNodes(main, [...own, ...main.nodes.map(bound)]), {
      library: { functions },
    }),
    initializers: own
      .filter(({ name, inputs }) => !used.has(name) && inputs.length > 0)
      .map(({ name }) => name),
  };
}

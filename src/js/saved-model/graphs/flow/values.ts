// The tensors that the edges of a graph have, while its steps are applied.
import { Tensor } from "../../../index.js";
import { Malformed } from "../../format/limits.js";
import { parseEdge } from "../definition.js";
import type { Outputs } from "../imported-node.js";
import type { Cell } from "./steps.js";

function outputIn(outputs: Outputs, output: string | undefined, index: number): Tensor | undefined {
  const named = !(outputs instanceof Tensor || Array.isArray(outputs));
  const groups = outputs instanceof Tensor ? [outputs] : Object.values(outputs);
  const group = named && output ? groups[Object.keys(outputs).indexOf(output)] : groups;
  return [group].flat(2)[index];
}

/** Those of a function, or of a branch or a loop's body, which also sees the ones outside it. */
export class Values {
  /** By the names of the nodes. */
  readonly outputs = new Map<string, Outputs>();
  /** The outputs that are fed, by the names of their nodes. */
  readonly #fed = new Map<string, Tensor[]>();
  /** The edges that come out of branches, and the list that each cell holds now. */
  readonly #single = new Map<string | Cell, Tensor>();

  constructor(readonly outer?: Values) {}

  set(key: string | Cell, value: Tensor): void {
    this.#single.set(key, value);
  }

  /** Gives an output a value in place of its own. */
  feed(edge: string, value: Tensor): void {
    const { node, index } = parseEdge(edge);
    this.#fed.set(node, Object.assign(this.#fed.get(node) ?? [], { [index]: value }));
  }

  /** The outputs of a node that has been lowered here, in TensorFlow's order. */
  allOf(node: string): Tensor[] {
    const outputs = this.outputs.get(node) ?? [];
    return outputs instanceof Tensor ? [outputs] : Object.values(outputs).flat();
  }

  find(key: string | Cell): Tensor | undefined {
    const edge = typeof key === "string" ? parseEdge(key) : undefined;
    for (let values: Values | undefined = this; values; values = values.outer) {
      const fed = edge && values.#fed.get(edge.node)?.[edge.index];
      if (fed) return fed;
      const outputs = edge && values.outputs.get(edge.node);
      const found = outputs ? outputIn(outputs, edge.output, edge.index) : values.#single.get(key);
      if (found) return found;
    }
    return undefined;
  }

  at(key: string | Cell): Tensor {
    const found = this.find(key);
    if (found) return found;
    const name = typeof key === "string" ? key : key.maker.name;
    throw new Malformed(`nothing gives ${JSON.stringify(name)} before it is used`);
  }
}

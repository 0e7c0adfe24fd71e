// The values of a run that is stepped through. They belong to an activation, one run of a graph, and
// not to the graph: each call, and each pass of a loop, starts with none.
import * as df from "defun";
import { type ActivationUpdate, keyOf } from "../protocol.ts";
import { preview } from "./preview.ts";
import { addressOf, snapshot } from "./snapshot.ts";

// An activation that has ended keeps those below it, up to this many, for the user to open.
const MAX_KEPT = 200;

class Activation {
  readonly ran = new Set<df.Node>();
  /** The values that the page has not had yet. */
  readonly fresh = new Map<df.Node, readonly df.Tensor[]>();
  readonly callees = new Map<string, Activation>();
  hasNews = true;
  /** Once it has ended: how many activations it keeps, with itself. */
  size = 1;

  constructor(
    readonly id: number,
    readonly graph: df.Graph,
    readonly caller?: df.Node,
  ) {}

  /** Whether a run of `node` under `caller` belongs here. No node runs twice in an activation. */
  isContinuedBy(caller: df.Node, node: df.Node): boolean {
    return this.caller === caller && this.graph === node.graph && !this.ran.has(node);
  }

  end(): void {
    const below = [...this.callees.values()].reduce((sum, { size }) => sum + size, 0);
    if (below > MAX_KEPT) this.callees.clear();
    else this.size += below;
  }

  takeUpdate(): ActivationUpdate {
    const values: ActivationUpdate["values"] = [];
    for (const [node, outputs] of this.fresh) {
      const address = addressOf(node);
      if (address) values.push([address.node, outputs.map(preview)]);
    }
    this.fresh.clear();
    this.hasNews = false;
    const callees = new Map([...this.callees].map(([key, { id }]) => [key, id]));
    return { id: this.id, values, callees };
  }
}

const indexOf = (node: df.Node) => addressOf(node)?.node ?? -1;

export class CallStack {
  readonly #open: Activation[];
  #count = 1;

  constructor(graph: df.Graph, args: readonly df.Tensor[]) {
    const root = new Activation(0, graph);
    for (const [i, arg] of args.entries()) {
      if (!(arg instanceof df.Variable)) root.fresh.set(graph.parameters[i].node, [arg]);
    }
    this.#open = [root];
  }

  add({ node, inputs, outputs, stack }: df.Step): void {
    const open = this.#open;
    const nodes = [...stack, node];
    let depth = 1;
    while (depth < nodes.length && open[depth]?.isContinuedBy(nodes[depth - 1], nodes[depth])) {
      depth++;
    }
    while (open.length > depth) open.pop()!.end();
    for (; depth < nodes.length; depth++) this.#enter(nodes[depth].graph, nodes[depth - 1]);
    for (const activation of open) activation.hasNews = true;

    const { ran, fresh } = open.at(-1)!;
    // An argument has no step of its own.
    for (const [i, input] of node.inputs.entries()) {
      if (input.node.op === "Placeholder") fresh.set(input.node, [inputs[i]]);
    }
    fresh.set(node, outputs);
    ran.add(node);
  }

  #enter(graph: df.Graph, caller: df.Node): void {
    const callee = new Activation(this.#count++, graph, caller);
    const key = keyOf({ graph: snapshot(graph), node: indexOf(caller) });
    this.#open.at(-1)!.callees.set(key, callee);
    this.#open.push(callee);
  }

  /** Where the run is, and what has changed since this was last asked. */
  report() {
    const changed = [this.#open[0]];
    for (const { callees } of changed) {
      for (const callee of callees.values()) if (callee.hasNews) changed.push(callee);
    }
    return {
      path: this.#open.map(({ graph }) => snapshot(graph)),
      callers: this.#open.slice(1).map(({ caller }) => indexOf(caller!)),
      activations: changed.map((activation) => activation.takeUpdate()),
    };
  }
}

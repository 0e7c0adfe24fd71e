// Where a function finds the tensors that its custom gradients close over. A file names each in the
// outermost function that has it, from which calls, branches and loops pass it in.
import { Tensor } from "../../index.js";
import { LIMITS } from "../format/limits.js";
import type { Message } from "../format/protobuf.js";
import { calleesOf, dataInputs, nameOf, type NodeDef, parseEdge, variantOf } from "./definition.js";
import type { CapturedTensor } from "./gradients.js";
import type { ModelContext } from "./imported-node.js";

type Caller = readonly [name: string, node: NodeDef];

/** The place among the arguments that `node` passes on of `edge`, which names no output by name. */
function argumentIndex(node: NodeDef, edge: string): number {
  const args = dataInputs(node).slice(/(If|Case)$/.test(node.op) ? 1 : 0);
  const { node: maker, index } = parseEdge(edge);
  const candidates = args.filter((arg) => nameOf(arg) === maker);
  const outputs = new Set(candidates.map((arg) => parseEdge(arg).output));
  if (new Set(candidates).size === 1) return args.indexOf(candidates[0]);
  const isIt = (arg: string) => nameOf(arg) === maker && parseEdge(arg).index === index;
  return outputs.size === 1 ? args.findIndex(isIt) : -1;
}

export class Captures {
  #callers: Map<string, Caller[]> | undefined;

  constructor(
    readonly functions: ReadonlyMap<string, Message<"FunctionDef">>,
    readonly model: ModelContext,
  ) {}

  #callersOf(callee: string): Caller[] {
    if (!this.#callers) {
      this.#callers = new Map();
      for (const [name, { nodes }] of this.functions) {
        for (const node of nodes) {
          for (const f of calleesOf(node))
            if (!this.#callers.get(f)?.push([name, node])) this.#callers.set(f, [[name, node]]);
        }
      }
    }
    return this.#callers.get(callee) ?? [];
  }

  /** The edge that has the value of `captured` in the function `name`, if any. */
  edge(captured: CapturedTensor, name: string, seen = new Set<string>()): string | undefined {
    if (captured.function === name) return captured.name;
    if (seen.has(name) || seen.size > LIMITS.nesting) return undefined;
    seen.add(name);
    for (const [caller, node] of this.#callersOf(name)) {
      const outer = this.edge(captured, caller, seen);
      const index = outer === undefined ? -1 : argumentIndex(node, outer);
      if (index >= 0) return this.functions.get(name)?.signature?.inputs[index]?.name;
    }
    return undefined;
  }

  /** The nodes of a function, each waiting for the earlier ones that its gradient closes over. */
  ordered(name: string, nodes: readonly NodeDef[]): NodeDef[] {
    const earlier = new Set<string>();
    return nodes.map((node) => {
      const needs = (this.model.savedGradient?.(node)?.captures ?? [])
        .flatMap((x) => (!x || x instanceof Tensor ? [] : (this.edge(x, name) ?? [])))
        .map(nameOf)
        .filter((maker) => earlier.has(maker));
      earlier.add(node.name);
      const inputs = [...node.inputs, ...needs.map((maker) => `^${maker}`)];
      return needs.length > 0 ? variantOf(node, { inputs }) : node;
    });
  }
}

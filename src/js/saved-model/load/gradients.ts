// The custom gradients that a model's file holds as functions.
import type { Tensor } from "../../index.js";
import type { Message } from "../format/protobuf.js";
import type { NodeDef } from "../graphs/definition.js";
import { gradientType, type SavedGradient } from "../graphs/gradients.js";

/** How many tensors stand for one gradient. IndexedSlices may lack their dense shape. */
function countOf({ none, typeSpec }: Message<"Value">): number {
  return typeSpec ? typeSpec.components || 3 : Number(!none);
}

export class SavedGradients {
  /** Gives what a function takes for one of the model's objects. */
  capture: (id: number) => Tensor | undefined = () => undefined;
  /** The names of the functions: by the name that nodes ask for, and by the function they are of. */
  readonly #registered: Map<string, string>;
  readonly #ofFunctions: Map<string, string>;
  readonly #objects: Message<"ObjectGraph"> | undefined;

  constructor({ graph, objects }: Message<"MetaGraph">) {
    const byName = (list: readonly { of: string; gradient: string }[] = []) =>
      new Map(list.map(({ of, gradient }) => [of, gradient]));
    this.#registered = byName(graph?.library?.registered);
    this.#ofFunctions = byName(graph?.library?.gradients);
    this.#objects = objects;
  }

  of(node: NodeDef): SavedGradient | undefined {
    const own = this.#ofFunctions.get(node.op);
    if (own !== undefined) return { name: own, takesInputs: true, captures: [], counts: undefined };
    const name = this.#registered.get(gradientType(node) ?? "");
    if (name === undefined) return undefined;
    const { captures = [], outputs } = this.#objects?.traces.get(name) ?? {};
    const results = (outputs?.list ?? outputs?.tuple)?.values ?? (outputs && [outputs]);
    return {
      name,
      takesInputs: false,
      captures: captures.map((id) => this.#objects?.nodes[id]?.capturedTensor ?? this.capture(id)),
      counts: results?.map(countOf),
    };
  }
}

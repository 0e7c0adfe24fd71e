// Lowering a part of a rewrite like a node of the file.
import { Tensor } from "../../../index.js";
import { blank, type Message } from "../../format/protobuf.js";
import { variantOf } from "../definition.js";
import { ImportedNode, type Outputs } from "../imported-node.js";

type Lower = (node: ImportedNode, inputs: Tensor[]) => Outputs;
type Attrs = Record<string, Partial<Message<"Attr">>>;

/** The first output of `op`, with the attributes of `node` and `attrs`. */
export type Part = (node: ImportedNode, op: string, inputs: Tensor[], attrs?: Attrs) => Tensor;

export const partsBy =
  (lower: Lower): Part =>
  (node, op, inputs, attrs = {}) => {
    const all = new Map(node.def.attrs);
    for (const [name, attr] of Object.entries(attrs))
      all.set(name, Object.assign(blank("Attr"), attr));
    const def = variantOf(node.def, { op, name: `${node.def.name}/${op}`, attrs: all });
    const outputs = lower(new ImportedNode(def, node.library), inputs);
    return outputs instanceof Tensor ? outputs : Object.values(outputs).flat()[0];
  };

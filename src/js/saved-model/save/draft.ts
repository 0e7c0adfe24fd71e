// Writing a few of TensorFlow's nodes by hand.
import { type DType, tensor } from "../../index.js";
import { rawTensorOf } from "../format/tensors.js";
import { type Attr, constantNode, type Namer, node, type NodeInit, typeAttr } from "./nodes.js";

/** Collects nodes. Each method gives an edge. */
export class Draft {
  readonly nodes: NodeInit[] = [];

  constructor(readonly namer: Namer) {}

  /** `target` is an op and the output that is wanted, such as "Maximum:z". */
  add(target: string, inputs: string[], types: Record<string, string>, attrs = {}): string {
    const [op, output] = target.split(":");
    const name = this.namer.take(op);
    const typed = Object.entries(types).map(([key, type]): [string, Attr] => [key, typeAttr(type)]);
    this.nodes.push(node(name, op, inputs, { ...Object.fromEntries(typed), ...attrs }));
    return `${name}:${output}:0`;
  }

  constant(value: number | bigint | number[], dtype: DType): string {
    const name = this.namer.take("Const");
    this.nodes.push(constantNode(name, rawTensorOf(tensor(value, { dtype }))));
    return `${name}:output:0`;
  }

  cast(x: string, from: string, to: string): string {
    return from === to ? x : this.add("Cast:y", [x], { SrcT: from, DstT: to });
  }

  select(condition: string, x: string, y: string, T: string): string {
    return this.add("SelectV2:output", [condition, x, y], { T });
  }
}

/** Gives an edge for each output, from those of the inputs and the control inputs. */
export type StandIn = (draft: Draft, inputs: string[], after: string[]) => string[];

// What can be told of an edge without running the graph: the node that its value comes from.
import { readConstant } from "../../format/values.js";
import { text } from "../../format/protobuf.js";
import { dataInputs, nameOf, type NodeDef, parseEdge } from "../definition.js";
import type { Cell } from "./steps.js";

/** A Ref op is the same as its plain form, on a reference to a variable. */
export const plainOp = ({ op }: NodeDef): string => op.replace(/^Ref/, "");

const PASSES_ON = /^(Identity|Switch|PlaceholderWithDefault)$/;
const MAKES_CELL = /^(TensorArray(V[23])?|Stack(V2)?)$/;
const MAKES_GRADIENT = /^TensorArrayGrad/;
const WRITES_CELL = /^(TensorArray(Write|Scatter|Split|Grad)|Stack(Push|Pop))/;
export const USES_CELL = /^(TensorArray|Stack(Push|Pop|Close|V2|$))/;

/** One spelling for the edges that are the same. */
function canonical(edge: string): string {
  const { node, output, index } = parseEdge(edge);
  return output ? edge : `${node}:${index}`;
}

export class Origins {
  readonly #nodes = new Map<string, NodeDef>();
  readonly #inFrame = new Map<string, string>();
  readonly #anywhere = new Map<string, string>();
  readonly #cells = new Map<NodeDef | undefined, Cell | undefined>();

  /** Each of `nodes` comes after its inputs. */
  constructor(nodes: readonly NodeDef[]) {
    for (const node of nodes) {
      const [input] = dataInputs(node);
      this.#nodes.set(node.name, node);
      if (MAKES_CELL.test(node.op)) this.#cells.set(node, { maker: node, gradients: new Map() });
      else if (input !== undefined) this.#follow(node, input);
    }
  }

  #follow(node: NodeDef, input: string): void {
    const op = plainOp(node);
    if (PASSES_ON.test(op)) this.#inFrame.set(node.name, this.edge(input));
    if (PASSES_ON.test(op) || op === "Enter") this.#anywhere.set(node.name, this.#source(input));
    const cell = USES_CELL.test(op) ? this.#cells.get(this.node(input)) : undefined;
    if (!cell) return;
    const source = text(node.attrs.get("source")?.s ?? new Uint8Array());
    if (!MAKES_GRADIENT.test(op)) {
      this.#cells.set(node, cell);
      return;
    }
    if (!cell.gradients.has(source))
      cell.gradients.set(source, { maker: cell.maker, forward: cell, gradients: new Map() });
    this.#cells.set(node, cell.gradients.get(source));
  }

  #source(edge: string): string {
    return this.#anywhere.get(nameOf(edge)) ?? edge;
  }

  /** The first edge within the same loop that has the value of `edge`. */
  edge(edge: string): string {
    return this.#inFrame.get(nameOf(edge)) ?? canonical(edge);
  }

  /** The node that computes the value of `edge`; undefined if that is fed. */
  node(edge: string): NodeDef | undefined {
    return this.#nodes.get(nameOf(this.#source(edge)));
  }

  /** The value of a predicate that is a constant, as a frozen model's `is_training` is. */
  constant(predicate: string): boolean | undefined {
    const node = this.node(predicate);
    const value = node?.op === "Const" ? node.attrs.get("value")?.tensor : undefined;
    return value && Boolean(readConstant(value).elements[0]);
  }

  /** The cell that a node makes or works on. */
  cell(node: NodeDef): Cell | undefined {
    return this.#cells.get(node);
  }

  /** The cells that a node sets. Gradient arrays are made with their array. */
  writes(node: NodeDef): Cell[] {
    const cell = this.cell(node);
    if (cell?.maker === node) return family(cell);
    return cell && WRITES_CELL.test(node.op) ? [cell] : [];
  }
}

/** A cell and its gradients of any order. */
export function family(cell: Cell): Cell[] {
  const cells = [cell];
  for (const { gradients } of cells)
    for (const gradient of gradients.values()) cells.push(gradient);
  return cells;
}

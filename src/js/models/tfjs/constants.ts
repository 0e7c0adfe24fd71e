// Puts the weights of a TensorFlow.js model back into the constants that they were taken from.
import {
  blank,
  canHold,
  dtypeOf,
  Malformed,
  type Message,
  type NodeDef,
  rawBytes,
  typeName,
  typeNumber,
  variantOf,
} from "../../saved-model/internal.js";
import { withNodes } from "../graph/graph-model.js";
import type { Weight } from "./weights.js";

/**
 * The converter stores every integer as int32 and every float as float32, while the graph goes on
 * saying what it was. These give a weight the dtype that the ops around it expect.
 */
const CONVERSIONS: Record<
  string,
  ((elements: Float32Array | Int32Array) => ArrayBufferView) | undefined
> = {
  float32: (elements) => Float32Array.from(elements),
  float64: (elements) => Float64Array.from(elements),
  int32: (elements) => Int32Array.from(elements),
  int64: (elements) => BigInt64Array.from(Int32Array.from(elements), BigInt),
  uint8: (elements) => Uint8Array.from(elements),
  bool: (elements) => Uint8Array.from(elements, (x) => Number(x !== 0)),
};

function tensorOf(node: NodeDef, { dtype: stored, shape, elements }: Weight): Message<"Tensor"> {
  const declared = node.attrs.get("dtype")?.type ?? typeNumber(stored);
  const dtype = canHold(declared) ? dtypeOf(declared) : stored;
  const dims = shape.map((size) => ({ size }));
  const tensor = Object.assign(blank("Tensor"), {
    dtype: typeNumber(dtype),
    shape: { dims, unknownRank: false },
  });
  if (dtype === stored) {
    return Object.assign(
      tensor,
      Array.isArray(elements) ? { strings: elements } : { content: rawBytes(elements) },
    );
  }
  const convert = CONVERSIONS[stored] && CONVERSIONS[dtype];
  if (convert) return Object.assign(tensor, { content: rawBytes(convert(elements as Int32Array)) });
  throw new Malformed(`the weight ${node.name} is ${stored}, and its node ${typeName(declared)}`);
}

const hasValues = (tensor: Message<"Tensor"> | undefined) =>
  Object.values(tensor ?? {}).some((field) => (field as unknown[])?.length > 0);

/** With no values, a constant of TensorFlow's is zeros. Here it is one whose weight was lost. */
function isEmptied(tensor: Message<"Tensor"> | undefined): boolean {
  return !hasValues(tensor) && !tensor?.shape?.dims.some(({ size }) => size === 0);
}

/** Whether a graph has constants, of which none has values. */
export function lacksAllWeights({ nodes }: Message<"GraphDef">): boolean {
  const values = nodes
    .filter(({ op }) => op === "Const")
    .map(({ attrs }) => attrs.get("value")?.tensor);
  return values.some(isEmptied) && !values.some(hasValues);
}

function filled(node: NodeDef, weights: ReadonlyMap<string, Weight>): NodeDef {
  if (node.op !== "Const") return node;
  const weight = weights.get(node.name);
  if (weight) {
    const value = Object.assign(blank("Attr"), { tensor: tensorOf(node, weight) });
    return variantOf(node, { attrs: new Map(node.attrs).set("value", value) });
  }
  if (!isEmptied(node.attrs.get("value")?.tensor)) return node;
  throw new Malformed(`its manifest lacks the weight ${JSON.stringify(node.name)}`);
}

/** Throws `Malformed`. */
export function withWeights(
  graph: Message<"GraphDef">,
  weights: ReadonlyMap<string, Weight>,
): Message<"GraphDef"> {
  const fill = (nodes: readonly NodeDef[]) => nodes.map((node) => filled(node, weights));
  const functions = graph.library?.functions.map((def) =>
    Object.create(def, { nodes: { value: fill(def.nodes) } }),
  );
  return Object.assign(withNodes(graph, fill(graph.nodes)), {
    library: functions && { functions },
  });
}

// Writing hosted ops. Their neighbours hold a narrow dtype in its carrier, and TensorFlow wants the
// two ends of an edge to have one dtype.
import { typeName, typeNumber, WIDER } from "../format/dtypes.js";
import type { HostedKernel } from "../graphs/hosted/hosted-op.js";
import { type Attr, node, type NodeInit, typeAttr } from "./nodes.js";
import type { Draft } from "./draft.js";

const carrier = (type: number) => {
  const wider = WIDER.get(typeName(type));
  return wider ? typeNumber(wider) : type;
};

function onCarriers(attr: Attr): Attr {
  if (attr.type !== undefined) return { type: carrier(attr.type) };
  return attr.list?.type?.length ? { list: { type: attr.list.type.map(carrier) } } : attr;
}

function attrsOf({ def, hosted }: HostedKernel): Record<string, Attr> {
  const staysNarrow = hosted.narrowInput ?? hosted.narrowOutput;
  const own = [...def.attrs]
    .filter(([name]) => !name.startsWith("_"))
    .map(([name, attr]) => [name, staysNarrow ? attr : onCarriers(attr)]);
  return { ...Object.fromEntries(own), ...hosted.attrs };
}

/** The op with the casts that it needs. The last node is called `name`. */
export function hostedNodes(
  kernel: HostedKernel,
  draft: Draft,
  name: string,
  data: string[],
  after: string[],
): NodeInit[] {
  const { inputs: specs, narrowInput, narrowOutput } = kernel.hosted;
  const inputs = narrowInput ? [draft.cast(data[0], specs[0].dtype, narrowInput)] : data;
  const own = narrowOutput ? draft.namer.take(kernel.def.op) : name;
  const nodes = [...draft.nodes, node(own, kernel.def.op, [...inputs, ...after], attrsOf(kernel))];
  if (!narrowOutput) return nodes;
  const types = { SrcT: typeAttr(narrowOutput), DstT: typeAttr(kernel.specs[0].dtype) };
  return [...nodes, node(name, "Cast", [`${own}:${kernel.outputNames[0]}`], types)];
}

/** How a function's body refers to an output of the last of those nodes. */
export const hostedOutput = (kernel: HostedKernel, index: number): string =>
  kernel.hosted.narrowOutput ? "y:0" : kernel.outputNames[index];

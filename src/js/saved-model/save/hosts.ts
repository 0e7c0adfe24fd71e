// Writing host ops. A callback cannot be saved, only its name and how its tensors are arranged.
import type { Node } from "../../index.js";
import { CallbackHost, invalid, specOf } from "../../internal.js";
import type { MessageInit } from "../format/protobuf.js";
import { writeStructure } from "./structure.js";

const NO_OBJECTS = { objectId: () => undefined };

/** Undefined for a node of any other op. */
export function describeHost(node: Node, owner: string): MessageInit<"HostOp"> | undefined {
  if (!(node.host instanceof CallbackHost)) return undefined;
  const { origin: host, order } = node.host;
  if (!host.name) {
    throw invalid(
      `save: ${owner} has a host op with no name (${node.source}); give it one, as in ` +
        'host(callback, inputs, outputs, {name: "log"}), so that load can bind it again',
    );
  }
  const inputs = {
    structure: host.inputs,
    leaves: host.differentiation?.inputs ?? node.inputs.map(specOf),
  };
  return {
    name: host.name,
    order,
    autoGradient: host.differentiation?.rule === "auto",
    inputs: writeStructure(inputs, NO_OBJECTS),
    outputs: writeStructure(host.outputs, NO_OBJECTS),
  };
}

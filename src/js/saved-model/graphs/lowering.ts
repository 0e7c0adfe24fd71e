// Lowering a file's nodes to the core's ops, directly, by a rewrite or as a hosted op, and finding
// those with none of these.
import { DefunError, type Tensor } from "../../index.js";
import { type Op, ops } from "../../internal.js";
import { canHold, isNative, typeName } from "../format/dtypes.js";
import { Malformed } from "../format/limits.js";
import type { NodeDef } from "./definition.js";
import { lowerHosted } from "./hosted/hosted-op.js";
import { hostedOps } from "./hosted/index.js";
import type { ImportedNode, Outputs, Rewrite } from "./imported-node.js";
import { boxes } from "./rewrites/boxes.js";
import { control } from "./rewrites/control.js";
import { dataflow } from "./rewrites/dataflow.js";
import { images } from "./rewrites/images.js";
import { indexed } from "./rewrites/indexed.js";
import { layout } from "./rewrites/layout.js";
import { math } from "./rewrites/math.js";
import { nn } from "./rewrites/nn.js";
import { sparse } from "./rewrites/sparse.js";
import { state } from "./rewrites/state.js";
import { replacerOf, text } from "./rewrites/text.js";
import { windows } from "./rewrites/windows.js";

/** The ops that the loader builds itself, by name. docs/ops.md lists them. */
export const rewrites = new Map<string, Rewrite>(
  [
    boxes,
    control,
    dataflow,
    images,
    indexed,
    layout,
    math,
    nn,
    sparse,
    state,
    text,
    windows,
  ].flatMap((family) => Object.entries(family)),
);

export { hostedOps };

const coreOp = (name: string) => (ops as Record<string, Op | undefined>)[name];

/**
 * Ops that only move elements, and so give the same result when a narrow dtype is held in a wider
 * one.
 */
const DATA_MOVEMENT =
  /^(Const|Identity|IdentityN|ReadVariableOp|ResourceGather|GatherV2|Reshape|Transpose|Shape|(Stateful)?PartitionedCall)$/;

/** What is unsupported about a node, if anything: "Cholesky", or "Mul on float16". */
export function unsupportedIn(def: NodeDef): string | undefined {
  const { op, attrs, host } = def;
  if (op.startsWith("PyFunc") && !host) return `${op} (a Python callback)`;
  if (!rewrites.has(op) && !hostedOps.has(op) && !coreOp(op)) return op;
  if (op === "StaticRegexReplace" && !replacerOf(def))
    return `${op} of more than a literal or a class`;
  for (const [name, { type, list }] of attrs) {
    const allowed = name === "SrcT" || DATA_MOVEMENT.test(op) ? canHold : isNative;
    const odd = (type === undefined ? list?.type : [type])?.find((type) => !allowed(type));
    if (odd !== undefined) return `${op} on ${typeName(odd)}`;
  }
  return undefined;
}

export function lower(node: ImportedNode, inputs: Tensor[]): Outputs {
  const rewrite = rewrites.get(node.def.op);
  const hosted = hostedOps.get(node.def.op);
  // The parameters of either, after the first, are the required inputs.
  const needed = ((rewrite ?? hosted)?.length ?? 0) - 1;
  if (inputs.length < needed) throw new Malformed(`${node.def.op} has too few inputs`);
  if (rewrite) return rewrite(node, ...inputs);
  if (hosted) return lowerHosted(hosted, node, inputs);
  const op = coreOp(node.def.op);
  if (!op) throw new DefunError("Unimplemented", `defun has no op ${node.def.op}`);
  const results = node.lowerTo(op, inputs);
  const { outputs } = op.info;
  if (outputs.length < 2) return results;
  return Object.fromEntries(outputs.map(({ name }, i) => [name, results[i]]));
}

// Lowering a file's nodes to the core's ops, directly, by a rewrite or as a hosted op, and finding
// those with none of these.
import { DefunError, type DType, type Tensor } from "../../index.js";
import { CODES } from "../../internal.js";
import { canHold, typeName } from "../format/dtypes.js";
import { Malformed } from "../format/limits.js";
import { withChannelsLast } from "./channels-first.js";
import type { NodeDef } from "./definition.js";
import { lowerHosted } from "./hosted/hosted-op.js";
import { hostedOps } from "./hosted/index.js";
import type { ImportedNode, Outputs, Rewrite } from "./imported-node.js";
import { narrowTypeOf, ruleFor, widenedBytes, widensBytes } from "./narrow/rules.js";
import { coreOp, opTable } from "./op-table.js";
import { aliases } from "./rewrites/aliases.js";
import { audio } from "./rewrites/audio.js";
import { bits } from "./rewrites/bits.js";
import { boxes } from "./rewrites/boxes.js";
import { control } from "./rewrites/control.js";
import { counts } from "./rewrites/counts.js";
import { crosses } from "./rewrites/crosses.js";
import { ctc } from "./rewrites/ctc.js";
import { dataflow } from "./rewrites/dataflow.js";
import { fractional } from "./rewrites/fractional.js";
import { fused } from "./rewrites/fused.js";
import { embeddings } from "./rewrites/embeddings.js";
import { images } from "./rewrites/images.js";
import { indexed } from "./rewrites/indexed.js";
import { layout } from "./rewrites/layout.js";
import { linalg } from "./rewrites/linalg.js";
import { math } from "./rewrites/math.js";
import { nn } from "./rewrites/nn.js";
import { optimizers } from "./rewrites/optimizers.js";
import { partsBy } from "./rewrites/part.js";
import { patches } from "./rewrites/patches.js";
import { pooling } from "./rewrites/pooling.js";
import { quantization } from "./rewrites/quantization.js";
import { randomOps } from "./rewrites/random.js";
import { recurrent } from "./rewrites/recurrent.js";
import { resampling } from "./rewrites/resampling.js";
import { runtime } from "./rewrites/runtime.js";
import { segments } from "./rewrites/segments.js";
import { selection } from "./rewrites/selection.js";
import { sparse } from "./rewrites/sparse.js";
import { sparseVariants } from "./rewrites/sparse-variants.js";
import { variants } from "./rewrites/variants.js";
import { variables } from "./rewrites/variables.js";
import { volumes } from "./rewrites/volumes.js";
import { ragged } from "./rewrites/ragged.js";
import { raggedVariants } from "./rewrites/ragged-variants.js";
import { tables } from "./rewrites/tables.js";
import { text } from "./rewrites/text.js";

/** The rewrite of each of these calls the hosted op of its name, for some cases or for one step. */
const PARTLY_HOSTED =
  /^(Decode(Padded)?Raw|String(Lower|Upper)|DeserializeSparse|Serialize(Many)?Sparse)$/;

const part = partsBy(lower);

/** The ops that the loader builds itself, by name. docs/ops.md lists them. */
export const rewrites = opTable<Rewrite>(
  [
    aliases(part),
    audio,
    bits,
    boxes,
    control,
    counts,
    crosses,
    ctc,
    dataflow,
    fractional,
    fused(part),
    embeddings,
    images,
    indexed,
    layout,
    linalg,
    math,
    nn,
    optimizers,
    patches,
    pooling,
    quantization,
    randomOps,
    recurrent,
    resampling,
    runtime,
    segments,
    selection,
    ragged,
    raggedVariants,
    sparse,
    sparseVariants,
    tables,
    text,
    variants,
    variables,
    volumes,
  ],
  [...hostedOps.keys()].filter((name) => !PARTLY_HOSTED.test(name)),
);

export { hostedOps };

const FILE_OPS = /^((Read|Write)File|MatchingFiles|ImmutableConst|\w+Reader(V2)?|Reader\w+)$/;

/** The node's dtype `T`, unless the core has an op of its name that takes that. */
function lackedDType({ op, attrs }: NodeDef): string | undefined {
  const type = attrs.get("T")?.type;
  if (type === undefined) return undefined;
  const info = coreOp(op)?.info;
  const argument = info ? info.inputs.find((input) => input.type === "T") : { dtypes: 0 };
  const dtype = typeName(type) as DType;
  return argument && !(argument.dtypes & (1 << CODES[dtype])) ? dtype : undefined;
}

/** What is unsupported about a node, if anything: "Eig", or "Mul on complex128". */
export function unsupportedIn(def: NodeDef): string | undefined {
  const { op, attrs, host } = def;
  if (op.startsWith("PyFunc") && !host) return `${op} (a Python callback)`;
  if (FILE_OPS.test(op)) return `${op} (a model may not touch files)`;
  if (!rewrites.has(op) && !hostedOps.has(op) && !coreOp(op)) return op;
  for (const { type, list } of attrs.values()) {
    const odd = (type === undefined ? list?.type : [type])?.find((type) => !canHold(type));
    if (odd !== undefined) return `${op} on ${typeName(odd)}`;
  }
  const narrow = narrowTypeOf(def);
  if (narrow) return ruleFor(def, narrow, coreOp(op)) ? undefined : `${op} on ${narrow}`;
  const lacked = rewrites.has(op) || hostedOps.has(op) ? undefined : lackedDType(def);
  return lacked && !(lacked === "uint8" && widensBytes(op)) ? `${op} on ${lacked}` : undefined;
}

export function lower(node: ImportedNode, inputs: Tensor[]): Outputs {
  const { def } = node;
  const core = coreOp(def.op);
  if (def.isOwn && core) return node.lowerTo(core, inputs);
  const onCarrier = (inputs: Tensor[]) => lowerAsItIs(node, inputs);
  const type = narrowTypeOf(def);
  if (type) {
    const rule = ruleFor(def, type, core);
    if (rule) return rule({ node, type, onCarrier }, inputs);
    throw new DefunError("Unimplemented", `defun has no op ${def.op} on ${type}`);
  }
  const isWidened = lackedDType(def) === "uint8" && widensBytes(def.op);
  return isWidened ? widenedBytes({ node, type: "uint8", onCarrier }, inputs) : onCarrier(inputs);
}

function lowerAsItIs(node: ImportedNode, inputs: Tensor[]): Outputs {
  const rewrite = rewrites.get(node.def.op);
  const hosted = hostedOps.get(node.def.op);
  // The parameters of either, after the first, are the required inputs.
  const needed = ((rewrite ?? hosted)?.length ?? 0) - 1;
  if (inputs.length < needed) throw new Malformed(`${node.def.op} has too few inputs`);
  const transposed = withChannelsLast(node, inputs, lowerAsItIs);
  if (transposed) return transposed;
  if (rewrite) return rewrite(node, ...inputs);
  if (hosted) return lowerHosted(hosted, node, inputs);
  const op = coreOp(node.def.op);
  if (!op) throw new DefunError("Unimplemented", `defun has no op ${node.def.op}`);
  const results = node.lowerTo(op, inputs);
  const { outputs } = op.info;
  if (outputs.length < 2) return results;
  return Object.fromEntries(outputs.map(({ name }, i) => [name, results[i]]));
}

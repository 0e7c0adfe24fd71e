// How an op on a narrow dtype is had from the same op on its carrier. An op on integers that is in
// no list here is refused, since the carrier's answer might be silently wrong.
import { size, Tensor, Variable } from "../../../index.js";
import { apply, applyAll, dtypeOf, type Op, ops } from "../../../internal.js";
import { typeName, WIDER } from "../../format/dtypes.js";
import type { NodeDef } from "../definition.js";
import type { ImportedNode, Outputs } from "../imported-node.js";
import { bitsOf, isHalf, narrowed, rangeOf, TOP_BIT, wrappingCast } from "./carriers.js";
import { decimalText, quotient, remainder, reordered, shiftedRight } from "./unsigned.js";

export interface NarrowNode {
  node: ImportedNode;
  type: string;
  /** Builds the op as if it were on the carrier. */
  onCarrier(inputs: Tensor[]): Outputs;
}
type Rule = (narrow: NarrowNode, inputs: Tensor[]) => Outputs;

const anyOf = (patterns: string) => new RegExp(`^(${patterns.trim().split(/\s+/).join("|")})$`);

/** Types that only say how wide an index, a size or an operand of a widening product is. */
const INCIDENTAL = anyOf(`T(a|b|I|k|axis|dim|idx|indices|len|multiples|paddings|perm|shape|shift)
  T(numsegments|segmentids|seed) Index index_type out_idx output_type`);

/** The narrow dtype of the elements that a node works on, if it has one. */
export function narrowTypeOf({ attrs }: NodeDef): string | undefined {
  for (const [name, { type, list }] of attrs) {
    if (INCIDENTAL.test(name)) continue;
    const found = (type === undefined ? list?.type : [type])?.find((t) => WIDER.has(typeName(t)));
    if (found !== undefined) return typeName(found);
  }
  return undefined;
}

/** These build their narrow types themselves. */
const AWARE = anyOf(`Cast Bitcast QuantizeV2 Dequantize PopulationCount NonDeterministicInts
  Decode(Padded)?Raw ParseTensor RandomUniform StatelessRandomUniform(FullInt)?(V2)?`);

/** These only move elements, or tell whether they are equal. */
const MOVING_KINDS =
  anyOf(`constant placeholder identity view movement gather shape call branch loop
  read assign list table`);
const MOVING =
  anyOf(`Const Placeholder.* Identity.* Snapshot DeepCopy GuaranteeConst PreventGradient
  (Stateful)?PartitionedCall (Stateless)?(If|Case|While) (Ref)?(Switch|Merge|Enter|Exit|NextIteration)
  Optional.* FakeParam Assert PrintV2 Var(iable(V2)?|HandleOp) IsVariableInitialized Assign
  LoopCond TensorArray.* Stack.* .*HashTable.* LookupTable.* InitializeTable.* Empty Fill (Zeros|Ones)Like
  Concat Gather Select(V2)? (Not)?Equal Where OneHot Unique.* ListDiff Reverse.* Roll (Mirror)?Pad(V2)?
  (Space|Batch|Depth)To.* Extract.*Patches (Batch)?Matrix(Set)?Diag.* Diag(Part)? MatrixBandPart
  (Parallel)?Dynamic(Stitch|Partition) ResourceGather(Nd)? .*Scatter(Nd)?Update .*StridedSlice.*
  InplaceUpdate ParallelConcat (Random|Stateless)Shuffle ResizeNearestNeighbor UnravelIndex
  Bitwise(And|Or|Xor) EnsureShape BatchFunction Print ToBool EditDistance
  Sparse(ToDense|Reorder|Concat|Slice|Split|FillEmptyRows) .*SetOperation SetSize Ragged(Gather|TensorTo.*|TensorFrom.*)`);

/** These go by the order of elements. They give some of them, or bools or positions. */
const PICKING =
  anyOf(`Maximum Minimum Max Min TopK(V2)? NthElement ClipByValue Relu6? .*Segment(Max|Min).*
  TensorScatter(Max|Min) MaxPool.*`);
const COMPARING = anyOf("(Less|Greater)(Equal)? Arg(Max|Min) (Lower|Upper)Bound");

/** On integers, these cannot leave the range, or they give another type. */
const IN_RANGE = anyOf(`Mean Sign (Floor|Truncate)?Mod AsString StringFormat Bucketize
  (Resource)?Scatter(Nd)?(Max|Min) EncodePng Decode(Png|Image)`);
const FLOAT32_RESULT = anyOf("Resize(Bilinear|Bicubic|Area) ScaleAndTranslate CropAndResize");

/** On integers, these are right in their low bits, whatever their signs. */
const MODULAR = anyOf(`Add(V2|N)? AccumulateNV2 BiasAdd Sub Mul Neg Square SquaredDifference Invert
  Sum Prod Cum(sum|prod) (Batch)?MatMul(V2|V3)? Einsum (Unsorted)?Segment(Sum|Prod)(V2)? ScatterNd
  TensorScatter(Add|Sub) Inplace(Add|Sub) SparseReduceSum`);
const DIVIDING = anyOf("(Floor|Truncate)?Div");
const isArithmetic = (op: string) =>
  MODULAR.test(op) || DIVIDING.test(op) || /^(Abs|Pow|EuclideanNorm)$/.test(op);
const UPDATING = anyOf(`Assign(Add|Sub)(VariableOp)? (Resource)?Scatter(Nd)?(Add|Sub|Mul)
  (Resource)?(Sparse)?Apply.*`);

/** These depend on how the elements are stored. */
const BIT_EXACT = anyOf(`.*[sS]erialize.* Fingerprint NextAfter
  State(less|ful).*(Uniform|Gamma|Poisson|Binomial).*`);

/** Applies `f` to the first output, or with `all` to each of the carrier's dtype. */
function mapped(outputs: Outputs, f: (x: Tensor) => Tensor, all = false): Outputs {
  if (outputs instanceof Tensor) return f(outputs);
  const entries = Object.entries(outputs).map(([name, x], i) => {
    const applies = x instanceof Tensor && (all ? x.dtype === "float32" : i === 0);
    return [name, applies ? f(x) : x] as const;
  });
  return Array.isArray(outputs) ? entries.flatMap(([, x]) => x) : Object.fromEntries(entries);
}

const exact: Rule = ({ onCarrier }, inputs) => onCarrier(inputs);

/** Where there is a type U, the outputs after the first have that. */
const narrowing: Rule = ({ node, type, onCarrier }, inputs) =>
  mapped(onCarrier(inputs), (y) => narrowed(y, type), isHalf(type) && !node.def.attrs.has("U"));

/** Of no elements, the carrier gives its own least or greatest value. */
const picking: Rule = ({ node, type, onCarrier }, inputs) => {
  const { op } = node.def;
  const [least, most] = rangeOf(type);
  const canBeEmpty = isHalf(type) ? /^UnsortedSegment|Segment...V2/ : /^M(ax|in)$|Segment/;
  if (!canBeEmpty.test(op)) return onCarrier(inputs);
  return mapped(onCarrier(inputs), (y) =>
    op.includes("Max") ? y.maximum(least) : y.minimum(most),
  );
};

/** The variables among the inputs are narrowed afterwards. */
const updating: Rule = ({ type, onCarrier }, inputs) => {
  const outputs = onCarrier(inputs);
  for (const input of inputs) {
    const handle = input instanceof Variable ? input.handle : input;
    if ((handle.dtype as string) !== "resource") continue;
    const value = apply(ops.ReadVariableOp, [handle], { dtype: dtypeOf(handle.held) });
    applyAll(ops.AssignVariableOp, [handle, narrowed(value, type)]);
  }
  return mapped(outputs, (y) => (y instanceof Variable ? y : narrowed(y, type)));
};

/** TensorFlow holds a count between 0 and one less than the width. */
const shifting: Rule = ({ node, type }, [x, y]) => {
  const isUint64 = type === "uint64";
  const count = isUint64
    ? reordered(reordered(y).minimum(TOP_BIT + 63n))
    : y.minimum(bitsOf(type) - 1);
  if (node.def.op === "LeftShift") return narrowed(x.leftShift(count), type);
  return isUint64 ? shiftedRight(x, count) : x.rightShift(count);
};

/** Only the first input of these holds elements. */
const WITH_INDICES = /^(Max|Min|ArgM..)$|TopK|Nth|Segment/;

const ordering: Rule = ({ node, onCarrier }, inputs) => {
  const { op } = node.def;
  const outputs = onCarrier(
    inputs.map((x, i) => (i > 0 && WITH_INDICES.test(op) ? x : reordered(x))),
  );
  return COMPARING.test(op) ? outputs : mapped(outputs, reordered);
};

const meanOfUint64: Rule = ({ node }, inputs) => {
  const [sum] = node.lowerTo(ops.Sum, inputs);
  return quotient(sum, size(inputs[0]).floorDiv(size(sum).maximum(1)).maximum(1).cast("int64"));
};

function uint64Rule({ op, attrs }: NodeDef): Rule | undefined {
  if (MODULAR.test(op) || UPDATING.test(op)) return exact;
  if (DIVIDING.test(op)) return (_, [x, y]) => quotient(x, y);
  if (op.endsWith("Mod")) return (_, [x, y]) => remainder(x, y);
  if (op === "Mean") return meanOfUint64;
  if (op === "Relu") return (_, [x]) => x;
  if (op === "AsString" && (attrs.get("width")?.i ?? -1) < 0) return (_, [x]) => decimalText(x);
  const isOrdered = COMPARING.test(op) || PICKING.test(op);
  return isOrdered && !/Relu|Pool|Scatter|^Segment/.test(op) ? ordering : undefined;
}

const floorDivOfHalves: Rule = ({ type }, [x, y]) => narrowed(x.div(y), type).floor();

/** defun has uint8, but its public ops do no arithmetic in it, and some of the core's do not either. */
export const widensBytes = (op: string): boolean =>
  PICKING.test(op) || isArithmetic(op) || /Mod$|^Sign$/.test(op);

export const widenedBytes: Rule = (narrow, inputs) => {
  const wide = inputs.map((x) => (x.dtype === "uint8" ? x.cast("int32") : x));
  const rule = PICKING.test(narrow.node.def.op) ? picking : exact;
  return mapped(rule(narrow, wide), (y) => wrappingCast(y, "uint8"));
};

/** `core` is the core's op of the node's name, if there is one. */
export function ruleFor(def: NodeDef, type: string, core: Op | undefined): Rule | undefined {
  const { op } = def;
  if (AWARE.test(op) || MOVING.test(op) || MOVING_KINDS.test(core?.info.kind ?? "")) return exact;
  if (op.endsWith("Shift")) return shifting;
  if (type === "uint64") return uint64Rule(def);
  if (COMPARING.test(op) || FLOAT32_RESULT.test(op)) return exact;
  if (PICKING.test(op)) return picking;
  if (UPDATING.test(op)) return updating;
  if (isHalf(type)) {
    return BIT_EXACT.test(op) ? undefined : op === "FloorDiv" ? floorDivOfHalves : narrowing;
  }
  if (IN_RANGE.test(op)) return exact;
  return isArithmetic(op) ? narrowing : undefined;
}

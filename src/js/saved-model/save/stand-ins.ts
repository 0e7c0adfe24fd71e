// What is saved in the place of a node that TensorFlow lacks, or would give another answer for:
// some of its ops that give defun's answer.
import type { DType, Node, SymbolicTensor } from "../../index.js";
import { type OpName, ops } from "../../internal.js";
import type { Draft, StandIn } from "./draft.js";
import { textAttr } from "./nodes.js";
import { quantizedGather, quantizedMatMul } from "./quantized.js";

const controlOf = (edge: string) => `^${edge.split(":")[0]}`;
/** Another output of the node that gives `edge`. */
const sibling = (edge: string, output: string) => `${edge.split(":")[0]}:${output}:0`;

const INTEGER_LIMITS: Record<string, [bigint, bigint] | undefined> = {
  uint8: [0n, 255n],
  int32: [-(2n ** 31n), 2n ** 31n - 1n],
  int64: [-(2n ** 63n), 2n ** 63n - 1n],
};
const isFloat = ({ dtype }: SymbolicTensor) => dtype.startsWith("float");

/** TensorFlow's cast wraps integers, and promises nothing for a float that is out of range. */
function saturatingCast({
  inputs: [input],
  outputs: [{ dtype }],
  attrs,
}: Node): StandIn | undefined {
  const limits = INTEGER_LIMITS[dtype];
  if (!limits || attrs._wrap || input.dtype === "bool") return undefined;
  const own = INTEGER_LIMITS[input.dtype];
  const givesPositions = /^(ArgMax|ArgMin|Where)$/.test(input.node.op) && dtype === "int32";
  if ((own && own[1] <= limits[1]) || givesPositions) return undefined;
  const T = (input.dtype as string) === "complex64" ? "float32" : input.dtype;
  return (draft, [given]) => {
    const x = draft.cast(given, input.dtype, T);
    const [least, most] = limits.map((limit) => draft.constant(Number(limit), T));
    const raised = draft.add("Maximum:z", [x, least], { T });
    if (own) return [draft.cast(draft.add("Minimum:z", [raised, most], { T }), T, dtype)];
    // A float may not hold the greatest integer, so that is chosen after the cast.
    const isHigh = draft.add("GreaterEqual:z", [x, most], { T });
    const greatest = draft.constant(dtype === "int64" ? limits[1] : Number(limits[1]), dtype);
    const y = draft.select(isHigh, greatest, draft.cast(raised, T, dtype), dtype);
    return [draft.select(draft.add("IsNan:y", [x], { T }), draft.constant(0, dtype), y, dtype)];
  };
}

/** TensorFlow's order is undefined with a NaN, so it sorts keys in which that is the largest. */
function topK({ inputs: [input, count], outputs }: Node): StandIn | undefined {
  if (!isFloat(input)) return undefined;
  return (draft, [x, k]) => {
    const T = "float64";
    const wide = draft.cast(x, input.dtype, T);
    const finite = draft.add("Minimum:z", [wide, draft.constant(Number.MAX_VALUE, T)], { T });
    const isNan = draft.add("IsNan:y", [wide], { T });
    const keys = draft.select(isNan, draft.constant(Infinity, T), finite, T);
    const index = outputs[1].dtype;
    const indices = draft.add("TopKV2:indices", [keys, k], {
      T,
      Tk: count.dtype,
      index_type: index,
    });
    const last = (input.dims?.length ?? 0) - 1;
    const types = { Tparams: input.dtype, Tindices: index, Taxis: "int32" };
    const operands = [x, indices, draft.constant(last, "int32")];
    return [
      draft.add("GatherV2:output", operands, types, { batch_dims: { i: BigInt(last) } }),
      indices,
    ];
  };
}

/** The type attributes that follow from the dtypes of a node's inputs and outputs. */
function typesOf({ op, inputs, outputs }: Node): Record<string, string> {
  const { info } = ops[op as OpName];
  const tensors = [...inputs, ...outputs];
  return Object.fromEntries(
    [...info.inputs, ...info.outputs].flatMap(({ type }, i) =>
      type ? [[type, tensors[i].dtype]] : [],
    ),
  );
}

/** TensorFlow's scattered extremes can lose a NaN. `sum`, which scatters alike, finds them all. */
const keepingNan =
  (sum: string) =>
  (source: Node): StandIn | undefined => {
    const { op, inputs, attrs } = source;
    if (!isFloat(inputs[0]) || attrs._forgets_nan) return undefined;
    const types = typesOf(source);
    const { T } = types;
    const policy = attrs.bad_indices_policy as string | undefined;
    const others = policy ? { bad_indices_policy: textAttr(policy) } : {};
    return (draft, edges) => {
      const isNan = (x: string) => draft.add("IsNan:y", [x], { T });
      const nans = edges.map((x, i) =>
        isFloat(inputs[i]) ? draft.select(isNan(x), x, draft.constant(0, T as DType), T) : x,
      );
      const spread = draft.add(`${sum}:output`, nans, types, others);
      return [
        draft.select(isNan(spread), spread, draft.add(`${op}:output`, edges, types, others), T),
      ];
    };
  };

/** The key and the counter of a random op, its second and third inputs, are uint64 in TensorFlow. */
const withUnsignedKey =
  (source: Node): StandIn =>
  (draft, edges) => {
    const inputs = edges.map((x, i) => (i === 1 || i === 2 ? draft.cast(x, "int64", "uint64") : x));
    return [draft.add(`${source.op}:output`, inputs, typesOf(source))];
  };

/** TensorFlow passes over NaN and raises -∞, so a second pool finds the windows that give those. */
function maxPool({ inputs: [input], attrs }: Node): StandIn | undefined {
  if (!isFloat(input) || attrs._skips_nan) return undefined;
  const T = input.dtype;
  const lists = ["ksize", "strides", "explicit_paddings"].map((name) => [
    name,
    { list: { i: (attrs[name] as number[]).map(BigInt) } },
  ]);
  const window = { ...Object.fromEntries(lists), padding: textAttr(attrs.padding as string) };
  return (draft, [x]) => {
    const pool = (y: string) => draft.add("MaxPool:output", [y], { T }, window);
    const [nan, least, zero, one] = [NaN, -Infinity, 0, 1].map((n) => draft.constant(n, T));
    const above = (a: string, b: string) => draft.add("Greater:z", [a, b], { T });
    const ordinary = draft.cast(above(x, least), "bool", T);
    const isNan = draft.add("IsNan:y", [x], { T });
    const worst = pool(draft.select(isNan, draft.constant(2, T), ordinary, T));
    const y = draft.select(above(worst, zero), pool(x), least, T);
    return [draft.select(above(worst, one), nan, y, T)];
  };
}

/** The distinct rows of a matrix of indices, and as `idx`, which of those each row is. */
const distinctRows = (draft: Draft, indices: string) =>
  draft.add("UniqueV2:y", [indices, draft.constant([0], "int32")], { T: "int64", Taxis: "int32" });

const lengthOf = (draft: Draft, x: string, T: string) => draft.add("Size:output", [x], { T });

/** TensorFlow assumes that the entries of each operand are sorted, and that none is repeated. */
function sparseAdd({ inputs }: Node): StandIn {
  const T = inputs[1].dtype;
  return (draft, edges) => {
    const [a, b] = [edges.slice(0, 3), edges.slice(3, 6)].map(([indices, values, sizes]) => {
      const rows = distinctRows(draft, indices);
      const count = draft.add(
        "FloorDiv:z",
        [lengthOf(draft, rows, "int64"), lengthOf(draft, sizes, "int64")],
        { T: "int32" },
      );
      const sums = draft.add("UnsortedSegmentSum:output", [values, sibling(rows, "idx"), count], {
        T,
        Tindices: "int32",
      });
      const sorted = draft.add("SparseReorder:output_indices", [rows, sums, sizes], { T });
      return [sorted, sibling(sorted, "output_values"), sizes];
    });
    const sum = draft.add("SparseAdd:sum_indices", [...a, ...b, edges[6]], {
      T,
      Treal: inputs[6].dtype,
    });
    return [sum, sibling(sum, "sum_values"), sibling(sum, "sum_shape")];
  };
}

/** The same holds here. An entry that the sum has dropped is numbered past its end, and gets 0. */
function sparseAddGrad({ inputs: [{ dtype: T }] }: Node): StandIn {
  return (draft, [upstream, a, b, sum]) =>
    [a, b].map((indices) => {
      const zero = draft.constant(0, "int32");
      const joined = (parts: string[], T: string) =>
        draft.add("ConcatV2:output", [...parts, zero], { T }, { N: { i: 2n } });
      const numbers = sibling(distinctRows(draft, joined([sum, indices], "int64")), "idx");
      const count = lengthOf(draft, upstream, T);
      const start = draft.add("Pack:output", [count], { T: "int32" }, { N: { i: 1n } });
      const types = { T: "int32", Index: "int32" };
      const own = draft.add("Slice:output", [numbers, start, draft.constant([-1], "int32")], types);
      const at = draft.add("Minimum:z", [own, count], { T: "int32" });
      const padded = joined([upstream, draft.constant([0], T)], T);
      return draft.add("GatherV2:output", [padded, at, zero], {
        Tparams: T,
        Tindices: "int32",
        Taxis: "int32",
      });
    });
}

/**
 * Where a size is unknown, TensorFlow's shape rules for diagonals go wrong: they take a band for one
 * diagonal, or compute with -1 as a length. They claim nothing if the first `count` inputs have no rank.
 */
const hidingRanks =
  ({ op, inputs: [{ dtype }], attrs }: Node, count: number): StandIn =>
  (draft, edges) => {
    const shape = { shape: { dims: [], unknownRank: true } };
    const inputs = edges.map((x, i) =>
      i < count ? draft.add("PlaceholderWithDefault:output", [x], { dtype }, { shape }) : x,
    );
    const align = textAttr(attrs.align as string);
    return [draft.add(`${op}:output`, inputs, { T: dtype }, { align })];
  };

const diag = (source: Node): StandIn | undefined =>
  (source.inputs[0].dims?.at(-1) ?? -1) < 0 ? hidingRanks(source, 1) : undefined;

function setDiag(source: Node): StandIn | undefined {
  const [{ dims }, vectors] = source.inputs;
  const isSafe = dims && (!dims.includes(-1) || vectors.dims?.length === dims.length - 1);
  return isSafe ? undefined : hidingRanks(source, 2);
}

const readAndAdd: StandIn = (draft, [handle, value], after) => {
  const types = { dtype: "int64" };
  const read = draft.add("ReadVariableOp:value", [handle, ...after], types);
  const added = draft.add("AssignAddVariableOp:", [handle, value, controlOf(read)], types);
  return [draft.add("Identity:output", [read, controlOf(added)], { T: "int64" })];
};

const roundingTo =
  (half: string): StandIn =>
  (draft, [x]) => [draft.cast(draft.cast(x, "float32", half), half, "float32")];

const STAND_INS = new Map<string, (node: Node) => StandIn | undefined>([
  ["Cast", saturatingCast],
  ["MatrixDiagV3", diag],
  ["MatrixSetDiagV3", setDiag],
  ["MaxPool", maxPool],
  // TensorFlow's gives zero for every integer.
  ["Round", ({ inputs: [x] }) => (isFloat(x) ? undefined : (_, inputs) => inputs)],
  ["SparseAdd", sparseAdd],
  ["SparseAddGrad", sparseAddGrad],
  ["StatelessRandomGammaV3", withUnsignedKey],
  ["StatelessRandomNormalV2", withUnsignedKey],
  ["StatelessRandomUniformFullIntV2", withUnsignedKey],
  ["StatelessRandomUniformIntV2", withUnsignedKey],
  ["StatelessRandomUniformV2", withUnsignedKey],
  ["StatelessShuffle", withUnsignedKey],
  ["StatelessTruncatedNormalV2", withUnsignedKey],
  ["TensorScatterMax", keepingNan("TensorScatterAdd")],
  ["TensorScatterMin", keepingNan("TensorScatterAdd")],
  ["TopKV2", topK],
  ["UnsortedSegmentMax", keepingNan("UnsortedSegmentSum")],
  ["UnsortedSegmentMin", keepingNan("UnsortedSegmentSum")],
  ["_QuantizedGather", quantizedGather],
  ["_QuantizedMatMul", quantizedMatMul],
  ["_ReadAndAddVariable", () => readAndAdd],
  ["_RoundToBfloat16", () => roundingTo("bfloat16")],
  ["_RoundToFloat16", () => roundingTo("float16")],
]);

/** Undefined for a node that is saved as it is. */
export const standInFor = (node: Node): StandIn | undefined => STAND_INS.get(node.op)?.(node);

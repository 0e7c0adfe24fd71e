// What is saved in the place of the ops on quantised weights: ops that decode them at each call, so
// that the file holds only their codes and scales. src/core/kernels/quantized.h has the layout.
import type { Node } from "../../index.js";
import type { Draft, StandIn } from "./draft.js";
import { textAttr } from "./nodes.js";

const BLOCK = 32;
const T = "float32";

const reshape = (draft: Draft, x: string, shape: number[] | string, type = T) => {
  const sizes = typeof shape === "string" ? shape : draft.constant(shape, "int32");
  return draft.add("Reshape:output", [x, sizes], { T: type });
};

/** The numbers that the codes of `panels` hold, before they are scaled. */
function numbersOf(draft: Draft, dtype: string, codes: string, panels: number): string {
  const number = (value: number) => draft.constant(value, T);
  if (dtype === "float16") {
    const pairs = reshape(draft, codes, [panels, -1, BLOCK, 2], "uint8");
    return draft.cast(draft.add("Bitcast:output", [pairs], { T: "uint8", type: dtype }), dtype, T);
  }
  const bytes = draft.cast(codes, "uint8", T);
  if (dtype === "int8") {
    // Those of odd columns have a sign, where the others have an offset.
    const shifts = draft.constant(
      Array.from({ length: BLOCK }, (_, i) => (i % 2) * 128),
      T,
    );
    const shifted = draft.add("AddV2:z", [bytes, shifts], { T });
    const offset = draft.add("FloorMod:z", [shifted, number(256)], { T });
    return draft.add("Sub:z", [offset, number(128)], { T });
  }
  const halves = ["FloorMod:z", "FloorDiv:z"].map((op) =>
    draft.add(op, [bytes, number(16)], { T }),
  );
  const both = draft.add("Pack:output", halves, { T }, { N: { i: 2n }, axis: { i: 3n } });
  return draft.add("Sub:z", [reshape(draft, both, [panels, -1, BLOCK]), number(8)], { T });
}

/** The matrix of the rows that `codes` and `scales` hold. */
function decode(draft: Draft, { attrs }: Node, codes: string, scales: string): string {
  const columns = Number(attrs.columns);
  const panels = Math.ceil(columns / BLOCK);
  const ints = (...values: number[]) => draft.constant(values, "int32");
  const factors = draft.add("ExpandDims:output", [scales, draft.constant(-1, "int32")], { T });
  const numbers = numbersOf(draft, attrs.dtype as string, codes, panels);
  const blocks = draft.add("Mul:z", [numbers, factors], { T });
  const byRow = draft.add("Transpose:y", [blocks, ints(1, 0, 2)], { T });
  const padded = reshape(draft, byRow, [-1, panels * BLOCK]);
  return draft.add("Slice:output", [padded, ints(0, 0), ints(-1, columns)], { T, Index: "int32" });
}

export const quantizedMatMul =
  (source: Node): StandIn =>
  (draft, [x, codes, scales]) => {
    const equation = textAttr(`...k,${source.attrs.transpose_b ? "nk" : "kn"}->...n`);
    const operands = [x, decode(draft, source, codes, scales)];
    return [draft.add("Einsum:output", operands, { T }, { N: { i: 2n }, equation })];
  };

export const quantizedGather =
  (source: Node): StandIn =>
  (draft, [indices, codes, scales]) => {
    const Tindices = source.inputs[0].dtype;
    const int = (value: number | number[]) => draft.constant(value, "int32");
    const list = reshape(draft, indices, [-1], Tindices);
    const take = (x: string, Tparams: string) =>
      draft.add("GatherV2:output", [x, list, int(1)], { Tparams, Tindices, Taxis: "int32" });
    const theirScales = source.attrs.dtype === "float16" ? scales : take(scales, T);
    const rows = decode(draft, source, take(codes, "uint8"), theirScales);
    const leading = draft.add("Shape:output", [indices], { T: Tindices });
    const parts = [leading, int([Number(source.attrs.columns)]), int(0)];
    const shape = draft.add("ConcatV2:output", parts, { T: "int32" }, { N: { i: 2n } });
    return [reshape(draft, rows, shape)];
  };

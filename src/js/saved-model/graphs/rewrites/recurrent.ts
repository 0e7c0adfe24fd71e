// The fused cells of recurrent networks, written out.
import { concat, scan, type Tensor } from "../../../index.js";
import { toInt32 } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

/** The order of the gates in the weights, and the defaults of the attributes. */
const FIRST = { gates: "icfo", forgetBias: 1, clip: 3 };
const SECOND = { gates: "ifco", forgetBias: 0, clip: 0 };

function lstmCell(
  node: ImportedNode,
  version: typeof FIRST,
  [x, state, hidden, weights, peepI, peepF, peepO, bias]: Tensor[],
) {
  const sums = concat([x, hidden], 1).matmul(weights).add(bias).split(4, 1);
  const sumOf = (gate: string) => sums[version.gates.indexOf(gate)];
  const gate = (sum: Tensor, seen: Tensor, peephole: Tensor) =>
    (node.attr("use_peephole").b ? sum.add(seen.mul(peephole)) : sum).sigmoid();
  const i = gate(sumOf("i"), state, peepI);
  const f = gate(sumOf("f").add(node.float("forget_bias", version.forgetBias)), state, peepF);
  const ci = sumOf("c").tanh();
  const limit = node.float("cell_clip", version.clip);
  const unclipped = i.mul(ci).add(f.mul(state));
  const cs = limit > 0 ? unclipped.clip(-limit, limit) : unclipped;
  const o = gate(sumOf("o"), cs, peepO);
  const co = cs.tanh();
  return { i, cs, f, o, ci, co, h: o.mul(co) };
}

/** The steps from `length` on give zeros. */
const blockLstm =
  (version: typeof FIRST): Rewrite =>
  (node, length, xs, state, hidden, weights, peepI, peepF, peepO, bias) => {
    const steps = toInt32(length);
    const [, all] = scan(
      ([cs, h], x) => {
        const cell = lstmCell(node, version, [x, cs, h, weights, peepI, peepF, peepO, bias]);
        return [[cell.cs, cell.h], cell];
      },
      [state, hidden],
      xs.slice([0], [steps]),
    );
    const margins = [
      [0, xs.dim(0).sub(steps)],
      [0, 0],
      [0, 0],
    ];
    const names = ["i", "cs", "f", "o", "ci", "co", "h"] as const;
    return Object.fromEntries(names.map((name) => [name, all[name].pad(margins)]));
  };

export const recurrent: Rewrites = {
  BlockLSTM: blockLstm(FIRST),
  BlockLSTMV2: blockLstm(SECOND),
  LSTMBlockCell: (node, x, state, hidden, weights, peepI, peepF, peepO, bias) =>
    lstmCell(node, FIRST, [x, state, hidden, weights, peepI, peepF, peepO, bias]),
  GRUBlockCell(_, x, hidden, gateWeights, weights, gateBias, bias) {
    const [r, u] = concat([x, hidden], 1).matmul(gateWeights).add(gateBias).sigmoid().split(2, 1);
    const c = concat([x, hidden.mul(r)], 1)
      .matmul(weights)
      .add(bias)
      .tanh();
    return { r, u, c, h: u.mul(hidden.sub(c)).add(c) };
  },
};

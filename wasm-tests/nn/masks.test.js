// Masks go from layer to layer, so that padding changes nothing.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import * as nn from "defun/nn";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, MODES } from "../support/tensors.js";

const ENDS = {
  "a pool": () => [
    new nn.Dense(3),
    new nn.LayerNorm(),
    new nn.PReLU({ sharedAxes: 1 }),
    new nn.GlobalAvgPool1D(),
  ],
  "recurrent layers": () => [
    new nn.SimpleRNN(2, { returnSequences: true }),
    new nn.GRU(2, { goBackwards: true }),
  ],
  wrappers: () => [
    new nn.Bidirectional(new nn.LSTM(2, { returnSequences: true })),
    new nn.TimeDistributed(new nn.Dense(2)),
    new nn.Bidirectional(new nn.GRU(2), { merge: "sum" }),
  ],
  attention: () => [new nn.MultiHeadAttention(2, 2), new nn.RMSNorm(), new nn.GlobalAvgPool1D()],
  merges: () => [
    (x) => new nn.Add().call([x, x.tanh()]),
    (x) => new nn.Concatenate(1).call([x, x]),
    (x) => nn.withMask(x.square(), nn.maskOf(x)),
    new nn.GlobalAvgPool1D(),
  ],
  "a batch norm": () => [new nn.BatchNorm(), new nn.LSTM(2)],
};

for (const [mode, wrap] of MODES) {
  describe(`padding changes nothing ${mode}, through`, () => {
    for (const [name, layers] of Object.entries(ENDS)) {
      it(name, () => {
        df.random.setSeed(1);
        const model = new nn.Sequential([
          new nn.Embedding(5, 4, { maskZero: true, initializer: "heNormal" }),
          ...layers(),
        ]);
        const call = wrap((ids) => model.call(ids, { training: true }));
        assertClose(call(int([[0, 3, 0, 1, 4, 0]])), call(int([[3, 1, 4]])));
      });
    }
  });
}

it("Masking hides the steps that are all padding, and an op ends a mask", () => {
  const x = new nn.Masking(-1).call([
    [
      [2, -1],
      [-1, -1],
      [4, 3],
    ],
  ]);
  assert.deepEqual(nn.maskOf(x).toArray(), [[true, false, true]]);
  assertClose(new nn.GlobalAvgPool1D().call(x), [[3, 1]]);
  assertClose(new nn.GlobalAvgPool1D().call(x, { mask: [[false, false, false]] }), [[0, 0]]);
  assert.equal(nn.maskOf(x.add(1)), undefined);
  assertRefused(() => nn.withMask(x, [[true]]), /mask/);
});

it("a mask that is an option holds for that call alone", () => {
  const [x, mask] = [df.ones([1, 2, 1]), [[true, false]]];
  const gru = () => new nn.GRU(1, { returnSequences: true });
  for (const layer of [gru(), new nn.Bidirectional(gru())]) {
    assert.equal(nn.maskOf(layer.call(x, { mask })), undefined);
    assert.deepEqual(nn.maskOf(layer.call(nn.withMask(x, mask))).toArray(), mask);
  }
});

it("a sequence that runs backwards has its zeros at its own masked steps", () => {
  const options = { returnSequences: true, goBackwards: true, initializer: "ones" };
  const layer = new nn.Bidirectional(new nn.SimpleRNN(1, options), { merge: "sum" });
  const y = layer.call([[[0.5], [9]]], { mask: [[true, false]] });
  assertClose(y, [[[0], [2 * Math.tanh(0.5)]]]);
});

it("attention with a cache refuses padding that it would forget", () => {
  const [embedding, layer] = [
    new nn.Embedding(3, 2, { maskZero: true }),
    new nn.MultiHeadAttention(1, 2),
  ];
  const cache = layer.createCache(4);
  layer.call(embedding.call([[1]]), { cache });
  assertRefused(() => layer.call(embedding.call([[0]]), { cache }), /keeps no padding/);
});

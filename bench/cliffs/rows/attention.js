// Attention should cost in proportion to the keys that its queries can see.
import * as df from "../../../dist/index.js";
import * as nn from "../../../dist/nn/index.js";

/** A step of decoding, always at position 100. */
function decoding(layer, capacity) {
  const cache = layer.createCache(capacity);
  const x = df.ones([1, 1, 256]);
  const step = df.fn((token) => {
    cache.position.assign(100);
    return layer.call(token, { cache });
  });
  return () => step(x).view();
}

function attending(mask) {
  const x = df.random.normal([2, 1024, 64]);
  const f = df.fn((y) =>
    mask(df.matmul(y, y, { transposeB: true }).div(64))
      .softmax()
      .matmul(y),
  );
  return () => f(x).view();
}

export const rows = [
  {
    program: "A token, with a cache of 20,000 positions",
    baseline: "Of 200",
    target: 1.1,
    tolerance: 0,
    prepare() {
      const layer = new nn.MultiHeadAttention(4, 64);
      return { program: decoding(layer, 20_000), baseline: decoding(layer, 200) };
    },
  },
  {
    program: "Causal attention on 1,024 tokens",
    baseline: "With no mask",
    target: 0.7,
    prepare: () => ({
      program: attending((s) =>
        df.where(df.range(1024).lessEqual(df.range(1024).expandDims(1)), s, -1e9),
      ),
      baseline: attending((s) => s),
    }),
  },
];

// The decoder that is measured, apart from any engine: GPT-2's smallest, with random weights.

export const GPT2 = { layers: 12, width: 768, heads: 12, words: 50257, positions: 1024 };
export const EPSILON = 1e-5;

/** Values within `spread` of `mean`: for one `seed`, the same in every process. */
function draw(seed, shape, spread, mean = 0) {
  const values = new Float32Array(shape.reduce((a, b) => a * b));
  for (let i = 0, state = Math.imul(seed + 1, 0x9e3779b1); i < values.length; i++) {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    values[i] = mean + (spread * state) / 2 ** 31;
  }
  return { shape, values };
}

/** Each weight is a function that gives `{shape, values}`, so that no engine need hold two copies. */
export function weightsOf({ layers, width, words, positions }) {
  let count = 0;
  const weight = (...settings) => {
    const seed = count++;
    return () => draw(seed, ...settings);
  };
  const dense = (from, to) => ({
    kernel: weight([from, to], Math.sqrt(3 / from)),
    bias: weight([to], 0.1),
  });
  const norm = () => ({ gamma: weight([width], 0.1, 1), beta: weight([width], 0.1) });
  return {
    // The logits are the product with its transpose.
    words: weight([words, width], 0.5),
    positions: weight([positions, width], 0.5),
    blocks: Array.from({ length: layers }, () => ({
      first: norm(),
      query: dense(width, width),
      key: dense(width, width),
      value: dense(width, width),
      output: dense(width, width),
      second: norm(),
      expand: dense(width, 4 * width),
      contract: dense(4 * width, width),
    })),
    last: norm(),
  };
}

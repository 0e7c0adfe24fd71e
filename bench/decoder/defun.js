// The decoder as a user of defun writes it.
import * as df from "../../dist/index.js";
import * as nn from "../../dist/nn/index.js";
import { EPSILON, weightsOf } from "./model.js";

class Block extends nn.Module {
  constructor({ width, heads, positions }) {
    super();
    this.first = new nn.LayerNorm({ epsilon: EPSILON });
    this.attention = new nn.MultiHeadAttention(heads, width / heads);
    this.cache = this.attention.createCache(positions);
    this.second = new nn.LayerNorm({ epsilon: EPSILON });
    this.expand = new nn.Dense(4 * width, { activation: (x) => df.gelu(x, { approximate: true }) });
    this.contract = new nn.Dense(width);
  }

  forward(x) {
    const y = x.add(this.attention.call(this.first.call(x), { cache: this.cache }));
    return y.add(this.contract.call(this.expand.call(this.second.call(y))));
  }
}

class Decoder extends nn.Module {
  constructor(shape) {
    super();
    this.words = new nn.Embedding(shape.words, shape.width, { initializer: df.zeros });
    this.positions = new nn.Embedding(shape.positions, shape.width);
    this.blocks = Array.from({ length: shape.layers }, () => new Block(shape));
    this.last = new nn.LayerNorm({ epsilon: EPSILON });
  }

  /** The logits of the word after these. */
  forward(ids) {
    const places = df.range(ids.shape[0]).add(this.blocks[0].cache.position);
    let x = this.words.call(ids).add(this.positions.call(places)).expandDims(0);
    for (const block of this.blocks) x = block.call(x);
    const final = this.last.call(x.slice([0, ids.shape[0] - 1]).reshape([1, -1]));
    return df.matmul(final, this.words.embeddings, { transposeB: true });
  }
}

function assign(variable, weight) {
  const { values, shape } = weight();
  variable.assign(df.tensor(values, { shape, copy: false }));
}

function assignAll(layer, weights) {
  for (const [name, weight] of Object.entries(weights)) assign(layer[name], weight);
}

export function load(shape, dtype) {
  const model = new Decoder(shape);
  const step = df.fn((ids) => model.call(ids));
  // Tracing builds the layers.
  step.concrete(df.spec([1], "int32"));
  const weights = weightsOf(shape);
  assign(model.words.embeddings, weights.words);
  assign(model.positions.embeddings, weights.positions);
  assignAll(model.last, weights.last);
  for (const [i, block] of model.blocks.entries()) {
    for (const [name, layer] of Object.entries(weights.blocks[i])) {
      assignAll(block[name] ?? block.attention[name], layer);
    }
  }
  if (dtype === "int8") nn.quantizeLayers(model, { dtype });
  return {
    next: (ids) => step(ids).view(),
    reset() {
      for (const { cache } of model.blocks) cache.reset();
    },
  };
}

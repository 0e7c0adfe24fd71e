// What is measured, apart from any engine. A workload has a `listed` size and an `odd` one that no
// tile divides. `data(size)` gives the `inputs` that every call passes anew, and the `weights` that
// stay resident, each as `{shape, values}`.

/** Constants of the formulas, so that all engines use the same. */
export const PENDULUM = { dt: 0.001, gravity: 9.81 };
export const GELU = { scale: Math.sqrt(2 / Math.PI), cubic: 0.044715 };
export const LEARNING_RATE = 0.01;
export const EPSILON = 1e-5;

/** Gives arrays of values in (-scale, scale), the same ones in every process. */
export function generator() {
  let state = 1;
  return (shape, scale = 1) => ({
    shape,
    values: new Float32Array(shape.reduce((a, b) => a * b, 1)).map(() => {
      state = (state * 48271) % 2147483647;
      return scale * (state / 2 ** 30 - 1);
    }),
  });
}

const oneInput = (scale) => (size) => ({ inputs: [generator()(size.shape, scale)], weights: [] });

function perceptron({ batch, features, hidden, classes }) {
  const draw = generator();
  return {
    inputs: [draw([batch, features])],
    weights: [
      draw([features, hidden], 2 / Math.sqrt(features)),
      draw([hidden], 0.1),
      draw([hidden, classes], 2 / Math.sqrt(hidden)),
      draw([classes], 0.1),
    ],
  };
}

export function oneHot(batch, classes) {
  const values = new Float32Array(batch * classes);
  for (let row = 0; row < batch; row++) values[row * classes + (row % classes)] = 1;
  return { shape: [batch, classes], values };
}

/** Weights that keep the size of what they multiply. Their last axis is the output's. */
export const scaled = (draw, shape) =>
  draw(shape, 2 / Math.sqrt(shape.slice(0, -1).reduce((a, b) => a * b)));

const perceptronFlops = (s) => 2 * s.batch * s.hidden * (s.features + s.classes);
const LAYERS = { features: 784, hidden: 256, classes: 10 };
const ODD_LAYERS = { features: 779, hidden: 251, classes: 11 };

export const workloads = {
  /** x * 2 + 1 */
  call: {
    sizes: { listed: { shape: [4] }, odd: { shape: [7] } },
    data: oneInput(1),
  },

  /** x = tanh(0.9 x + 0.1), `steps` times, unrolled */
  chain: {
    sizes: { listed: { shape: [16], steps: 50 }, odd: { shape: [19], steps: 47 } },
    data: oneInput(1),
  },

  /** From [angle, speed], `steps` times: speed -= gravity dt sin(angle); angle += dt speed */
  loop: {
    sizes: { listed: { steps: 1000 }, odd: { steps: 997 } },
    data: () => ({
      inputs: [1, 0].map((value) => ({ shape: [], values: Float32Array.of(value) })),
      weights: [],
    }),
  },

  /** 0.5 x (1 + tanh(scale (x + cubic x^3))), written out */
  gelu: {
    sizes: { listed: { shape: [2 ** 20] }, odd: { shape: [1000003] } },
    data: oneInput(4),
  },

  softmax: {
    sizes: { listed: { shape: [512, 1024] }, odd: { shape: [1201, 333] } },
    data: oneInput(4),
  },

  /** Both operands are inputs, so neither can be packed ahead. */
  matmul: {
    sizes: {
      listed: { m: 512, k: 512, n: 512 },
      odd: { m: 389, k: 611, n: 453 },
      large: { m: 1024, k: 1024, n: 1024 },
    },
    flops: ({ m, k, n }) => 2 * m * k * n,
    data({ m, k, n }) {
      const draw = generator();
      return { inputs: [draw([m, k]), draw([k, n])], weights: [] };
    },
  },

  /** softmax(relu(x w1 + b1) w2 + b2) */
  mlp1: {
    sizes: { listed: { batch: 1, ...LAYERS }, odd: { batch: 1, ...ODD_LAYERS } },
    flops: perceptronFlops,
    data: perceptron,
  },

  mlp64: {
    sizes: { listed: { batch: 64, ...LAYERS }, odd: { batch: 50, ...ODD_LAYERS } },
    flops: perceptronFlops,
    data: perceptron,
  },

  /** relu(conv2d(x, filter, "same")), with NHWC images and a 3x3 HWIO filter */
  conv: {
    sizes: {
      listed: { height: 56, width: 56, from: 32, to: 64 },
      odd: { height: 53, width: 59, from: 29, to: 61 },
    },
    flops: ({ height, width, from, to }) => 2 * 9 * height * width * from * to,
    data({ height, width, from, to }) {
      const draw = generator();
      return { inputs: [draw([1, height, width, from])], weights: [draw([3, 3, from, to], 0.1)] };
    },
  },

  /** One step of SGD on the perceptron's mean cross-entropy with one-hot labels. Gives the loss. */
  train: {
    sizes: { listed: { batch: 64, ...LAYERS }, odd: { batch: 50, ...ODD_LAYERS } },
    flops: (s) => 2 * s.batch * s.hidden * (2 * s.features + 3 * s.classes),
    // Each call changes the next one's answer, so engines are compared after this many.
    checkedCall: 100,
    data(size) {
      const { inputs, weights } = perceptron(size);
      return { inputs: [...inputs, oneHot(size.batch, size.classes)], weights };
    },
  },

  /** `call` without tracing: two eager ops */
  eager: {
    sizes: { listed: { shape: [4] }, odd: { shape: [7] } },
    data: oneInput(1),
  },

  /** As `train`, on twice a 3x3 "same" convolution, relu and 2x2 max pooling, then a dense layer */
  cnn: {
    sizes: {
      listed: { batch: 32, side: 28, first: 16, second: 32 },
      odd: { batch: 29, side: 28, first: 13, second: 27 },
    },
    flops: ({ batch, side, first, second }) =>
      18 * batch * side ** 2 * first * (2 + (3 * second) / 4),
    checkedCall: 2,
    data({ batch, side, first, second }) {
      const draw = generator();
      const shapes = [
        [3, 3, 1, first],
        [3, 3, first, second],
        [(side / 4) ** 2 * second, 10],
      ];
      return {
        inputs: [draw([batch, side, side, 1]), oneHot(batch, 10)],
        weights: shapes.map((shape) => scaled(draw, shape)),
      };
    },
  },

  /** x += attention(norm(x)) wo; x += relu(norm(x) w1 + b1) w2 + b2, with wq, wk and wv first */
  transformer: {
    sizes: {
      listed: { tokens: 128, width: 256, heads: 8, hidden: 1024 },
      odd: { tokens: 101, width: 238, heads: 7, hidden: 947 },
    },
    flops: ({ tokens, width, hidden }) => 4 * tokens * width * (2 * width + tokens + hidden),
    data({ tokens, width, hidden }) {
      const draw = generator();
      const projections = Array.from({ length: 4 }, () => scaled(draw, [width, width]));
      const layer = (from, to) => [scaled(draw, [from, to]), draw([to], 0.1)];
      return {
        inputs: [draw([tokens, width])],
        weights: [...projections, ...layer(width, hidden), ...layer(hidden, width)],
      };
    },
  },

  /**
   * The last state of a GRU that starts at zero. With [z, r, n] the thirds of x w + b and of h u,
   * h = (1 - z) tanh(xn + r hn) + z h, where z = sigmoid(xz + hz) and r = sigmoid(xr + hr).
   */
  gru: {
    sizes: {
      listed: { steps: 100, batch: 16, features: 64, units: 128 },
      odd: { steps: 100, batch: 13, features: 59, units: 123 },
    },
    flops: ({ steps, batch, features, units }) => 6 * steps * batch * units * (features + units),
    data({ steps, batch, features, units }) {
      const draw = generator();
      const [w, u] = [features, units].map((from) => scaled(draw, [from, 3 * units]));
      return { inputs: [draw([steps, batch, features])], weights: [w, u, draw([3 * units], 0.1)] };
    },
  },

  /** relu(A x w), where A has `strengths` at random places, given as `senders` and `receivers` */
  gcn: {
    sizes: {
      listed: { nodes: 10000, edges: 100000, width: 64 },
      odd: { nodes: 9973, edges: 99991, width: 59 },
    },
    data({ nodes, edges, width }) {
      const draw = generator();
      const ends = () => ({
        shape: [edges],
        values: Int32Array.from(draw([edges]).values, (x) => (Math.abs(x) * nodes) % nodes),
      });
      return {
        inputs: [draw([nodes, width])],
        weights: [scaled(draw, [width, width]), ends(), ends(), draw([edges, 1])],
      };
    },
  },
};

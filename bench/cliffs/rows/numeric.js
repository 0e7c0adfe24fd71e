// Numeric code as it is naturally written, on a short last axis, against loops in plain JavaScript.
import * as df from "../../../dist/index.js";

const BODIES = 512;
const SOFTENING = 0.01;
const [POINTS, CENTRES] = [20_000, 16];
const SIDE = 512;
const LUMA = [0.299, 0.587, 0.114];
const ARRAYS = { float32: Float32Array, float64: Float64Array };

const sample = (dtype, shape, seed) => df.random.uniform(shape, { dtype, seed: [seed, 0] });

function accelerations(positions, masses) {
  const offsets = positions.expandDims(0).sub(positions.expandDims(1));
  const pulls = offsets.square().sum(-1).add(SOFTENING).pow(-1.5).mul(masses);
  return offsets.mul(pulls.expandDims(-1)).sum(1);
}

function plainAccelerations(p, masses, out) {
  for (let i = 0; i < p.length; i += 3) {
    const x = p[i];
    const y = p[i + 1];
    const z = p[i + 2];
    let ax = 0;
    let ay = 0;
    let az = 0;
    for (let j = 0; j < masses.length; j++) {
      const dx = p[3 * j] - x;
      const dy = p[3 * j + 1] - y;
      const dz = p[3 * j + 2] - z;
      const square = dx * dx + dy * dy + dz * dz + SOFTENING;
      const pull = masses[j] / (square * Math.sqrt(square));
      ax += dx * pull;
      ay += dy * pull;
      az += dz * pull;
    }
    out.set([ax, ay, az], i);
  }
  return out;
}

const bodiesOf = (dtype) => [sample(dtype, [BODIES, 3], 1), sample(dtype, [BODIES], 2)];

/** `plain` takes the elements of each input, and then an array for `length` results. */
function against(plain, callback, inputs, length) {
  const f = df.fn(callback);
  const arrays = inputs.map((input) => input.view().slice());
  const out = new ARRAYS[inputs[0].dtype](length);
  return { program: () => f(...inputs).view(), baseline: () => plain(...arrays, out) };
}

const bodies = (dtype, target) => ({
  program: `${BODIES} bodies, written on [n, n, 3], in ${dtype}`,
  baseline: "Plain JavaScript",
  target,
  tolerance: 1e-4,
  prepare: () => against(plainAccelerations, accelerations, bodiesOf(dtype), 3 * BODIES),
});

const nearest = (points, centres) => points.expandDims(1).sub(centres).square().sum(-1).min(1);

function plainNearest(p, c, out) {
  for (let i = 0; i < out.length; i++) {
    let least = Infinity;
    for (let j = 0; j < c.length; j += 3) {
      const dx = p[3 * i] - c[j];
      const dy = p[3 * i + 1] - c[j + 1];
      const dz = p[3 * i + 2] - c[j + 2];
      least = Math.min(least, dx * dx + dy * dy + dz * dz);
    }
    out[i] = least;
  }
  return out;
}

function saturate(image) {
  const grey = image.mul(LUMA).sum(-1, true);
  return image.sub(grey).mul(1.5).add(grey).clip(0, 1);
}

function plainSaturate(image, out) {
  const [r, g, b] = LUMA;
  for (let i = 0; i < image.length; i += 3) {
    const grey = r * image[i] + g * image[i + 1] + b * image[i + 2];
    for (let j = i; j < i + 3; j++) {
      out[j] = Math.min(1, Math.max(0, (image[j] - grey) * 1.5 + grey));
    }
  }
  return out;
}

export const rows = [
  bodies("float32", 0.5),
  bodies("float64", 1),
  {
    program: `The gradient of a loss on the accelerations of ${BODIES} bodies`,
    baseline: "Its value",
    target: 6,
    prepare() {
      const loss = (positions, masses) => accelerations(positions, masses).square().sum();
      const [inputs, value, gradient] = [bodiesOf("float32"), df.fn(loss), df.fn(df.grad(loss))];
      return { program: () => gradient(...inputs).view(), baseline: () => value(...inputs).view() };
    },
  },
  {
    program: `The distance from each of ${POINTS.toLocaleString("en-US")} points to the nearest of ${CENTRES}`,
    baseline: "Plain JavaScript",
    target: 0.5,
    tolerance: 1e-4,
    prepare() {
      const inputs = [sample("float32", [POINTS, 3], 1), sample("float32", [CENTRES, 3], 2)];
      return against(plainNearest, nearest, inputs, POINTS);
    },
  },
  {
    program: `Saturating the colours of a ${SIDE}x${SIDE} image`,
    baseline: "Plain JavaScript",
    target: 1,
    tolerance: 1e-4,
    prepare: () =>
      against(plainSaturate, saturate, [sample("float32", [SIDE, SIDE, 3], 1)], 3 * SIDE * SIDE),
  },
];

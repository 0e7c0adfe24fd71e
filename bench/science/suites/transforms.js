// Per-example gradients of the 784-256-10 network, and the Jacobian of a curve fit.

const [INPUTS, HIDDEN, CLASSES] = [784, 256, 10];

/** Values in (-scale, scale), the same ones in every process. */
function values(length, seed, scale = 1) {
  let state = seed;
  return Float32Array.from({ length }, () => {
    state = (state * 48271) % 2147483647;
    return scale * (state / 2 ** 30 - 1);
  });
}

const SHAPES = [[INPUTS, HIDDEN], [HIDDEN], [HIDDEN, CLASSES], [CLASSES]];

const examples = (batch) => ({
  batch,
  weights: SHAPES.map((shape, i) => values(shape[0] * (shape[1] ?? 1), i + 1, 0.05)),
  images: values(batch * INPUTS, 7),
  labels: Float32Array.from(
    { length: batch * CLASSES },
    (_, i) => +(i % CLASSES === Math.floor(i / CLASSES) % CLASSES),
  ),
});

const curve = (count) => ({
  times: Float32Array.from({ length: count }, (_, i) => (10 * i) / count),
  seen: values(count, 3),
  parameters: Float32Array.of(1.5, 0.3, 2, 0.4, 0.8, 0.1),
});

const sampled = (arrays) =>
  arrays.flatMap((array) =>
    Array.from({ length: 200 }, (_, i) => array[Math.floor((i * array.length) / 200)]),
  );

export const cases = {
  "per-example gradients, batch 32": {
    program: "perExample",
    problem: () => examples(32),
    comparable: sampled,
  },
  "Jacobian, 2,000 by 6": { program: "jacobian", problem: () => curve(2000) },
};

export const engines = {
  async defun() {
    const { fn, grad, jacobian, tensor, vmap } = await import("../../../dist/index.js");
    return {
      perExample({ batch, weights, images, labels }) {
        const loss = ([w1, b1, w2, b2], x, y) =>
          x.matmul(w1).add(b1).relu().matmul(w2).add(b2).logSoftmax().mul(y).sum().neg();
        const f = fn(vmap(grad(loss), { inAxes: [null, 0, 0] }));
        const given = weights.map((w, i) => tensor(w, { shape: SHAPES[i] }));
        const rows = (data) => tensor(data, { shape: [batch, data.length / batch], copy: false });
        return () => f(given, rows(images), rows(labels)).map((g) => g.view());
      },
      jacobian({ times, seen, parameters }) {
        const [t, y] = [tensor(times), tensor(seen)];
        const residuals = ([a, decay, speed, phase, b, rate]) =>
          a
            .mul(t.mul(decay).neg().exp())
            .mul(t.mul(speed).add(phase).cos())
            .add(b.mul(t.mul(rate).neg().exp()))
            .sub(y);
        const f = fn(jacobian((p) => residuals([...p])));
        return () => f(tensor(parameters)).view();
      },
    };
  },

  async jax() {
    const {
      defaultDevice,
      grad,
      init,
      jacfwd,
      jit,
      nn,
      numpy: np,
      tree,
      vmap,
    } = await import("@jax-js/jax");
    await init("wasm");
    defaultDevice("wasm");
    return {
      perExample({ batch, weights, images, labels }) {
        const loss = ([w1, b1, w2, b2], x, y) =>
          nn
            .logSoftmax(np.dot(nn.relu(np.dot(x, w1).add(b1)), w2).add(b2))
            .mul(y)
            .sum()
            .neg();
        const f = jit(vmap(grad(loss), [null, 0, 0]));
        const given = weights.map((w, i) => np.array(w, { shape: SHAPES[i] }));
        const rows = (data) => np.array(data, { shape: [batch, data.length / batch] });
        return () => f(tree.ref(given), rows(images), rows(labels)).map((g) => g.dataSync());
      },
      jacobian({ times, seen, parameters }) {
        const [t, y] = [np.array(times), np.array(seen)];
        const residuals = (p) => {
          const [a, decay, speed, phase, b, rate] = [0, 1, 2, 3, 4, 5].map((i) => p.ref.slice(i));
          p.dispose();
          const wave = np.cos(t.ref.mul(speed).add(phase));
          return a
            .mul(np.exp(t.ref.mul(decay).neg()))
            .mul(wave)
            .add(b.mul(np.exp(t.ref.mul(rate).neg())))
            .sub(y.ref);
        };
        // Its jacfwd gives the columns as rows.
        const f = jit((p) => jacfwd(residuals)(p).transpose());
        return () => f(np.array(parameters)).dataSync();
      },
    };
  },
};

// The distributions with parameters, against their distribution functions and moments.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { assertClose, assertRefused } from "../support/assertions.js";
import { plain } from "../support/tensors.js";

const { random } = df;
const N = 20_000;
const WIDE = { dtype: "float64", seed: 1 };
const wide = (x) => df.tensor(x, { dtype: "float64" });

/** Kolmogorov and Smirnov's test, which a right sampler fails for one seed in a thousand. */
function assertFollows(samples, cdf, what) {
  const probabilities = Array.from(samples.sort().view(), cdf);
  const gap = probabilities.reduce((most, p, i) => Math.max(most, p - i / N, (i + 1) / N - p), 0);
  assert.ok(gap < 1.95 / Math.sqrt(N), `${what}: the distribution is off by ${gap}`);
}

/** The mean and the variance, each to within about five standard errors. */
function assertMoments(samples, mean, variance) {
  const standard = samples.cast("float64").sub(mean).div(Math.sqrt(variance));
  assertClose(df.stack([standard.mean(), standard.square().mean()]), [0, 1], 0.06);
}

it("gamma samples follow their distribution for tiny, usual and huge shapes", () => {
  assertFollows(random.gamma([N], 1, 4, WIDE), (x) => 1 - Math.exp(-4 * x), "exponential");
  assertFollows(random.gamma([N], 2, WIDE), (x) => 1 - Math.exp(-x) * (1 + x), "shape 2");
  assertFollows(random.gamma([N], 0.5, WIDE).sqrt().erf(), (p) => p, "shape 1/2");
  for (const alpha of [3.3, 1e4, 1e20]) assertMoments(random.gamma([N], alpha, WIDE), alpha, alpha);
  // Near 0, the probability of being below x is about x^alpha.
  const tiny = random.gamma([N], 1e-3, WIDE);
  assertClose(tiny.less(1e-200).cast("float64").mean(), 10 ** -0.2, 0.015);
  assert.ok(random.gamma([100], 1e-30).log().isFinite().all().item());
});

it("beta samples follow their distribution, also where gamma samples underflow", () => {
  assertFollows(random.beta([N], 3, 1, WIDE), (x) => x ** 3, "3 and 1");
  const arcsine = (x) => (2 / Math.PI) * Math.asin(Math.sqrt(x));
  assertFollows(random.beta([N], 0.5, 0.5, WIDE), arcsine, "1/2 and 1/2");
  for (const [a, b] of [
    [1e-30, 3e-30],
    [2e12, 6e12],
  ]) {
    assertMoments(random.beta([N], a, b, WIDE), 1 / 4, 3 / 16 / (a + b + 1));
  }
});

it("Poisson counts come with their probabilities, for tiny, usual and huge rates", () => {
  for (const rate of [0.3, 9.5, 10, 40]) {
    let probability = Math.exp(-rate);
    const probabilities = Array.from({ length: 90 }, (_, k) =>
      k ? (probability *= rate / k) : probability,
    );
    const counts = random.poisson([N], rate, { seed: 1 }).bincount({ minLength: 90 });
    assertClose(counts.cast("float64").div(N).cumsum(), wide(probabilities).cumsum(), 0.014);
  }
  for (const rate of [1e6, 1e17]) {
    assertMoments(random.poisson([N], rate, { dtype: "int64", seed: 1 }), rate, rate);
  }
  assert.equal(random.poisson([N], 1e-12, { seed: 1 }).max().item(), 0);
});

it("a Bernoulli draw is true with its probability, which may be 0 or 1", () => {
  const draws = random.bernoulli([N, 4], [0, 0.01, 0.7, 1], { seed: 1 });
  assert.equal(draws.dtype, "bool");
  const shares = draws.cast("float32").mean(0);
  assertClose(shares, [0, 0.01, 0.7, 1], 0.01);
  assert.deepEqual(plain(shares.gather([0, 3])), [0, 1]);
});

const DRAWS = {
  bernoulli: (shape, p, options) => random.bernoulli(shape, p, { dtype: "float32", ...options }),
  gamma: random.gamma,
  beta: (shape, p, options) => random.beta(shape, p, df.sub(1, p), options),
  poisson: random.poisson,
};

it("parameters broadcast with the shape, and each element is a draw of its own", () => {
  const p = df.tensor([[0.2], [0.7]]);
  for (const [name, draw] of Object.entries(DRAWS)) {
    const inputSignature = [df.spec(null), df.spec([2], "int64")];
    const traced = df.fn((p, seed) => draw([N], p, { seed }), { inputSignature });
    const samples = traced(p, random.foldIn(1, 2));
    assert.deepEqual(plain(samples), plain(draw([2, N], p, { seed: random.foldIn(1, 2) })), name);
    assertClose(samples.cast("float32").mean(1), [0.2, 0.7], 0.03);
    const [first, second] = samples.cast("float32").sub(p);
    assertClose(first.mul(second).mean(), 0, 0.02);
    assert.notDeepEqual(plain(draw([64], 0.5)), plain(draw([64], 0.5)), name);
  }
});

it("the gradient of a mean of samples is that of the expectation", () => {
  const slopes = (f, ...args) => df.stack(df.grad(f, { argnums: [0, 1] })(...args.map(wide)));
  // E x² = a (a + 1) / r²
  const square = (a, r) => random.gamma([N], a, r, { seed: 1 }).square().mean();
  for (const a of [0.8, 5, 1e7]) {
    const exact = wide([(2 * a + 1) / 4, (-2 * a * (a + 1)) / 8]);
    assertClose(slopes(square, a, 2).div(exact), [1, 1], 0.06);
  }
  const mean = df.fn((a, b) => random.beta([N], a, b, { seed: 1 }).mean());
  assertClose(slopes(mean, 0.5, 1.5), [1.5 / 4, -0.5 / 4], 0.01);
});

it("beta samples are neither 0 nor 1", () => {
  for (const dtype of ["float32", "float64"]) {
    const x = random.beta([1000], 0.01, 0.01, { dtype, seed: 1 });
    assert.ok(x.min().item() > 0 && x.max().item() < 1, dtype);
  }
});

it("the logarithm of a float32 gamma sample has its gradient for a tiny shape", () => {
  const logMean = (a, r) => random.gamma([N], a, r, { seed: 3 }).log().mul(5).sum().div(N);
  const slopes = df.grad(logMean, { argnums: [0, 1] })(df.tensor(0.01), df.tensor(2));
  // E log x = digamma(a) - log r, and the slope of digamma at 0.01 is 10001.6.
  assertClose(df.stack(slopes).div([5 * 10001.6, -5 / 2]), [1, 1], 0.03);
  const total = df.grad((a) => random.gamma([1000], a, { seed: 3 }).log().mul(5).sum());
  for (const a of [df.tensor(0.001), wide(0.001)]) assert.ok(total(a).isFinite().item());
});

it("parameters outside their ranges are refused", () => {
  assertRefused(
    () => random.bernoulli([2], 1.5),
    /random.bernoulli: p must be from 0 to 1, got 1.5/,
  );
  assertRefused(() => random.gamma([2], [1, 0]), /alpha must be above 0, got 0/);
  assertRefused(() => random.gamma([2], 1, Number.NaN), /rate must be above 0, got NaN/);
  assertRefused(() => random.beta([2], 1, 1, { dtype: "int32" }), /random.beta: dtype/);
  assertRefused(() => random.poisson([2], 1e10), /does not fit in int32/);
  assertRefused(
    () => random.poisson([2], [1, 2, 3]),
    /random.poisson: .*broadcast, \[2\] and \[3\]/,
  );
  assertRefused(() => random.poisson([2], "many"), /random.poisson: rate/);
  for (const draw of [DRAWS.gamma, DRAWS.beta, DRAWS.poisson]) {
    for (const bad of [-0.5, Number.NaN]) {
      assertRefused(() => df.fn((p) => draw([2], p))(df.tensor(bad)), /must be at least 0/);
    }
  }
});

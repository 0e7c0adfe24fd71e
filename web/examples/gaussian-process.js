// Regression with a Gaussian process. Its three hyperparameters are fitted by
// the gradient of the marginal likelihood, which goes through the Cholesky
// factor of a 500 by 500 matrix.
import * as df from "defun";
import * as nn from "defun/nn";
import { plot } from "./lib/display.js";
import { quick } from "./lib/quick.js";

const { cholesky, choleskySolve, diagPart, triangularSolve } = df.linalg;
const [POINTS, NOISE, STEPS] = [500, 0.2, quick ? 20 : 40];

// Noisy samples of a curve, with none between 1 and 2.5.
df.random.setSeed(1);
const curve = (x) => x.mul(2).sin().add(x.mul(0.7).cos());
const drawn = df.random.uniform([POINTS]).mul(8.5).sub(5);
const x = df.where(drawn.less(1), drawn, drawn.add(1.5));
const y = curve(x).add(df.random.normal([POINTS]).mul(NOISE));

// Their logarithms are what is fitted, so that they stay positive.
const logs = {
  length: df.variable(-1),
  height: df.variable(0),
  noise: df.variable(-0.5),
};

function covariance(a, b, { length, height }) {
  const distance = a.expandDims(1).sub(b).div(length.exp());
  return distance.square().mul(-0.5).add(height.mul(2)).exp();
}

function factor(logs) {
  const noise = df.eye(POINTS).mul(logs.noise.mul(2).exp());
  return cholesky(covariance(x, x, logs).add(noise));
}

// Minus the log marginal likelihood of a point, but for a constant.
function lossOf(logs) {
  const l = factor(logs);
  const misfit = triangularSolve(l, y).square().mean().div(2);
  return misfit.add(diagPart(l).log().mean());
}

const optimizer = new nn.Adam({ learningRate: 0.15, beta1: 0.6 });
const step = df.fn(function step() {
  const [loss, gradients] = df.valueAndGrad(lossOf)(logs);
  optimizer.apply(gradients, logs);
  return loss;
});

const predict = df.fn(function predict(at) {
  const [l, between] = [factor(logs), covariance(x, at, logs)];
  const explained = triangularSolve(l, between).square().sum(0);
  return {
    mean: choleskySolve(l, y).matmul(between),
    deviation: logs.height.mul(2).exp().sub(explained).relu().sqrt(),
  };
});

const losses = plot("Loss");
for (let i = 0; i < STEPS; i++) losses.add(i, step());
for (const [name, log] of Object.entries(logs)) {
  console.log(`${name}: ${log.exp().item().toFixed(2)}`);
}

const at = df.linspace(-6, 6, 121);
const { mean, deviation } = predict(at);
const lines = {
  mean,
  "+2σ": mean.add(deviation.mul(2)),
  "-2σ": mean.sub(deviation.mul(2)),
  truth: curve(at),
};
const posterior = plot("Posterior", { xLabel: "x" });
for (const [i, position] of at.toArray().entries()) {
  const point = Object.entries(lines).map(([name, y]) => [name, y.gather(i)]);
  posterior.add(position, Object.fromEntries(point));
}

const error = predict(x).mean.sub(curve(x)).square().mean().sqrt();
console.log(`error at the samples: ${error.item().toFixed(3)}`);

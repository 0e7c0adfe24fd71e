// Hamiltonian Monte Carlo. The sampler is written for one chain, and vmap
// runs 64 at once. Each has a seed of its own, so every run is the same.
import * as df from "defun";
import { heatmap, plot } from "./lib/display.js";

const [CHAINS, WARM_UP, SAMPLES, LEAPS, STEP] = [64, 50, 300, 12, 0.2];

// A banana: x is normal with variance 1, and y is normal around x^2 / 2 with
// variance 1/4. So y has the mean 1/2 and the variance 3/4.
function energy(position) {
  const [x, y] = position;
  return x.square().div(2).add(y.sub(x.square().div(2)).square().mul(2));
}

function leapfrog(position, momentum) {
  const kick = (p, q) => p.sub(df.grad(energy)(q).mul(STEP / 2));
  const leap = (i, q, p) => {
    const halfway = kick(p, q);
    const next = q.add(halfway.mul(STEP));
    return [i.add(1), next, kick(halfway, next)];
  };
  return df.whileLoop((i) => i.less(LEAPS), leap, [0, position, momentum]).slice(1);
}

function transition(position, seed) {
  const [first, second] = df.random.split(seed);
  const momentum = df.random.normal([2], { seed: first });
  const [proposal, finalMomentum] = leapfrog(position, momentum);
  const total = (q, p) => energy(q).add(p.square().sum().div(2));
  const gain = total(position, momentum).sub(total(proposal, finalMomentum));
  const accepted = df.random.uniform([], { seed: second }).log().less(gain);
  const next = df.where(accepted, proposal, position);
  return [next, { position: next, accepted }];
}

function chain(seed) {
  const [first, rest] = df.random.split(seed);
  const start = df.random.uniform([2], -1, 1, { seed: first });
  const seeds = df.random.split(rest, WARM_UP + SAMPLES);
  return df.scan(transition, start, seeds)[1];
}

const sample = df.fn(df.vmap(chain));
const { position, accepted } = sample(df.random.split(2024, CHAINS));

const [x, y] = position.slice([0, WARM_UP]).reshape([-1, 2]).unstack(1);
const show = (value) => value.item().toFixed(2);
console.log(`accepted: ${show(accepted.cast("float32").mean())}`);
console.log(`x: mean ${show(x.mean())}, variance ${show(x.variance())}`);
console.log(`y: mean ${show(y.mean())}, variance ${show(y.variance())}`);

const paths = plot("x in three chains");
const [a, b, c] = position.slice([0, 0, 0], [3, 100, 1]).squeeze(2).toArray();
for (const i of a.keys()) paths.add(i, { first: a[i], second: b[i], third: c[i] });

// The square from -3 to 3 across, and from 4.5 down to -1.5.
const BINS = 36;
const bin = (distance) => distance.mul(BINS / 6).clip(0, BINS - 1).cast("int32");
const cells = bin(y.neg().add(4.5)).mul(BINS).add(bin(x.add(3)));
const inside = x.abs().maximum(y.sub(1.5).abs()).less(3);
const counts = df.segmentSum(inside.cast("float32"), cells, BINS * BINS);
heatmap("Where the samples lie", counts.reshape([BINS, BINS]));

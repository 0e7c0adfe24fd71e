// One network is trained twice: on one thread, and by two replicas that each
// take half of every batch. They take the same steps, but add up the gradients
// in another order, so their weights drift apart by rounding.
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { allReduce, replicate, startWorkers } from "defun/workers";
import { progress } from "./lib/display.js";
import { loadMnist } from "./lib/mnist.js";
import { quick } from "./lib/quick.js";

const DEVICES = ["cpu:0", "cpu:1"];
const BATCH = 128;
const STEPS = quick ? 40 : 400;

const { train, test } = await loadMnist();

function fit(name, wrap) {
  df.random.setSeed(1);
  const model = new nn.Sequential([
    (x) => x.reshape([-1, 28, 28, 1]),
    new nn.Conv2D(8, 3, { activation: "relu" }),
    new nn.MaxPool2D(2),
    new nn.Conv2D(16, 3, { activation: "relu" }),
    new nn.MaxPool2D(2),
    new nn.Flatten(),
    new nn.Dense(10),
  ]);
  const optimizer = new nn.SGD({ learningRate: 0.1 });
  const step = wrap(function trainStep(rows) {
    const [images, labels] = [train.images, train.labels];
    const lossOf = (net) => {
      const logits = net.call(images.gather(rows));
      return nn.sparseSoftmaxCrossEntropy(labels.gather(rows), logits);
    };
    // In a replica, the optimizer first averages the gradients of all.
    optimizer.apply(df.grad(lossOf)(model), model);
  });

  const batches = Dataset.range(train.count)
    .shuffle(train.count, { seed: 1 })
    .repeat()
    .batch(BATCH, { dropRemainder: true });
  const bar = progress(name, STEPS);
  const times = [];
  for (const rows of batches.take(STEPS)) {
    const start = performance.now();
    step(rows);
    bar.update(times.push(performance.now() - start));
  }
  const median = times.sort((a, b) => a - b)[STEPS >> 1];
  console.log(`${name}: ${median.toFixed(1)} ms a step`);
  return { model, median };
}

const single = fit("one thread", df.fn);
// The workers stay, for Step and Profile. Idle, they do not keep Node alive.
await startWorkers({ count: 1 });
const double = fit("two replicas", (step) => replicate(step, DEVICES));
console.log(`speed-up: ${(single.median / double.median).toFixed(2)}`);

const gaps = single.model.variables.map((weights, i) =>
  weights.sub(double.model.variables[i]).abs().max(),
);
const gap = df.stack(gaps).max().item();
console.log(`rounding parted the weights by ${gap.toFixed(5)} at most`);

// Devices can also be placed by hand. In this graph, each has a colour.
const evaluate = df.fn(function evaluate(images, labels) {
  const [halves, answers] = [images.split(2), labels.split(2)];
  const counts = DEVICES.map((name, i) =>
    df.device(name, () => {
      const guesses = double.model.call(halves[i]).argMax(1);
      return guesses.equal(answers[i]).cast("int32").sum();
    }),
  );
  return allReduce(counts, "sum")[0];
});
const right = evaluate(test.images, test.labels).item();
console.log(`${((100 * right) / test.count).toFixed(1)}% right`);

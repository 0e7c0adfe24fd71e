// `fit`, against the loop that one would write by hand.
import * as df from "../../../dist/index.js";
import * as nn from "../../../dist/nn/index.js";

const BATCH = 32;
const CLASSES = 10;

/** Both sides trace a step, shuffle, and keep the mean loss and the accuracy of each epoch. */
function prepare({ examples, features, units, epochs }) {
  const x = df.random.normal([examples, features], { seed: 1 });
  const y = df.random.uniform([examples], { max: CLASSES, dtype: "int32", seed: 2 });
  const loss = nn.sparseSoftmaxCrossEntropy;
  const accuracy = new nn.Accuracy();
  const parts = () => ({
    model: new nn.Sequential([new nn.Dense(units, { activation: "relu" }), new nn.Dense(CLASSES)]),
    optimizer: new nn.Adam(),
  });

  function program() {
    const { model, optimizer } = parts();
    const options = { loss, optimizer, metrics: { accuracy }, epochs, batchSize: BATCH };
    return nn.fit(model, { x, y }, options);
  }

  function baseline() {
    const { model, optimizer } = parts();
    const step = df.fn((rows) => {
      const labels = y.gather(rows);
      const lossOf = (net) => {
        const logits = net.call(x.gather(rows), { training: true });
        accuracy.update(labels, logits);
        return loss(labels, logits);
      };
      const [value, gradients] = df.valueAndGrad(lossOf)(model);
      optimizer.apply(gradients, model);
      return value;
    });
    const history = Array.from({ length: epochs }, () => {
      const order = df.random.shuffle(df.range(examples, { dtype: "int32" })).view();
      let total = 0;
      accuracy.reset();
      for (let i = 0; i < examples; i += BATCH) total += step(order.subarray(i, i + BATCH)).item();
      return [total / (examples / BATCH), accuracy.result().item()];
    });
    step.dispose();
    return history;
  }
  return { program, baseline };
}

export const rows = [
  { examples: 2048, features: 784, units: 128, epochs: 3 },
  { examples: 2048, features: 16, units: 32, epochs: 30 },
].map((sizes) => ({
  program: `\`fit\` of a ${sizes.features}-${sizes.units}-${CLASSES} network, ${sizes.epochs} epochs of ${sizes.examples / BATCH} steps`,
  baseline: "A traced step in a loop",
  target: 1.1,
  prepare: () => prepare(sizes),
}));

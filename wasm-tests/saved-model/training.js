// A small model with every kind of state, and its training.
import * as df from "defun";
import * as nn from "defun/nn";

export const features = df.range(24).cast("float32").sin().reshape([6, 4]);
export const labels = df.tensor([0, 1, 2, 2, 1, 0], { dtype: "int32" });

/** `wrap` is applied to the step: `df.fn` traces it. */
export function trainer(wrap = df.fn) {
  const model = new nn.Sequential([
    new nn.Dense(5, { activation: "tanh" }),
    new nn.BatchNorm(),
    new nn.Dropout(0.3),
    new nn.Dense(3),
  ]);
  const optimizer = new nn.Adam({ learningRate: (step) => df.div(0.1, step.add(1).sqrt()) });
  const meanLoss = new nn.Mean();
  const step = wrap((x, y) => {
    const lossOf = () => nn.sparseSoftmaxCrossEntropy(y, model.call(x, { training: true }));
    const [loss, gradients] = df.valueAndGrad(lossOf)(model);
    optimizer.apply(gradients, model);
    meanLoss.update(loss);
    return loss;
  });
  return { model, optimizer, meanLoss, step };
}

export function train({ step }, count) {
  return Array.from({ length: count }, () => step(features, labels).item());
}

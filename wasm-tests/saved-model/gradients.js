// Models whose functions are gradients and steps of training, in the form of models.js.
import * as df from "defun";
import * as nn from "defun/nn";
import { weigh } from "../grad/differences.js";
import { PROGRAMS, X, Y } from "../grad/programs.js";
import { familyNames, readFamily } from "../reference/families.js";
import { applyCase } from "../reference/run.js";
import { readTensor } from "../reference/tensors.js";
import { int } from "../support/tensors.js";

const anySize = (x) =>
  df.spec(
    x.shape.map(() => null),
    x.dtype,
  );

export function modelOf(entries) {
  const root = Object.fromEntries(
    entries.map(([name, f, args]) => [name, df.fn(f, { inputSignature: args.map(anySize) })]),
  );
  return { root, calls: entries.map(([path, , args]) => ({ path, args })) };
}

export const gradientOf = (program, argnums) =>
  df.grad((...args) => weigh(program(...args)), { argnums });

/** The first and second gradients through each kind of control flow. */
export function controlGradients() {
  return modelOf(
    Object.entries(PROGRAMS).flatMap(([title, program]) => {
      const name = title.replace(/\W+/g, "_");
      const first = gradientOf(program, [0, 1]);
      return [
        [name, first, [X, Y]],
        [`${name}_twice`, gradientOf(first, [0, 1]), [X, Y]],
      ];
    }),
  );
}

/** The gradient of the first smooth case of each op. */
export function opGradients() {
  const entries = new Map();
  for (const family of familyNames.map(readFamily)) {
    const isFit = ({ smooth, note, outputs }) =>
      smooth && !note && /^(float|complex)/.test(family.tensors[outputs[0]]);
    for (const step of family.cases.filter(isFit).reverse()) {
      const gradient = gradientOf((...inputs) => applyCase(family, step, inputs), step.smooth);
      entries.set(step.op, [
        step.op,
        gradient,
        step.inputs.map((i) => readTensor(family.tensors[i])),
      ]);
    }
  }
  return modelOf([...entries.values()]);
}

export function trainingSteps() {
  df.random.setSeed(2);
  const model = new nn.Sequential([
    new nn.Embedding(6, 4),
    new nn.Dropout(0.2),
    new nn.MultiHeadAttention(2, 2, { useBias: false }),
    new nn.LayerNorm(),
    new nn.LSTM(3, { returnSequences: true }),
    new nn.BatchNorm(),
    new nn.GRU(3),
  ]);
  const optimizer = new nn.SGD({ learningRate: 0.1, momentum: 0.9, globalClipNorm: 1 });
  const step = (ids, labels) => {
    const lossOf = () => nn.sparseSoftmaxCrossEntropy(labels, model.call(ids, { training: true }));
    const [loss, gradients] = df.valueAndGrad(lossOf)(model);
    optimizer.apply(gradients, model);
    return loss;
  };
  const { root, calls } = modelOf([
    [
      "step",
      step,
      [
        int([
          [1, 5, 1],
          [0, 2, 5],
        ]),
        int([2, 0]),
      ],
    ],
  ]);
  root.step.concrete();
  return { root, calls: Array(3).fill(calls[0]) };
}

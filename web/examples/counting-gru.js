// A GRU learns to count in English, one character at a time. Its steps are a
// loop in the graph, and so is the sampling of new text.
import * as df from "defun";
import * as nn from "defun/nn";
import { plot, progress } from "./lib/display.js";
import { quick } from "./lib/quick.js";

const STEPS = quick ? 150 : 600;
const [BATCH, LENGTH, UNITS] = [16, 48, 96];

const SMALL = `zero one two three four five six seven eight nine ten eleven
  twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen`;
const TENS = "twenty thirty forty fifty sixty seventy eighty ninety";
const small = SMALL.split(/\s+/);
const numbers = [
  ...small,
  ...TENS.split(" ").flatMap((tens) => [
    tens,
    ...small.slice(1, 10).map((unit) => `${tens}-${unit}`),
  ]),
];
const text = `${numbers.join(" ")} `.repeat(2);
const alphabet = [...new Set(text)].sort();
const encode = (string) =>
  Int32Array.from(string, (c) => alphabet.indexOf(c));
const corpus = df.tensor(encode(text));

class Counter extends nn.Module {
  embed = new nn.Embedding(alphabet.length, 16);
  gru = new nn.GRU(UNITS, { returnSequences: true, returnState: true });
  predict = new nn.Dense(alphabet.length);

  forward(ids, { initialState }) {
    const vectors = this.embed.call(ids);
    const [outputs, state] = this.gru.call(vectors, { initialState });
    return { logits: this.predict.call(outputs), state };
  }
}

df.random.setSeed(1);
const model = new Counter();
const optimizer = new nn.Adam({
  learningRate: (step) => df.sub(1, step.div(STEPS)).mul(0.02),
  globalClipNorm: 1,
});

const trainStep = df.fn(function trainStep() {
  const max = text.length / 2;
  const starts = df.random.uniform([BATCH, 1], { max, dtype: "int32" });
  const places = starts.add(df.range(LENGTH));
  const lossOf = (net) => {
    const { logits } = net.call(corpus.gather(places));
    return nn.sparseSoftmaxCrossEntropy(corpus.gather(places.add(1)), logits);
  };
  const [loss, gradients] = df.valueAndGrad(lossOf)(model);
  optimizer.apply(gradients, model);
  return loss;
});

// One trace serves every prompt and length.
const sample = df.fn(
  function sample(prompt, length, temperature) {
    "use autograph";
    let { logits, state } = model.call(prompt.expandDims(0));
    let last = logits[0].at(-1);
    let written = df.tensorArray(df.spec([], "int32"));
    while (written.size() < length) {
      const id = df.random.categorical(last.expandDims(0) / temperature);
      ({ logits, state } = model.call(id, { initialState: state }));
      last = logits[0][0];
      written = written.push(id[0][0]);
    }
    return written.stack();
  },
  {
    inputSignature: [
      df.spec([null], "int32"),
      df.spec([], "int32"),
      df.spec([]),
    ],
  },
);
const continuation = (prompt, length) =>
  Array.from(sample(encode(prompt), length, 0.5).view(), (id) => alphabet[id])
    .join("");

const bar = progress("Training", STEPS);
const curve = plot("Loss", { log: true });
for (let step = 1; step <= STEPS; step++) {
  const loss = trainStep();
  if (step % 10 === 0) curve.add(step, { loss });
  bar.update(step);
}

for (const prompt of ["one two ", "sixty-seven sixty-eight "]) {
  console.log(`${prompt}> ${continuation(prompt, 56)}`);
}
const right = numbers.slice(2).filter((number, i) => {
  const prompt = `${numbers[i]} ${numbers[i + 1]} `;
  return continuation(prompt, number.length + 1) === `${number} `;
});
console.log(`next number: ${right.length} of ${numbers.length - 2} right`);
console.log(`traces: ${trainStep.traceCount} and ${sample.traceCount}`);

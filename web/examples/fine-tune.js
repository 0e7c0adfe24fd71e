// A Keras model that knows the digits 0 to 4 learns 5 to 9 from a few
// hundred examples: its base is frozen under a new head, then thawed.
// To start from your own model of images, drop it on the page, or in
// Node give its path.
import * as df from "defun";
import { KerasModel, load } from "defun/models";
import * as nn from "defun/nn";
import { toZip } from "defun/saved-model";
import { baseModelAddress } from "./lib/base-model.js";
import { device } from "./lib/device.js";
import { download, images, plot } from "./lib/display.js";
import { givenModel } from "./lib/given.js";
import { loadMnist } from "./lib/mnist.js";
import { quick } from "./lib/quick.js";

const EXAMPLES = 300;
const EPOCHS = quick ? 4 : 10;

const pretrained = await load(givenModel ?? baseModelAddress);
if (!(pretrained instanceof KerasModel)) {
  throw new Error("This takes a .keras file, an .h5 file or a layers model.");
}
console.log(pretrained.summary());

// All but the last layer. It shares its weights with the whole.
const base = pretrained.cut({ outputs: pretrained.layers.at(-2).name });
base.trainable = false;

// Gives the digits the size and the channels that the model takes.
const [input] = Object.values(pretrained.signatures.serving_default.inputs);
const [, height, width, channels] = input.shape;
function prepare(digits) {
  if (input.rank !== 4) return digits.reshape([-1, ...input.shape.slice(1)]);
  const size = [height, width].map((n) => (n === df.unknown ? 32 : n));
  return df.resize(digits, size).tile([1, 1, 1, channels]);
}

df.random.setSeed(1);
const model = new nn.Sequential([
  prepare,
  base,
  new nn.Flatten(),
  new nn.Dropout(0.2),
  new nn.Dense(5, { activation: "softmax" }),
]);

function fiveToNine({ images, labels }, count) {
  const rows = df.argWhere(labels.greaterEqual(5)).reshape([-1]).slice([0], [count]);
  const x = images.gather(rows).reshape([-1, 28, 28, 1]);
  return { x, y: labels.gather(rows).sub(5) };
}

const mnist = await loadMnist();
const [train, test] = [mnist.train, mnist.test].map((all) => fiveToNine(all, EXAMPLES));
const curves = plot("Accuracy", { xLabel: "epoch" });
let epochs = 0;

async function teach(stage, learningRate) {
  const history = await nn.fit(model, train, {
    loss: nn.sparseCategoricalCrossEntropy,
    optimizer: new nn.Adam({ learningRate }),
    metrics: { accuracy: new nn.Accuracy() },
    epochs: EPOCHS,
    validation: test,
    device,
    onEpoch: ({ accuracy, validation }) =>
      curves.add(++epochs, { training: accuracy, test: validation.accuracy }),
  });
  const weights = model.trainableVariables.reduce((sum, { size }) => sum + size, 0);
  const percent = (100 * history.at(-1).validation.accuracy).toFixed(1);
  console.log(`${stage}: ${weights} weights trained, ${percent}% right`);
}

await teach("The head", 0.01);

// The batch norms stay frozen, and so keep their statistics.
function freezeNorms(layer) {
  if (layer instanceof nn.BatchNorm) layer.trainable = false;
  layer.layers?.forEach(freezeNorms);
}
base.trainable = true;
freezeNorms(base);
await teach("Fine-tuned", 0.002);

const classify = df.fn((digits) => model.call(digits), {
  name: "classify",
  inputSignature: [df.spec([null, 28, 28, 1])],
});
const some = test.x.slice([0], [8]);
const labels = classify(some).argMax(1).add(5).toArray();
images("What it reads", some.squeeze(3), { labels });
download("fine-tuned.zip", await toZip({ model, classify }));

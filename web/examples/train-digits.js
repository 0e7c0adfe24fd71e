// Two networks learn to read digits. A whole step of training is one traced
// function: the batch, the loss, its gradient and the optimizer's update.
// It runs on the CPU or the GPU, as the switch above says.
import * as df from "defun";
import * as nn from "defun/nn";
import { toZip } from "defun/saved-model";
import { device, gpu } from "./lib/device.js";
import { download, drawingPad, plot, progress } from "./lib/display.js";
import { loadMnist } from "./lib/mnist.js";
import { quick } from "./lib/quick.js";

const BATCH = 32;
const EPOCHS = quick ? 1 : 8;

df.random.setSeed(1);
const { train, test } = await loadMnist();
const batches = quick ? 60 : Math.floor(train.count / BATCH);
const total = EPOCHS * batches;

const bar = progress("Training", total);
const curves = plot("Loss, and the share read right", { xLabel: "epoch" });

async function fit(name, model) {
  // A schedule is traced too, so a new rate needs no new trace.
  const learningRate = (step) => df.sub(1, step.div(total)).mul(0.003);
  const optimizer = new nn.Adam({ learningRate });
  const loss = new nn.Mean();

  // The layers and the optimizer make their variables in the first call.
  const trainStep = df.fn(function trainStep(rows) {
    const images = train.images.gather(rows);
    const labels = train.labels.gather(rows);
    const lossOf = (net) => {
      const logits = net.call(images, { training: true });
      return nn.sparseSoftmaxCrossEntropy(labels, logits);
    };
    const [value, gradients] = df.valueAndGrad(lossOf)(model);
    optimizer.apply(gradients, model);
    loss.update(value);
  });

  const accuracy = new nn.Accuracy();
  const testStep = df.fn(function testStep(rows) {
    const logits = model.call(test.images.gather(rows));
    accuracy.update(test.labels.gather(rows), logits);
  });

  for (let epoch = 0; epoch < EPOCHS; epoch++) {
    const order = df.random.shuffle(df.range(train.count)).view();
    for (let i = 0; i < batches; i++) {
      const rows = order.subarray(i * BATCH, (i + 1) * BATCH);
      await trainStep.runAsync([rows], { device });
      bar.update(epoch * batches + i + 1, `${name}, epoch ${epoch + 1}`);
      if (i % 20 < 19) continue;
      curves.add(epoch + i / batches, { [`${name} loss`]: loss.result() });
      loss.reset();
    }
    accuracy.reset();
    for (const rows of df.range(test.count).split(12)) {
      await testStep.runAsync([rows], { device });
    }
    curves.add(epoch + 1, { [`${name} right`]: accuracy.result() });
  }
  const percent = (100 * accuracy.result().item()).toFixed(1);
  console.log(`${name}: ${percent}% right, ${trainStep.traceCount} trace`);
}

const dense = new nn.Sequential([
  new nn.Dense(256, { activation: "relu" }),
  new nn.Dense(10),
]);
await fit("784-256-10", dense);

const cnn = new nn.Sequential([
  (x) => x.reshape([-1, 28, 28, 1]),
  new nn.Conv2D(8, 3, { activation: "relu" }),
  new nn.MaxPool2D(2),
  new nn.Conv2D(16, 3, { activation: "relu" }),
  new nn.MaxPool2D(2),
  new nn.Flatten(),
  new nn.Dense(10),
]);
await fit("CNN", cnn);

// The weights have stayed on the device, and the pad reads them on the CPU.
await gpu?.sync();

const classify = df.fn((pixels) => cnn.call(pixels).softmax(), {
  name: "classify",
  inputSignature: [df.spec([null, 784])],
});

// A SavedModel, which TensorFlow runs too. Drop it on this page to open it.
const signatures = { serving_default: classify };
download("digits.zip", await toZip({ cnn, classify }, { signatures }));
drawingPad("Try the CNN", classify);

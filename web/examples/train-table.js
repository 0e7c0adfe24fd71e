// A network learns the last column of a CSV file from the others:
// a class, or a number. Drop a file of your own on the page, or in
// Node give its path.
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { toZip } from "defun/saved-model";
import { csvPicker, download, plot, progress } from "./lib/display.js";
import { fruitCsv } from "./lib/fruit.js";
import { quick } from "./lib/quick.js";

// For example {skipLines: 1}, or {missing: ["NA"], defaults: {age: 0}}.
const CSV = {};
// For example {label: "price", features: ["rooms", "area"]}.
const COLUMNS = {};
const EPOCHS = quick ? 20 : 200;

async function read(source) {
  const rows = await Dataset.fromCsv(source, CSV);
  const label = COLUMNS.label ?? Object.keys(rows.elementSpec).at(-1);
  const examples = await rows.toExamples({ ...COLUMNS, label });
  // A few whole numbers, such as 0 and 1, are classes too.
  const values = [...new Set(examples.y.data())];
  if (values.length > 10 || !values.every(Number.isInteger)) {
    return { label, ...examples };
  }
  const options = { classes: true, ...COLUMNS, label };
  return { label, ...(await rows.toExamples(options)) };
}

async function train(name, source, signal) {
  const { label, x, y, features, classes } = await read(source);
  const isClass = classes.length > 0;
  console.log(`${name}: ${x.shape[0]} rows. From ${features.join(", ")}`);
  console.log(`to ${label}${isClass ? `: ${classes.join(", ")}` : ""}`);

  df.random.setSeed(1);
  const model = new nn.Sequential([
    new nn.Normalization().adapt(x),
    new nn.Dense(32, { activation: "relu" }),
    ...(isClass
      ? [new nn.Dense(classes.length, { activation: "softmax" })]
      : [new nn.Dense(1), new nn.Normalization({ invert: true }).adapt(y)]),
  ]);
  const [loss, score, metric] = isClass
    ? [nn.sparseCategoricalCrossEntropy, "accuracy", new nn.Accuracy()]
    : [nn.meanSquaredError, "error", nn.meanAbsoluteError];

  const bar = progress("Epochs", EPOCHS);
  const curves = plot("Loss", { xLabel: "epoch", log: true });
  const history = await nn.fit(model, { x, y }, {
    loss,
    optimizer: new nn.Adam({ learningRate: 0.005 }),
    metrics: { [score]: metric },
    epochs: EPOCHS,
    validation: 0.2,
    earlyStopping: { patience: 10 },
    signal,
    onEpoch({ epoch, loss, validation }) {
      curves.add(epoch, { training: loss, validation: validation.loss });
      bar.update(epoch, `${score} ${validation[score].toPrecision(3)}`);
    },
  });
  const { epoch, validation } = history.reduce((best, next) =>
    next.validation.loss < best.validation.loss ? next : best,
  );
  console.log(`Kept epoch ${epoch} of ${history.length}.`);
  console.log(`Validation ${score}: ${validation[score].toPrecision(3)}`);

  // A SavedModel, which TensorFlow runs too. It takes a row of the features.
  const predict = df.fn((features) => model.call(features), {
    name: "predict",
    inputSignature: [df.spec([null, features.length])],
  });
  const signatures = { serving_default: predict };
  download("table.zip", await toZip({ model, predict }, { signatures }));
}

// A new file ends the training on the one before.
let running;
async function start(name, source) {
  running?.abort();
  running = new AbortController();
  await train(name, source, running.signal).catch((error) => {
    if (error.code !== "Cancelled") throw error;
  });
}

csvPicker("Choose a CSV file", (file) => start(file.name, { file }));
const file = globalThis.process?.argv.slice(2).find((arg) => arg[0] !== "-");
await (file ? start(file, { file }) : start("Fruit", { text: fruitCsv() }));

// An input pipeline, from an async source to batches. Its stages are traced
// functions, and those of a parallel map run on the workers.
import * as df from "defun";
import { Dataset } from "defun/data";
import { startWorkers, workerId } from "defun/workers";
import { images } from "./lib/display.js";
import { loadMnist } from "./lib/mnist.js";
import { quick } from "./lib/quick.js";

const COUNT = quick ? 256 : 4096;

df.random.setSeed(1);
const { train } = await loadMnist();
const pool = await startWorkers({ count: 2 });

// It stands for a server that sends the numbers of rows, a page at a time.
async function* rows() {
  try {
    for (let row = 0; row < COUNT; row++) {
      if (row % 256 === 0) await new Promise((done) => setTimeout(done, 5));
      yield row;
    }
  } finally {
    console.log("source closed");
  }
}

function distort(row) {
  const digit = train.images.gather(row).reshape([28, 28]);
  const noise = df.random.normal([28, 28]).mul(0.1);
  const image = digit.add(noise).maximum(0).minimum(1);
  return { image, label: train.labels.gather(row), worker: workerId() };
}

const batches = Dataset.fromGenerator(rows, df.spec([], "int32"))
  .shuffle(100)
  .map(distort, { parallel: 8 })
  .batch(16)
  .prefetch(2);
console.log(String(batches));

// Leaving the loop early closes the source.
for await (const { image, label, worker } of batches) {
  images("A batch", image, { labels: label.toArray() });
  console.log("made by workers", worker.toArray().join(" "));
  break;
}

// A whole pass is one call. The two sums of a batch run side by side: in the
// graph of `add`, each device has a colour.
const survey = df.fn(function survey() {
  const start = { ink: df.zeros([28, 28]), digits: df.zeros([10]) };
  return batches.reduce(start, function add(sums, { image, label }) {
    return {
      ink: df.device("cpu:1", () => sums.ink.add(image.sum(0))),
      digits: df.device("cpu:2", () =>
        sums.digits.add(df.oneHot(label, 10).sum(0)),
      ),
    };
  });
});
const { ink, digits } = await survey.runAsync();
images("The mean of them all", ink.div(COUNT).reshape([1, 28, 28]));
console.log(`${digits.sum().item()} digits in one call`);

await pool.stop();

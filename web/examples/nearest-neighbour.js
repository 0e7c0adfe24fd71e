// Classifies 2,004 handwritten digits by the nearest of 7,996 others.
// The digits are from MNIST, by LeCun, Cortes and Burges.
import * as df from "defun";
import { images, progress } from "./lib/display.js";
import { loadMnist } from "./lib/mnist.js";

const BATCH = 256;
const { train, test } = await loadMnist();
const norms = train.images.square().sum(1);

// |x - t|² is |x|² - 2 x·t + |t|², and |x|² is the same for every t.
const distances = df.fn(function distances(x) {
  return norms.sub(x.matmul(train.images, { transposeB: true }).mul(2));
});

const bar = progress("Classifying", test.count);
let done = 0;
const advance = (count) => bar.update((done += count.item()));

// The signature leaves the batch size open: the short last batch is a hit.
const classify = df.fn(
  (x) => {
    const guesses = train.labels.gather(distances(x).argMin(1));
    df.host(advance, [guesses.dim(0)], [], { name: "progress" });
    return guesses;
  },
  { name: "classify", inputSignature: [df.spec([null, 784])] },
);

const batches = [];
for (let start = 0; start < test.count; start += BATCH) {
  const size = Math.min(BATCH, test.count - start);
  batches.push(classify(test.images.slice([start], [size])));
}
const guesses = df.concat(batches, 0);

const wrong = df.argWhere(guesses.notEqual(test.labels)).reshape([-1]);
const some = wrong.slice([0], [16]);
images("Some mistakes", test.images.gather(some).reshape([-1, 28, 28]), {
  labels: guesses.gather(some).toArray().map((digit) => `as ${digit}`),
});
console.log(`${test.count - wrong.size} of ${test.count} right`);
console.log("traces:", classify.traceCount);

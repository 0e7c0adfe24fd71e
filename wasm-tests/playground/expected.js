// The examples, and what each must print with `--quick`, both in Node and in the page.
import fs from "node:fs";
import path from "node:path";
import { ROOT } from "../support/scratch.js";

export const DIRECTORY = path.join(ROOT, "web/examples");

export const EXAMPLES = fs
  .readdirSync(DIRECTORY)
  .filter((name) => name.endsWith(".js"))
  .map((name) => path.basename(name, ".js"));

export const EXPECTED = {
  // 2 tanh(4.6) is 1.9996.
  "first-trace": [/top score float32\[\] 1\.999[56]/, /^2 traces$/m],
  retracing: [/byShape\s*4\s*x: float32\[4\] -> float32\[5\]/, /declared\s*1/, /relaxed\s*2/],
  // With no gain, each of three blocks adds relu(shift), 0.5 in all, to a sum of 6.
  "nested-calls": [/with gain 0: 7\.50/, /functions: block, normalize/, /10! = 3628800/],
  "host-callbacks": [/median 4\n.*\[5, -3, 0\]/, /in euros 1 and 5/, /in yen 300 and 1500/],
  subscribe: [/negated: -2/, /answer: 84/, /the effect saw 2 and 3/],
  mandelbrot: [/The whole set/, /^traces: 1$/m],
  pendulum: [/^damping: 0\.300$/m, /^traces: 1 and 1$/m],
  spectrogram: [/^notes: 500, 750, 1000 Hz$/m, /^signal to noise: 8 dB, then 2\d dB$/m],
  // The samples have a noise of 0.2, and 500 of them should take the mean far closer than that.
  "gaussian-process": [/^noise: 0\.(19|2[01])$/m, /^error at the samples: 0\.0[0-4]\d$/m],
  // The banana's own moments are 0 and 1, and 0.5 and 0.75.
  hamiltonian: [
    /^accepted: 0\.9\d$/m,
    /^x: mean -?0\.0[0-4], variance (0\.9[4-9]|1\.0[0-6])$/m,
    /^y: mean 0\.(4[6-9]|5[0-4]), variance 0\.(7\d|80)$/m,
  ],
  vocabulary: [/not good\s*5 1 0 0 0\s*-1/, /good good: 2/, /^traces: 1$/m],
  compiling: [/compiled: true/, /same result: true/],
  "resume-training": [/step \d*[05]0: 0\.\d+/, /Run it again/],
  "open-model": [/Drop a SavedModel/],
  // Chance is one in five.
  "fine-tune": [
    /^The head: 1085 weights trained, [89]\d\.\d% right$/m,
    /^Fine-tuned: 1573 weights trained, 9\d\.\d% right$/m,
  ],
  pose: [/17 of 17 joints found/, /MoveNet is by Google/],
  // TensorFlow's count.
  "nearest-neighbour": [/2004 ?\/ ?2004/, /^1896 of 2004 right$/m, /^traces: 1$/m],
  // Chance is one in ten, and for the graphs one in eight.
  "train-digits": [
    /^784-256-10: [89]\d\.\d% right, 1 trace$/m,
    /^CNN: [7-9]\d\.\d% right, 1 trace$/m,
  ],
  // Chance is one in four, and the kinds overlap.
  "train-table": [/to kind: apple, peach, pear, plum/, /^Validation accuracy: 0\.[89]\d+$/m],
  "graph-classifier": [/^[5-9]\d\.\d% right, 2 traces$/m],
  pipeline: [/made by workers [12 ]+$/m, /source closed/, /^256 digits in one call$/m],
  "data-parallel": [/rounding parted the weights by 0\.00\d+ at most/, /^[5-9]\d\.\d% right$/m],
  "counting-gru": [/^one two > three /m, /^traces: 1 and 1$/m],
};

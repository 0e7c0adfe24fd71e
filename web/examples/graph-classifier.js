// A graph convolution network tells eight families of graphs apart. Each
// batch is an object of our own class, with its own count of nodes and edges.
import * as df from "defun";
import * as nn from "defun/nn";
import { heatmap, plot, progress } from "./lib/display.js";
import { quick } from "./lib/quick.js";

const BATCH = 32;
const EPOCHS = quick ? 20 : 80;

const upTo = (n) => [...Array(n).keys()];
const path = (from, to) =>
  upTo(to - from).map((i) => [from + i, from + i + 1]);
const ring = (from, to) => [...path(from, to), [to, from]];
const spokes = (n) => upTo(n - 1).map((i) => [0, i + 1]);
const pairs = (n) => upTo(n).flatMap((i) => upTo(i).map((j) => [j, i]));
const between = (min, max) =>
  df.random.uniform([], { min, max: max + 1, dtype: "int32" }).item();

// Each gives the edges of a graph of about n nodes, from 10 to 19.
const FAMILIES = {
  cycle: (n) => ring(0, n - 1),
  star: spokes,
  wheel: (n) => [...spokes(n), ...ring(1, n - 1)],
  lollipop(n) {
    const head = between(3, n - 2);
    return [...pairs(head), ...path(head - 1, n - 1)];
  },
  hypercube: () => pairs(16).filter(([a, b]) => [1, 2, 4, 8].includes(a ^ b)),
  grid(n) {
    const width = between(2, 4);
    const height = Math.max(Math.ceil(10 / width), Math.floor(n / width));
    return pairs(width * height).filter(
      ([a, b]) => b - a === width || (b - a === 1 && b % width > 0),
    );
  },
  complete: pairs,
  ladder(n) {
    const half = n >> 1;
    const rungs = upTo(half).map((i) => [i, half + i]);
    return [...ring(0, half - 1), ...ring(half, 2 * half - 1), ...rungs];
  },
};
const NAMES = Object.keys(FAMILIES);

const generate = (count) =>
  upTo(count).map((i) => {
    const label = i % NAMES.length;
    const edges = FAMILIES[NAMES[label]](between(10, 19));
    return { label, edges, size: Math.max(...edges.flat()) + 1 };
  });

/** Several graphs as one, with each edge in both directions. */
class Graphs {
  constructor(fields) {
    Object.assign(this, fields);
  }

  static of(samples) {
    const [senders, receivers, graphIds] = [[], [], []];
    for (const [id, { edges, size }] of samples.entries()) {
      const first = graphIds.length;
      for (const [a, b] of edges) {
        senders.push(first + a, first + b);
        receivers.push(first + b, first + a);
      }
      graphIds.push(...Array(size).fill(id));
    }
    return new Graphs({
      senders: Int32Array.from(senders),
      receivers: Int32Array.from(receivers),
      graphIds: Int32Array.from(graphIds),
      labels: Int32Array.from(samples, ({ label }) => label),
    });
  }

  degrees() {
    const ones = df.onesLike(this.receivers, "float32");
    return df.segmentSum(ones, this.receivers, this.graphIds.dim(0));
  }
}

// A traced function now takes a Graphs as the tensors that it holds.
df.registerComposite(Graphs, {
  flatten: (graphs) => ({ children: { ...graphs } }),
  unflatten: (children) => new Graphs(children),
});

class Classifier extends nn.Module {
  convolutions = [256, 256].map(
    (units) => new nn.GraphConv(units, { activation: "relu" }),
  );
  readout = new nn.MeanOfNodes();
  classify = new nn.Dense(NAMES.length);

  forward(graphs) {
    const { senders, receivers, graphIds, labels } = graphs;
    let nodes = graphs.degrees().expandDims(1);
    for (const layer of this.convolutions) {
      nodes = layer.call({ nodes, senders, receivers });
    }
    const graphCount = labels.dim(0);
    const means = this.readout.call({ nodes, graphIds, graphCount });
    return this.classify.call(means);
  }
}

df.random.setSeed(1);
const [train, test] = [generate(320), Graphs.of(generate(80))];
const model = new Classifier();
const optimizer = new nn.Adam({ learningRate: 0.002 });
const loss = new nn.Mean();

// After the second size that it meets, it is traced for any size.
const trainStep = df.fn(
  function trainStep(graphs) {
    const lossOf = (net) =>
      nn.sparseSoftmaxCrossEntropy(graphs.labels, net.call(graphs));
    const [value, gradients] = df.valueAndGrad(lossOf)(model);
    optimizer.apply(gradients, model);
    loss.update(value);
  },
  { reduceRetracing: true },
);

// A row for each family, and a column for what it was taken for.
const confusion = df.fn(function confusion(graphs) {
  const guesses = model.call(graphs).argMax(1).oneHot(NAMES.length);
  return df.segmentSum(guesses, graphs.labels, NAMES.length);
});
const accuracy = () =>
  df.einsum("ii", confusion(test)).item() / test.labels.length;

const bar = progress("Training", EPOCHS);
const curve = plot("Graph families", { xLabel: "epoch" });
for (let epoch = 1; epoch <= EPOCHS; epoch++) {
  const order = df.random.shuffle(df.range(train.length)).toArray();
  loss.reset();
  for (let at = 0; at < order.length; at += BATCH) {
    trainStep(Graphs.of(order.slice(at, at + BATCH).map((i) => train[i])));
  }
  curve.add(epoch, { loss: loss.result(), right: accuracy() });
  bar.update(epoch);
}

heatmap("Taken for", confusion(test), { rows: NAMES, columns: NAMES });
const percent = (100 * accuracy()).toFixed(1);
console.log(`${percent}% right, ${trainStep.traceCount} traces`);

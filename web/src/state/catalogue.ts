// The examples, in the order of the menu. An id is the name of a file in examples/.

export const CATALOGUE: { group: string; examples: [id: string, title: string][] }[] = [
  {
    group: "Tracing",
    examples: [
      ["first-trace", "A first trace"],
      ["retracing", "Retracing, and its cures"],
      ["nested-calls", "Nested calls"],
      ["host-callbacks", "Host callbacks"],
      ["subscribe", "Subscribe, in graph mode"],
      ["mandelbrot", "AutoGraph: Mandelbrot"],
      ["pendulum", "AutoGraph: an ODE and its gradient"],
      ["vocabulary", "Vocabulary lookup"],
      ["compiling", "Compiling a hot function"],
    ],
  },
  {
    group: "Models",
    examples: [
      ["train-table", "Training on a CSV file"],
      ["nearest-neighbour", "Digits by nearest neighbour"],
      ["train-digits", "Training on digits"],
      ["graph-classifier", "Classifying graphs"],
      ["counting-gru", "A GRU learns to count"],
      ["resume-training", "Resume after a reload"],
      ["fine-tune", "Fine-tuning a Keras model"],
      ["pose", "A pretrained model finds a pose"],
      ["open-model", "Open a model"],
    ],
  },
  {
    group: "Science",
    examples: [
      ["gaussian-process", "A Gaussian process"],
      ["hamiltonian", "Monte Carlo under vmap"],
      ["spectrogram", "A spectrogram, and denoising"],
    ],
  },
  {
    group: "Data and threads",
    examples: [
      ["pipeline", "An input pipeline"],
      ["data-parallel", "Data-parallel training"],
    ],
  },
];

const sources = import.meta.glob<string>("../../examples/*.js", {
  query: "?raw",
  import: "default",
  eager: true,
});

/** Undefined if `id` is no example. */
export const sourceOf = (id: string): string | undefined => sources[`../../examples/${id}.js`];

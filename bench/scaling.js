// How the time to trace and to compile grows with the graph.
import * as df from "../dist/index.js";
import { NODE, setting } from "./results.js";

const NODES = [1000, 10000, 100000];

/** Layers of five nodes: a product with fixed weights, and then what fuses with it. */
function measureAt(nodes) {
  const weights = df.random.normal([8, 8]);
  const f = df.fn((x) => {
    for (let i = 0; i < nodes; i += 5)
      x = x
        .matmul(weights)
        .add(i / nodes)
        .tanh()
        .add(x);
    return x;
  });
  const durations = {};
  const stop = df.observe(({ type, duration }) => (durations[type] = duration));
  const before = df.configure({ compile: "always" });
  f(df.ones([2, 8]));
  df.configure(before);
  stop();
  f.dispose();
  return [nodes, durations.trace, durations.compile];
}

export function measureScaling() {
  measureAt(NODES[1]);
  const time = {
    title: "Milliseconds to trace and to compile",
    columns: ["Nodes", "Trace", "Compile"],
    rows: NODES.map(measureAt),
  };
  return { setting: setting(NODE), tables: { time } };
}

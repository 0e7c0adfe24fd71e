// A function that is hot for some shapes is compiled to WebAssembly. Choose
// Compiled above the graph to see which nodes fused, and the planned memory.
import * as df from "defun";

const weights = [0, 1, 2].map((i) =>
  df.variable(df.random.normal([64, 64]).mul(0.1), { name: `w${i}` }),
);

const swish = df.fn(function swish(x) {
  return x.div(x.neg().exp().add(1));
});

const forward = df.fn(function forward(x) {
  for (const w of weights) x = swish(x.matmul(w).mul(1.5).add(0.1));
  return x.square().mean();
});

let compiled = 0;
df.observe(({ type }) => type === "compile" && compiled++);

// The timeline marks the call at which it is compiled.
const x = df.random.normal([32, 64]);
const first = forward(x).item();
for (let i = 0; i < 1000; i++) forward(x);
console.log("compiled:", compiled > 0);
console.log("same result:", Math.abs(forward(x).item() - first) < 1e-5);

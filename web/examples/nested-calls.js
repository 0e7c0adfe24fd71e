// A traced function that is called inside another becomes one call op, and
// its graph is stored once. Double-click a call in the graph to open it.
import * as df from "defun";

const gain = df.variable(1, { name: "gain" });
const shift = df.tensor([0.5, 0, -0.5]);

const normalize = df.fn(function normalize(x) {
  const centred = x.sub(x.mean());
  return centred.div(centred.square().mean().sqrt());
});

// What a callback closes over is captured, through any depth of calls.
const block = df.fn(function block(x) {
  return x.add(normalize(x).mul(gain).add(shift).relu());
});

const network = df.fn(function network(x) {
  return block(block(block(x))).sum();
});

const x = df.tensor([1, 2, 3]);
console.log("with gain 1:", network(x).item().toFixed(2));
gain.assign(0); // a variable is read at each run, so this needs no new trace
console.log("with gain 0:", network(x).item().toFixed(2));

const { graph } = network.traces[0];
console.log("functions:", graph.functions.map((f) => f.name).join(", "));

// With both signatures given, a function can call itself on tensors.
const int = df.spec([], "int32");
const factorial = df.fn(
  (n) => df.cond(n.greater(1), () => n.mul(factorial(n.sub(1))), () => n),
  { name: "factorial", inputSignature: [int], outputSignature: int },
);
console.log("10! =", factorial(10).item());

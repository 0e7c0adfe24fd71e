// df.fn runs a callback once, on symbolic tensors, and records what it does
// as a graph. Later calls with the same dtypes and shapes run only the graph.
import * as df from "defun";

const weights = df.variable([[0.5, -1], [2, 0.25]], { name: "weights" });

const dense = df.fn(function dense(x) {
  return x.matmul(weights).add(0.1).tanh();
});

const predict = df.fn(function predict(x) {
  console.log("tracing for", x); // JavaScript runs only while tracing
  const scores = dense(x).mul(2);
  df.host(report, [scores.max()], [], { name: "report" }); // at every call
  return scores.softmax();
});

function report(top) {
  console.log("top score", top);
}

predict(df.tensor([[1, 2]])); // traces, then runs
predict(df.tensor([[-3, 1]])); // the same signature: a hit
console.log(predict(df.tensor([[1, 0], [0, 1]]))); // a new shape: a new trace
console.log(predict.traceCount, "traces");

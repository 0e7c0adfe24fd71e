// Each new signature costs a trace. The Traces pane says what changed.
import * as df from "defun";
import { table } from "./lib/display.js";

// 1. A shape is part of the signature.
const total = (x) => x.sum();
const byShape = df.fn(total, { name: "byShape" });

// Cure: say that the size may vary, or let defun find that out.
const declared = df.fn(total, {
  name: "declared",
  inputSignature: [df.spec([null])],
});
const relaxed = df.fn(total, { name: "relaxed", reduceRetracing: true });

for (const size of [2, 3, 4, 5]) {
  for (const f of [byShape, declared, relaxed]) f(df.ones([size]));
}

// 2. So is the value of a JavaScript number, wherever it is.
const decay = (x, options) => x.mul(options.rate);
const byNumber = df.fn(decay, { name: "byNumber" });

// Cure: pass a tensor.
const byTensor = df.fn(decay, { name: "byTensor" });

for (const rate of [0.9, 0.8, 0.7]) {
  byNumber(df.ones([2]), { rate, label: "decay" });
  byTensor(df.ones([2]), { rate: df.tensor(rate), label: "decay" });
}

table(
  "How often each was traced",
  [byShape, declared, relaxed, byNumber, byTensor].map((f) => ({
    function: f.name,
    traces: f.traceCount,
    "last reason": f.traces.at(-1).reason,
  })),
);

// In graph mode you build a graph first, and then run parts of it.
// subscribe edits one, so that an effect runs whenever a tensor is used.
import * as df from "defun";
import { showGraph } from "./lib/display.js";

const graph = new df.Graph();
const { x, sum, negated, answer } = graph.build(() => {
  const x = df.placeholder(df.spec([]), { name: "x" });
  const sum = x.add(1);
  const negated = sum.neg();
  // This takes nothing from the sum, but waits for it.
  const answer = df.controlDependencies([sum], () => x.mul(42));
  return { x, sum, negated, answer };
});
showGraph("Before subscribe", graph);

// Each consumer of the sum, by a control edge too, is moved to an identity
// that waits for the effect.
const seen = [];
const watch = (value) => seen.push(value.item());
df.subscribe(sum, (t) => df.host(watch, [t], [], { name: "watch" }));
showGraph("After subscribe", graph);

console.log("negated:", graph.run(negated, [[x, 1]]).item());
console.log("answer:", graph.run(answer, [[x, 2]]).item());
console.log("the effect saw", seen.join(" and "));

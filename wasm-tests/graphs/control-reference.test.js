// The ops whose attributes are functions, against what TensorFlow did with the same functions.
import assert from "node:assert/strict";
import { it } from "node:test";
import * as df from "defun";
import { applyAll, ops } from "../../dist/core.js";
import { expected } from "../reference/families.js";
import { plain } from "../support/tensors.js";

const VECTOR = df.spec([null]);
const graphOf = (callback, ...specs) => df.fn(callback).concrete(...specs).graph;
const branches = [(x) => x.mul(2), (x) => x.slice(0, 1), (x) => x.neg()].map((f) =>
  graphOf(f, VECTOR),
);

it("If takes any tensor as its predicate", () => {
  const attrs = { then_branch: branches[0], else_branch: branches[1] };
  for (const { predicate, x, result } of expected("control", "if")) {
    assert.deepEqual(
      plain(applyAll(ops.If, [predicate, x], attrs)),
      plain([result]),
      String(predicate),
    );
  }
});

it("Case takes the last branch for an index out of range", () => {
  for (const { index, x, result } of expected("control", "case")) {
    assert.deepEqual(plain(applyAll(ops.Case, [index, x], { branches })), plain([result]));
  }
});

it("While lets its state grow", () => {
  const specs = [df.spec([], "int32"), VECTOR];
  const cond = graphOf((n) => n, ...specs);
  const body = graphOf((n, x) => [n.sub(1), df.concat([x, x.mul(2)])], ...specs);
  for (const { state, result } of expected("control", "while")) {
    assert.deepEqual(plain(applyAll(ops.While, state, { cond, body })), plain(result));
  }
});

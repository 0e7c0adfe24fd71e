// Each allocation of the core fails in turn. The call gives ResourceExhausted or its right result,
// nothing leaks, and the next call works.
import { it } from "node:test";
import * as df from "defun";
import { load, toFiles } from "defun/saved-model";
import { int } from "../support/tensors.js";
import { inTier } from "../support/tiers.js";
import { cube, sweep } from "./allocations.js";

it("in eager ops", () =>
  sweep(() => {
    const words = df.strings.split(["a b", "c"]);
    const ids = df.sparse
      .toDense(df.lookupTable({ text: "a\nb\nc" }).lookup(words))
      .cast("float32");
    return df.variable(ids).assignAdd(ids.matmul(ids)).sum(0);
  }, [4, 3]));

it("in tracing and running", () =>
  sweep(() => {
    let count;
    const inner = df.fn((x, { by }) => x.mul(by), { reduceRetracing: true, maxTraces: 1 });
    const f = df.fn((x, v) => {
      count ??= df.variable(df.tensor(1).neg());
      const grown = df.whileLoop(
        (y) => y.dim(0).less(3),
        (y) => [df.concat([y, inner(y, { by: 2 })])],
        [x],
      )[0];
      const [total] = df.scan((sum, y) => [sum.add(y), sum], count.assignAdd(v), grown);
      return df.cond(
        total.greater(0),
        () => df.host((y) => y, [total], df.spec([])),
        () => 0,
      );
    });
    const result = f(df.tensor([1]), df.variable(2));
    return [result, String(f.traces[0].graph).length > 0, f.traces[0].graph.toDot().length > 0];
  }, [10, true, true]));

it("in compiled attention", () =>
  sweep(() => {
    const f = df.fn((x, length) => {
      const seen = x.slice(0, df.stack([length, -1]));
      const scores = df.matmul(x, seen, { transposeB: true });
      return df
        .where(df.bandPart(df.ones([5, 1], { dtype: "bool" }), -1, 0), scores, 0)
        .softmax()
        .matmul(seen)
        .sum();
    });
    return inTier("always", () => f(df.ones([5, 2]), int(4))).result;
  }, 10));

it("in fused loops and their lists", () => {
  const step = (y, x) => [y.mul(x).cumsum(0), y];
  const slope = df.grad((xs) => df.scan(step, df.ones([1]), xs)[1].sum());
  const xs = df.ones([7, 1]);
  return sweep(() => df.fn(slope)(xs).reshape([7]), [6, 5, 4, 3, 2, 1, 0]);
});

it("in moving a sequence out of a loop, and summing its gradient in a branch", () => {
  const loss = (xs) => {
    const step = (i, sum) => {
      const more = df.cond(
        i.less(1),
        () => xs.gather(i),
        () => sum,
      );
      return [i.add(1), xs.neg().gather(i).add(more.mul(3))];
    };
    return df.whileLoop((i) => i.less(2), step, [int(0), df.tensor(0)])[1];
  };
  const xs = df.ones([65]);
  return sweep(
    () => inTier("never", () => df.fn(df.grad(loss))(xs)).result.slice([0], [3]),
    [6, -1, 0],
  );
});

it("in recursion", () =>
  sweep(() => {
    const one = int(1);
    const f = df.fn((n) => df.switchCase(n, [() => n, () => f(n.sub(1)).add(one)]), {
      inputSignature: [df.spec([], "int32")],
      outputSignature: df.spec([], "int32"),
    });
    return f(3);
  }, 3));

it("in graph mode", () =>
  sweep(() => {
    const graph = new df.Graph();
    const [x, y] = graph.build(() => {
      const x = df.placeholder(df.spec([]));
      return [x, df.device("cpu:0", () => df.controlDependencies([x.abs()], () => x.neg()))];
    });
    df.subscribe(x, (t) => df.host(() => {}, [t], []));
    return graph.run(y, [[x, 2]]);
  }, -2));

it("in eager gradients", () => sweep(() => df.grad(cube)(df.tensor(2)), 12));

it("in traced gradients", () => sweep(() => df.fn(df.grad(cube))(df.tensor(2)), 12));

it("in compiling and freezing", () =>
  sweep(() => {
    const w = df.variable([
      [1, 2],
      [3, 4],
    ]);
    const f = df.fn((x) => cube(x.matmul(w).add(1).relu().sum()));
    const x = df.tensor([[1, 0]]);
    return inTier("always", () => [f(x), df.freeze(f.concrete(x))(x)]).result;
  }, [125, 125]));

it("in saving and loading", () =>
  sweep(async () => {
    const root = { v: df.variable(3), table: df.lookupTable({ text: "a\nb" }) };
    root.f = df.fn((word) => root.table.lookup(word).cast("float32").add(root.v), {
      inputSignature: [df.spec([], "string")],
    });
    return (await load(await toFiles(root))).f("b");
  }, 4));

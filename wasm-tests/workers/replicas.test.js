// One step on several devices.
import assert from "node:assert/strict";
import { after, before, it } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { allReduce, perReplica, replicate, startWorkers, workerId } from "defun/workers";
import { assertClose, assertRefused } from "../support/assertions.js";
import { int, plain } from "../support/tensors.js";

const TWO = ["cpu:1", "cpu:2"];
let pool;
before(async () => (pool = await startWorkers({ count: 2 })));
after(() => pool.stop());

it("each replica gets its share of the rows, and all of the rest", () => {
  const step = replicate(({ x }, scale, n) => ({ y: x.mul(scale).add(n), on: workerId() }), TWO);
  assert.deepEqual(plain(step({ x: df.tensor([1, 2, 3, 4]) }, df.tensor(10), 1)), [
    { y: [11, 21], on: 1 },
    { y: [31, 41], on: 2 },
  ]);
});

it("allReduce combines a structure across the replicas, round after round", () => {
  const step = replicate(
    (x) => {
      const [total] = df.whileLoop(
        (_, i) => i.less(50),
        (sum, i) => [sum.add(allReduce(x, "sum")), i.add(1)],
        [df.zerosLike(x), 0],
      );
      return [total, ...["mean", "min", "max", "prod"].map((how) => allReduce([{ x }], how)[0].x)];
    },
    ["cpu:0", ...TWO],
  );
  const wanted = [[450], [3], [1], [6], [12]];
  assert.deepEqual(plain(step(df.tensor([1, 2, 6]))), [wanted, wanted, wanted]);
});

it("replicas combine complex numbers, in allReduce and in a variable", () => {
  const total = df.variable({ re: 1, im: 1 });
  const step = replicate((z) => {
    total.assignAdd(z.sum());
    return allReduce(z, "mean");
  }, TWO);
  for (const mean of step(df.complex([1, 3], [2, -6]))) assertClose(mean, [{ re: 2, im: -2 }]);
  assertClose(total.read(), { re: 3, im: -1 });
});

function train(wrap, reduce) {
  df.random.setSeed(1);
  const model = new nn.Sequential([new nn.Dense(16, { activation: "tanh" }), new nn.Dense(3)]);
  const [optimizer, meanLoss] = [new nn.Adam({ learningRate: 0.01 }), new nn.Mean()];
  const step = wrap((x, labels) => {
    const [loss, grads] = df.valueAndGrad((m) => nn.sparseSoftmaxCrossEntropy(labels, m.call(x)))(
      model,
    );
    optimizer.apply(reduce(grads), model);
    meanLoss.update(loss);
  });
  const x = df.random.normal([32 * 30, 5], { seed: 2 });
  const batches = Dataset.fromTensorSlices([x, x.slice([0, 0], [-1, 3]).argMax(1)]).batch(32);
  for (const batch of batches) step(...batch);
  return [...model.variables, meanLoss.result(), optimizer.iterations];
}

for (const [name, reduce] of [
  ["with allReduce", (g) => allReduce(g, "mean")],
  ["by the optimizer alone", (g) => g],
]) {
  it(`two replicas train as one does on the doubled batch, ${name}`, () => {
    const single = train(df.fn, (grads) => grads);
    const double = train((step) => replicate(df.fn(step), TWO), reduce);
    for (const [i, value] of single.entries()) assertClose(double[i], value, 1e-4);
    assert.equal(double.at(-1).item(), 30);
  });
}

it("a variable that the replicas assign differently ends as their mean", () => {
  const [level, count] = [df.variable(0), df.variable(int(0))];
  replicate((x, v) => void [v.assignAdd(x.sum()), count.assignAdd(1)], TWO)(
    df.tensor([1, 4]),
    level,
  );
  assert.deepEqual(plain([level, count]), [2.5, 1]);
});

it("replicas draw different random numbers, which repeat under a seed", () => {
  const step = replicate(() => df.random.uniform([]), TWO);
  const draw = () => {
    df.random.setSeed(9);
    return plain([...step(), ...step()]);
  };
  assert.equal(new Set(draw()).size, 4);
  assert.deepEqual(draw(), draw());
});

it("shards feed replicas inside one call, with batches of different sizes", () => {
  const shards = Dataset.zip(Dataset.range(7).batch(2).distribute(TWO));
  const step = replicate((x) => allReduce(x.sum()), TWO);
  const epoch = df.fn(() =>
    shards.reduce(int(0), (sum, parts) => sum.add(step(perReplica(parts))[1])),
  );
  assert.equal(epoch().item(), 21);
});

it("an error on one replica reaches the caller, releases the others and changes nothing", () => {
  const boom = new Error("boom");
  const calls = df.variable(0);
  const step = replicate((x) => {
    calls.assignAdd(1);
    df.host(
      (x) => {
        if (x.item() < 0) throw boom;
      },
      [x],
      [],
    );
    return allReduce(int(6).floorDiv(x));
  }, TWO);
  assert.throws(
    () => step(int([1, -1])),
    (error) => error === boom,
  );
  assertRefused(() => step(int([0, 1])), /on cpu:1: floorDiv/);
  assert.deepEqual(plain([step(int([2, 3])), calls]), [[[5], [5]], 1]);
});

it("replicas that do not make the same calls get an error, not a deadlock", () => {
  const step = replicate(
    (x) =>
      df.cond(
        x.sum().greater(0),
        () => allReduce(x),
        () => x,
      ),
    TWO,
  );
  assertRefused(
    () => step(df.tensor([1, -1])),
    /replica 1 did not make this call/,
    "FailedPrecondition",
  );
  const sum = replicate((x) => allReduce(x), TWO);
  assertRefused(
    () => sum(perReplica([df.ones([1]), df.ones([2])])),
    /float32\[1\] and another float32\[2\]/,
  );
});

it("it runs under runEagerly, and under runAsync with async callbacks", async () => {
  const step = replicate((x) => allReduce(df.host(async (x) => x, [x], df.spec([1]))), TWO);
  assert.deepEqual(plain(await step.runAsync([df.tensor([1, 2])])), [[3], [3]]);
  const settings = df.configure({ runEagerly: true });
  try {
    assert.deepEqual(plain(replicate(workerId, TWO)()), [1, 2]);
  } finally {
    df.configure(settings);
  }
});

it("bad arguments are refused", () => {
  const step = replicate((x) => x, TWO);
  assertRefused(() => step(df.ones([3])), /float32\[3\] does not divide among 2 replicas/);
  assertRefused(() => step(perReplica([df.ones([1])])), /expected 2 values/);
  assertRefused(() => step(perReplica([df.ones([1]), int([1])])), /differ in dtype/);
  assertRefused(() => replicate(() => 1, ["cpu:3"]), /no device cpu:3/, "NotFound");
});

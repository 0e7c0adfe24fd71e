// A program for overflow.test.js. It makes calls at every depth near the end of JavaScript's stack,
// so that they overflow it at each point of their way, and checks after each that the core works.
import assert from "node:assert/strict";
import * as df from "defun";
import { Dataset } from "defun/data";
import { allReduce, replicate, startWorkers } from "defun/workers";
import { core } from "../../dist/core.js";

const devices = ["cpu:0", ...(process.argv[2] ? (await startWorkers({ count: 1 })).devices : [])];

const one = df.ones([4]);
const large = df.ones([128, 128]);
const [added, assigned, replicated] = [one, one, one].map((x) => df.variable(x));
const loop = (x) =>
  df.whileLoop(
    (i) => i.less(2),
    (i, y) => [i.add(1), y.softmax().mul(4)],
    [0, x],
  )[1];
const traced = df.fn(loop);
const placed = df.fn((x) => df.device(devices.at(-1), () => traced(x)));
const step = replicate(() => {
  replicated.assignAdd(one);
  return allReduce(one, "mean");
}, devices);
const calling = replicate(() => {
  df.host(() => {}, [], []);
  return replicated.assignAdd(one).read().sign();
}, devices);
const endless = () =>
  Dataset.range(1e9)
    .map(() => one.softmax().mul(4))
    .prefetch(2)
    .iterator();
let iterator = endless();

/** An iterator that was cut off may be lost, but must say so. */
function next() {
  try {
    return iterator.next();
  } catch (error) {
    if (error.code !== "DataLoss" || !/stack overflow/.test(error.message)) throw error;
    iterator = endless();
    return iterator.next();
  }
}

/** Each gives a tensor of ones. */
const CALLS = {
  concat: () => df.concat([one, one]).slice([0], [4]),
  assignAdd: () => added.assignAdd(one).read().sign(),
  assign: () => assigned.assign(one).read(),
  "a shared kernel": () => large.matmul(large).max().div(128).mul(one),
  "a compiled function": () => traced(one),
  "a device": () => placed(one),
  replicas: () => step()[0],
  "replicas with a callback": () => calling()[0],
  "an iterator": next,
};

/** Calls `f` with `words` words of the stack taken by arguments. Gives the overflow, if any. */
function attempt(words, f) {
  try {
    Reflect.apply(f, null, Array(words));
  } catch (error) {
    if (error instanceof RangeError) return error;
    throw error;
  }
}

// Compiling it takes stack, so that is done first.
const nothing = () => {};
nothing();

/** The most words that arguments can take. */
function room() {
  let most = 0;
  for (let more = 1 << 17; more > 0; more >>= 1) if (!attempt(most + more, nothing)) most += more;
  return most;
}

const stackTop = core.emscripten_stack_get_current();
const inCore = {};
for (const [name, call] of Object.entries(CALLS)) {
  for (let i = 0; i < 20; i++) call();
  inCore[name] = 0;
  for (let words = room(), error; (error = attempt(words, call)); words -= 3) {
    if (/^ +at .*wasm/m.test(error.stack)) inCore[name]++;
    assert.deepEqual(call().toArray(), [1, 1, 1, 1], name);
    assert.equal(core.emscripten_stack_get_current(), stackTop, name);
  }
}
assert.deepEqual((await step.runAsync([]))[0].toArray(), [1, 1, 1, 1]);

// Computing a result again lifts memoryLimit, which must come back.
let lost;
function loseResult() {
  do {
    lost = large.add(1).mul(2);
    df.configure({ memoryLimit: 1 });
    df.configure({ memoryLimit: 1e7 });
  } while (lost.storage.hasArray);
}
const read = () => lost.data();
loseResult();
read();
loseResult();
for (let words = room(); attempt(words, read); words -= 3) {
  assert.throws(() => df.ones([4e6]), /memoryLimit/);
  assert.equal(read()[0], 4);
  loseResult();
}
console.log(JSON.stringify(inCore));

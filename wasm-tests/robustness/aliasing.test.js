// defun keeps nothing that the caller may change: each program gives the same answer when every array
// that it passed or was given is overwritten after each call.
import assert from "node:assert/strict";
import { test } from "node:test";
import * as df from "defun";
import { Dataset } from "defun/data";
import * as nn from "defun/nn";
import { load, restore, toFiles, toZip } from "defun/saved-model";
import fc from "fast-check";
import { plain } from "../support/tensors.js";

const isContainer = (value) =>
  Array.isArray(value) || value instanceof Map || value?.constructor === Object;

/** Fills the typed arrays in a structure, and empties its containers. */
function scribble(value) {
  if (ArrayBuffer.isView(value)) value.fill(value instanceof BigInt64Array ? 77n : 77);
  if (!isContainer(value) || Object.isFrozen(value)) return;
  for (const item of value instanceof Map ? value.values() : Object.values(value)) scribble(item);
  if (value instanceof Map) value.clear();
  else if (Array.isArray(value)) value.length = 0;
  else for (const key of Object.keys(value)) delete value[key];
}

function copy(value) {
  if (ArrayBuffer.isView(value)) return value.slice();
  if (Array.isArray(value)) return value.map(copy);
  if (value instanceof Map) return new Map([...value].map(([key, item]) => [key, copy(item)]));
  if (!isContainer(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, copy(item)]));
}

// A program makes its calls through one of these.
const politely = (f, ...args) => f(...args);

function rudely(f, ...args) {
  const result = f(...args);
  const kept = copy(result);
  scribble(args);
  scribble(result);
  return kept;
}

const floats = (k) => Float32Array.of(k, k + 1, k + 2, k + 3);
const scaled = df.fn((x, by) => x.mul(by));
const nested = df.fn(({ x, parts }) => [x.mul(parts[0]), x.add(parts[1])]);
const signed = df.fn((x, by) => x.mul(by), { inputSignature: [df.spec([4]), df.spec([4])] });
const custom = df.customGradient((x, by) => [
  [x.mul(by), x],
  ([dy, dx]) => [dy.mul(by).add(dx), null],
]);

/** Each takes a float32[4] to another, given a way to call and a small number. */
const STEPS = {
  unstack: (call, x) => call(df.stack, call(df.unstack, x).reverse()),
  split: (call, x) => call(df.concat, call(df.split, x, [1, 3]).reverse()),
  iterate: (call, x) => call(df.stack, call(Array.from, x).reverse()),
  topK: (call, x) => call(df.topK, x, 4).values,
  moments: (call, x) => x.mul(call(df.moments, x, [0], { keepDims: true }).mean),
  typed: (call, x, k) => call(df.mul, x, floats(k)),
  plain: (call, x, k) => call(df.add, x, [k, 1, 2, 3]),
  tensor: (call, x, k) => x.mul(call(df.tensor, floats(k), { shape: [4] })),
  gather: (call, x, k) => call(df.gather, x, Int32Array.of(k, 0, 1, k)),
  layout: (call, x) => call(df.transpose, call(df.reshape, x, [2, 2]), [1, 0]).reshape([4]),
  pad: (call, x) => call(df.slice, call(df.pad, x, [[1, 1]]), [2], [4]),
  addN: (call, x, k) => call(df.addN, [x, floats(k), x]),
  conv: (call, x, k) =>
    call(df.conv2d, x.reshape([1, 2, 2, 1]), [[[[k]]]], { strides: [1, 1] }).reshape([4]),
  call: (call, x, k) => call(scaled, x, floats(k)),
  structure: (call, x, k) => df.addN(call(nested, { x, parts: [floats(k), floats(1)] })),
  signature: (call, x, k) => call(signed, x, floats(k)),
  concrete: (call, x, k) => call(signed.concrete(), x, floats(k)),
  custom: (call, x, k) => df.addN(call(custom, x, floats(k))),
  host: (call, x, k) => {
    const outputs = [df.spec([4])];
    return call(df.host, (a, b) => [a.mul(b)], [x, floats(k)], outputs, { gradient: "auto" })[0];
  },
  cond: (call, x, k) =>
    call(
      df.cond,
      df.tensor(k > 1),
      () => [x.mul(2)],
      () => [x.sin()],
    )[0],
  loop: (call, x, k) =>
    call(
      df.whileLoop,
      (i) => i.less(2),
      (i, y, by) => [i.add(1), y.mul(by), by],
      [0, x, floats(k)],
    )[1],
  scan: (call, x, k) =>
    call(df.scan, (sum, [a, b]) => [sum.add(a), sum.mul(b)], 1, [x, floats(k)])[1],
  list: (call, x, k) => {
    const list = call(
      (rows) =>
        df
          .tensorArray(df.spec([4]))
          .push(x)
          .push(rows),
      floats(k),
    );
    return call((at) => list.gather(at), [1, 0]).prod(0);
  },
  inner: (call, x, k) =>
    call(
      df.grad((a, b) => a.square().mul(b).sum()),
      x,
      floats(k),
    ),
};

const USES = {
  value: (f, x) => f(x),
  traced: (f, x) => df.fn(f)(x),
  gradient: (f, x) => df.grad((y) => f(y).sum())(x),
  "traced gradient": (f, x) => df.fn(df.grad((y) => f(y).sum()))(x),
  "late pullback": (f, x) => df.vjp(f, x)[1](floats(1)),
};

test("random programs do not see what is done to their arrays after each call", () => {
  const step = fc.tuple(fc.constantFrom(...Object.keys(STEPS)), fc.integer({ min: 0, max: 3 }));
  const agrees = (steps, use) => {
    const [expected, actual] = [politely, rudely].map((call) => {
      const f = (x) => steps.reduce((y, [name, k]) => STEPS[name](call, y, k), x);
      return plain(USES[use](f, df.tensor([0.5, -1, 2, 1.5])));
    });
    assert.deepEqual(actual, expected);
  };
  for (const use of Object.keys(USES)) for (const name in STEPS) agrees([[name, 2]], use);
  const programs = fc.array(step, { minLength: 2, maxLength: 5 });
  fc.assert(fc.property(programs, fc.constantFrom(...Object.keys(USES)), agrees), {
    seed: 7,
    numRuns: 100,
  });
});

test("one buffer that is refilled for each call gives each call's gradient", () => {
  const batch = new Float32Array(1);
  const loss = df.fn((w, x) => w.mul(x).sum());
  const total = (w) => df.addN([1, 2, 3].map((k) => loss(w, batch.fill(k))));
  assert.equal(df.grad(total)(1).item(), 1 + 2 + 3);
});

test("a callback that refills its caller's buffer while it is traced does not change the call", () => {
  const buffer = Float32Array.of(1, 2);
  const f = df.fn((x) => {
    buffer.fill(9);
    return x.mul(2);
  });
  assert.deepEqual(f(buffer).toArray(), [2, 4]);
});

/** Each makes something, and gives a function that looks at it. */
const OBJECTS = {
  variable: (call) => {
    const v = call(df.variable, floats(1));
    call((x) => v.assignAdd(x), floats(2));
    return () => call(() => [v.data(), v.toArray(), v.shape]);
  },
  strings: (call) => {
    const text = call(df.tensor, [Uint8Array.of(104, 105)], { dtype: "string" });
    return () => call(() => [text.bytes(), text.data(), text.view()]);
  },
  table: (call) => {
    const fromText = call(df.lookupTable, { text: Uint8Array.of(97, 10, 98) });
    const fromKeys = call(df.lookupTable, { keys: ["b"], values: Int32Array.of(5) });
    return () => [fromText.lookup("b"), fromKeys.lookup("b"), call(() => fromKeys.export())];
  },
  sparse: (call) => {
    const s = call(df.sparse.tensor, {
      indices: [[1]],
      values: Float32Array.of(4),
      shape: [3],
    });
    return () => [df.sparse.toDense(s), call(() => s.shape)];
  },
  function: (call) => {
    const f = call(df.fn, (x) => x, { inputSignature: [call(df.spec, [2])] }).concrete();
    return () => [f.signature, call(() => f.parameters).length, call(() => f.graph.nodes).length];
  },
  gradient: (call) => {
    const f = call(df.grad, (a, b) => a.mul(b), { argnums: [1, 0] });
    return () => f(2, 3);
  },
  steps: (call) => {
    const steps = call(signed.concrete().debug, floats(1), floats(2));
    return () => [...steps].map(({ outputs }) => outputs);
  },
  run: (call) => {
    const running = call(scaled.runAsync, [floats(1), floats(2)]);
    return () => running;
  },
  dataset: (call) => {
    const rows = call(Dataset.fromTensorSlices, { a: floats(1), b: [1, 2, 3, 4] });
    const zipped = call(Dataset.zip, [rows, rows]);
    return () => [...zipped].map((element) => call(() => element));
  },
  model: (call) => {
    const layers = [new nn.Dense(1, { initializer: (shape) => call(df.ones, shape) })];
    const model = call((given) => new nn.Sequential(given), layers);
    return () => [model.call([[1, 2]]), call(() => model.variables).length];
  },
};

for (const [name, make] of Object.entries(OBJECTS)) {
  test(`${name}: what was made does not see what is done to its arrays`, async () => {
    const lookTwice = async (look) => plain([await look(), await look()]);
    assert.deepEqual(await lookTwice(make(rudely)), await lookTwice(make(politely)));
  });
}

test("a model does not share its bytes with the caller, in either direction", async () => {
  const constant = df.tensor(Array.from({ length: 64 }, (_, i) => i));
  const table = df.lookupTable({ text: "a\nb" });
  const v = df.variable([1, 2]);
  const f = df.fn(() => [constant.sum(), table.lookup("b"), v.read()], { inputSignature: [] });
  const expected = [2016, 1n, [1, 2]];
  for (const write of [toFiles, toZip]) {
    const files = await write({ f, v });
    const [loading, again] = [load(files), { v: df.variable([0, 0]) }];
    const restoring = restore(again, files, { partial: true });
    scribble(files);
    await restoring;
    assert.deepEqual(plain((await loading).f()), expected);
    assert.deepEqual(plain([again.v, f()]), [[1, 2], expected]);
  }
});

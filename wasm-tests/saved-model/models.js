// Models to save, for the round trip and for real TensorFlow. Each gives `{root, signatures, calls}`,
// and gives the same at each call.
import * as df from "defun";
import * as nn from "defun/nn";
import { load } from "defun/saved-model";
import fc from "fast-check";
import { convert } from "../autograph/support.js";
import { programs } from "../programs/arbitrary.js";
import { instantiate } from "../programs/interpreter.js";
import { familyNames, readFamily } from "../reference/families.js";
import { applyCase } from "../reference/run.js";
import { readTensor } from "../reference/tensors.js";
import { int } from "../support/tensors.js";
import { differences } from "./differences.js";
import { controlGradients, opGradients, trainingSteps } from "./gradients.js";
import { linearAlgebra } from "./linear-algebra.js";
import { quantizedWeights } from "./quantized.js";
import { callsIn, FIXTURES, find, fixture } from "./recorded.js";
import { features, labels, train, trainer } from "./training.js";

const { tensor, spec } = df;
const call = (path, ...args) => ({ path, args });
const taking = (specs, callback) => df.fn(callback, { inputSignature: specs });

function functions() {
  const scale = df.variable(2, { name: "the scale" });
  const hidden = df.variable(int(0));
  const offset = tensor([10, 20]);
  const double = taking([spec(null)], (x) => x.mul(scale));
  const root = Object.assign(
    taking([spec([null])], (x) => double(x).add(1)),
    {
      double,
      state: { scale, words: df.variable(["a", "", "grüß\0"]), list: [7, df.variable([true])] },
      structured: df.fn(([n, [{ a }, y]], { training } = {}) => {
        const total = a.mul(n - 4).add(y);
        return { b: training ? total.neg() : total, a: [total, null, a] };
      }),
      count: taking([], () => [hidden.assignAdd(1), root.state.words]),
      shift: df.fn((x, y) => x.sub(y).add(offset)).concrete(spec([]), spec([2])),
      dense: taking([df.sparse.spec([2, null])], (x) => df.sparse.toDense(x)),
      named: taking([{ b: spec([]), a: spec([null]) }], ({ a, b }) => ({ z: a, y: a.mul(b) })),
    },
  );
  const items = [6, [{ a: tensor(10) }, tensor(11)]];
  root.structured(items);
  root.structured(items, { training: true });
  const entries = df.sparse.tensor({ indices: [[1, 2]], values: [5], shape: [2, 3] });
  return {
    root,
    signatures: { serving_default: root, count: root.count, shift: root.shift, named: root.named },
    calls: [
      call("", tensor([1, 2])),
      call("double", tensor([[3]])),
      call("structured", items),
      call("structured", items, { training: true }),
      call("count"),
      call("count"),
      call("shift", tensor(5), tensor([1, 2])),
      call("dense", entries),
      call("signatures.serving_default", { x: tensor([4]) }),
      call("signatures.shift", { y: tensor([1, 2]), x: tensor(5) }),
      call("signatures.named", { a: tensor([1, 2]), b: tensor(3) }),
      call("signatures.count", {}),
      call("signatures.count", {}),
    ],
  };
}

/** Each function is also a signature, and is called both ways on each list of named arguments. */
function served(root, argumentsByName) {
  const entries = Object.entries(argumentsByName);
  return {
    root,
    signatures: Object.fromEntries(entries.map(([name]) => [name, root[name]])),
    calls: entries.flatMap(([name, list]) =>
      list.flatMap((args) => [
        call(name, ...Object.values(args)),
        call(`signatures.${name}`, args),
      ]),
    ),
  };
}

function controlFlow() {
  const total = df.variable(0);
  const [count, scalar] = [spec([], "int32"), spec([])];
  const next = (n) =>
    df.cond(
      n.mod(2).equal(0),
      () => n.floorDiv(2),
      () => n.mul(3).add(1),
    );
  const root = {
    collatz: taking([count], (n) =>
      df.whileLoop(
        (n) => n.notEqual(1),
        (n, steps) => [next(n), steps.add(1)],
        [n, int(0)],
      ),
    ),
    grow: taking([count], (n) =>
      df.whileLoop(
        (x) => x.dim(0).less(n),
        (x) => [df.concat([x, x.mul(2)])],
        [tensor([1])],
      ),
    ),
    pick: taking([count, scalar], (i, x) =>
      df.switchCase(i, [() => total.assignAdd(x).read(), () => x.neg(), () => x.mul(total)]),
    ),
    decay: taking([spec([null, 2])], (xs) =>
      df.scan(
        (state, x) => [state.mul(0.5).add(x), total.assignAdd(x.sum()).read()],
        df.zeros([2]),
        xs,
      ),
    ),
  };
  return served(root, {
    collatz: [{ n: int(27) }],
    grow: [{ n: int(5) }],
    pick: [0, 1, 2, 9].map((i) => ({ i: int(i), x: tensor(3) })),
    decay: [{ xs: tensor([1, 2, 3, 4, 5, 6], { shape: [3, 2] }) }],
  });
}

function tables() {
  const text = "\ufeffalpha\r\nbeta \r\ngamma\r\n\r\n";
  const words = df.lookupTable({ text });
  const backwards = df.lookupTable({ text }, { keyColumn: "lineNumber", valueColumn: "line" });
  const prices = df.lookupTable({ keys: ["tea", "a\nb"], values: [1.5, 2] }, { defaultValue: 9 });
  const strings = [spec([null], "string")];
  const root = {
    words,
    find: taking(strings, (keys) => words.lookup(keys)),
    echo: taking(strings, (keys) => backwards.lookup(words.lookup(keys))),
    price: taking(strings, (keys) => ({ price: prices.lookup(keys), size: prices.size() })),
  };
  const keys = [{ keys: tensor(["gamma", "alpha", "beta", "beta ", "a\nb", "tea"]) }];
  return served(root, { find: keys, echo: keys, price: keys });
}

/** What Python has no counterpart of must not stop TensorFlow from loading the rest. */
function oddities() {
  const v = df.variable(1, { name: "_ü 1" });
  const layer = new nn.Dense(1);
  const root = {
    "": v,
    "a b/c.d": new Map([[1, new Set([v, tensor(2n)])]]),
    gaps: [1, v, null, v],
    layer,
    unbuilt: new nn.Dense(1),
    untraced: df.fn((x) => x),
    variables: df.fn((lambda, other) => lambda.assignAdd(other)),
    keyed: df.fn((module, map, big, self) => [module.call(map.get(1)), big, self]),
    listed: df.fn((array) => array.write(0, 5)),
    add: taking([spec([])], (x) => [df.assert(x.greater(0)), x.add(v)][1]),
  };
  root.variables(v, v);
  root.keyed(layer, new Map([[1, tensor([[1]])]]), 2n, undefined);
  root.listed(df.tensorArray(spec([]), { size: 1 }));
  root.fixed = root.keyed.traces[0];
  return served(root, { add: [{ x: tensor(2) }] });
}

function draws() {
  df.random.setSeed(5);
  const draw = taking([], () => [df.random.uniform([3]), df.random.normal([2])]);
  return served({ draw }, { draw: [{}, {}] });
}

/** Train steps, with their gradients: one of layers, and one through a branch and loops. */
function training() {
  df.random.setSeed(1);
  const state = trainer();
  train(state, 1);
  const layers = [new nn.Embedding(5, 3), new nn.LSTM(2), new nn.Dense(1)];
  const sequences = new nn.Sequential(layers);
  const optimizer = new nn.RMSProp({ learningRate: 0.01 });
  const twice = df.customGradient((x) => [x.mul(2), (dy) => dy.clip(-0.1, 0.1)]);
  const recurrent = taking([spec([2, null], "int32")], (ids) => {
    const lossOf = () => {
      const y = twice(sequences.call(ids)).sum();
      return df.cond(
        y.greater(1),
        () => y.log(),
        () => y.sub(1).square(),
      );
    };
    const [loss, gradients] = df.valueAndGrad(lossOf)(sequences);
    optimizer.apply(gradients, sequences);
    return loss;
  });
  recurrent.concrete();
  return served(
    { ...state, sequences, recurrent },
    {
      step: Array(3).fill({ x: features, y: labels }),
      recurrent: Array(3).fill({ ids: labels.reshape([2, 3]) }),
    },
  );
}

function randomPrograms() {
  const settings = { seed: Number(process.env.PROGRAM_SEED ?? 1), numRuns: 30 };
  const root = {};
  const argumentsByName = {};
  for (const [i, program] of fc.sample(programs({ hosts: false }), settings).entries()) {
    const { callback, inputs, variables } = instantiate(program, df.fn);
    const named = () => Object.fromEntries(inputs().map((x, i) => [`x${i}`, x]));
    const specs = Object.entries(named()).map(([name, x]) =>
      spec(i % 2 ? x.shape : x.shape.map(() => null), x.dtype, { name }),
    );
    root[`program${i}`] = taking(specs, (...xs) => [...callback(...xs), ...variables]);
    argumentsByName[`program${i}`] = [named()];
  }
  return served(root, argumentsByName);
}

/** For each op, the first of TensorFlow's recorded cases, and the one with the most attributes. */
function everyOp() {
  const root = {};
  const calls = [];
  for (const family of familyNames.map(readFamily)) {
    const weight = (step) => Object.keys(step.attrs ?? {}).length;
    for (const op of Object.keys(family.ops)) {
      const steps = family.cases.filter(
        (step) => step.op === op && !step.error && !step.note && !step.outputs.includes(null),
      );
      const richest = steps.toSorted((a, b) => weight(b) - weight(a))[0];
      for (const step of [...new Set([steps[0], richest])].filter(Boolean)) {
        const args = step.inputs.map((index) => readTensor(family.tensors[index]));
        const specs = args.map((x) => spec(x.shape, x.dtype));
        const name = `${op}_${calls.length}`;
        root[name] = taking(specs, (...inputs) => applyCase(family, step, inputs));
        calls.push(call(name, ...args));
      }
    }
  }
  return { root, calls };
}

/** One of TensorFlow's models, to be saved again. */
export const reloaded = (name) => async () => ({
  root: await load(fixture(name)),
  calls: callsIn(new URL(`${name}.json`, FIXTURES)).map(({ path, args }) => call(path, ...args)),
});

function converted() {
  const rows = df.variable(df.zeros([3, 2]));
  const sources = {
    collatz: [
      [spec([], "int32")],
      `(n) => { "use autograph";
      let steps = 0;
      while (n !== 1) { n = n % 2 === 0 ? Math.floor(n / 2) : 3 * n + 1; steps++; }
      return steps; }`,
    ],
    search: [
      [spec([null])],
      `(xs) => { "use autograph";
      let sum = 0, i = 0;
      for (const x of xs) {
        if (x > 100) throw new Error("too large: " + x);
        if (x < 0) continue;
        rows[i++ % 3] = x;
        sum += x % 2;
      }
      for (let j = 0; j < 100000; j++) if (j < xs.length && xs[j] < 0 || j > 9) return [j, sum, rows, "at " + j / 2];
      return [-1, sum, rows, "none"]; }`,
    ],
    bits: [
      [spec([], "int32")],
      `(x) => { "use autograph";
      switch (x & 3) { case 0: x = ~x; case 1: x <<= 7; break; default: x ^= x >> 2; }
      return (x | 16) >>> 0; }`,
    ],
    power: [
      [spec([])],
      `df.grad((x) => { "use autograph";
      let y = 1; do { y *= x; if (y > 30) return y; } while (y > 0.1); return -y; })`,
    ],
  };
  const root = Object.fromEntries(
    Object.entries(sources).map(([name, [specs, source]]) => [
      name,
      taking(specs, convert(source, { rows })),
    ]),
  );
  return {
    root: { ...root, rows },
    signatures: { serving_default: root.collatz },
    calls: [
      call("collatz", int(27)),
      call("signatures.serving_default", { n: int(7) }),
      ...[[3.5, 4, 5, -1, 7], []].map((xs) => call("search", tensor(xs))),
      ...[-8, 5, 1234566].map((x) => call("bits", int(x))),
      ...[2, 0.5].map((x) => call("power", tensor(x))),
    ],
  };
}

function signals() {
  const { signal } = df;
  const gains = df.variable(df.complex(df.linspace(1, 2, 5), df.linspace(1, -1, 5)));
  const options = { frameLength: 6, frameStep: 2, center: true };
  const spectra = (x) => signal.stft(x, options).mul(gains).mul({ re: 0.5, im: -2 });
  const power = (x) => spectra(x).abs().square().sum();
  const audio = [spec([null, null])];
  const root = {
    gains,
    filter: taking(audio, (x) => signal.inverseStft(spectra(x), options)),
    cosines: taking(audio, (x) => [1, 2, 3, 4].map((type) => signal.dct(x, type))),
    gradients: taking(audio, (x) => df.grad(power, { argnums: [0, 1] })(x, gains)),
    square: taking([spec([1, null, 2], "complex64")], (z) => z.matmul(z, { transposeA: true })),
  };
  const x = df.range(22).cast("float32").sin().reshape([2, 11]);
  const calls = ["filter", "cosines", "gradients"].map((name) => call(name, x));
  return { root, calls: [...calls, call("square", signal.rfft(x).reshape([1, 6, 2]))] };
}

export const MODELS = {
  quantizedWeights,
  signals,
  linearAlgebra,
  functions,
  converted,
  controlFlow,
  tables,
  oddities,
  draws,
  training,
  randomPrograms,
  everyOp,
  differences,
  reloaded_narrow_dtypes: reloaded("narrow_dtypes"),
  reloaded_version_1_variables: reloaded("version_1_variables"),
  reloaded_version_1_loops: reloaded("version_1_loops"),
  controlGradients,
  opGradients,
  trainingSteps,
  ...Object.fromEntries(
    ["control_flow", "tables", "version_1", "keras_recurrent", "keras_dense"].map((name) => [
      `reloaded_${name}`,
      reloaded(name),
    ]),
  ),
};

/** What a signature gives, worked out from the function that it was made of. */
function throughSignature(f, named) {
  const { inputs, parameters } = f.traces?.length ? f.traces[0] : (f.concrete?.() ?? f);
  const isWhole = inputs.length === 1 && !inputs[0].dtype;
  const result = isWhole ? f(named) : f(...parameters.map(({ name }) => named[name]));
  if (!result.dtype && !Array.isArray(result)) return result;
  return Object.fromEntries([result].flat().map((x, i) => [`output_${i}`, x]));
}

/** Makes the calls, and gives their results. */
export function run({ root, signatures, calls }) {
  return calls.map(({ path, args }) => {
    const source = path.startsWith("signatures.") && find({ signatures: signatures ?? {} }, path);
    return source ? throughSignature(source, ...args) : find(root, path)(...args);
  });
}

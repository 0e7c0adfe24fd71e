// The modules that the compiler emits: their formulas are inlined, and they are freed.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { apply, ops } from "../../dist/core.js";
import { collect } from "../support/garbage.js";
import { compiledCall, inTier } from "../support/tiers.js";

/** Gives the module and the instance of all the code that is installed while `callback` runs. */
function emittedBy(callback) {
  df.memory();
  const { Instance } = WebAssembly;
  const emitted = [];
  WebAssembly.Instance = class extends Instance {
    constructor(module, imports) {
      super(module, imports);
      emitted.push({ module, instance: this });
    }
  };
  try {
    callback();
  } finally {
    WebAssembly.Instance = Instance;
  }
  return emitted;
}

describe("a formula", () => {
  const DTYPES = ["float32", "float64", "int32", "int64", "uint8", "bool"];

  // On float64 these call libm, and a function that calls another cannot be inlined.
  const USE_LIBM = `Acos Acosh Asin Asinh Atan Atan2 Atanh Cos Cosh Elu Erf Erfc Exp Expm1 FloorMod Log
    Log1p Pow Selu Sigmoid Sin Sinh Softplus SoftplusGrad Tan Tanh`.split(/\s+/);

  /** Each way of applying an op to tensors of one dtype that the op accepts. */
  function* applications(op) {
    const { inputs, attrs } = op.info;
    const settings = attrs.some(({ name }) => name === "DstT") ? DTYPES : [undefined];
    for (const dtype of DTYPES) {
      const x = df.ones([8], { dtype });
      // An integer divisor or exponent is fused only if it is known to be valid.
      const five = df.tensor(5).cast(dtype);
      const operands = (y, last) =>
        inputs.map(({ name }, i) => (name === "condition" ? y.cast("bool") : i > 0 ? last : y));
      for (const DstT of settings.filter((to) => to !== dtype)) {
        const calls = [(y) => operands(y, y), (y) => operands(y, five)].map(
          (make) => (y) => apply(op, make(y), DstT && { DstT }),
        );
        try {
          calls[0](x);
        } catch {
          continue;
        }
        yield { dtype, x, calls, name: `${op.name} of ${dtype}${DstT ? ` to ${DstT}` : ""}` };
      }
    }
  }

  /** How many functions of the core the fused code calls; undefined if it is not fused. */
  function countCalls(call, x) {
    let steps;
    const [emitted] = emittedBy(() => (steps = compiledCall(call, x).ops));
    if (steps.join() !== "Fused") return undefined;
    return WebAssembly.Module.imports(emitted.module).filter(({ kind }) => kind !== "memory").length;
  }

  it("is inlined for every elementwise op and dtype, unless it needs libm", () => {
    const elementwise = Object.values(ops).filter((op) => op.info.elementwise);
    const [called, expected, unfused] = [[], [], []];
    for (const op of elementwise) {
      const all = [...applications(op)];
      assert.ok(all.length > 0, `${op.name} is tried`);
      for (const { name, dtype, x, calls } of all) {
        const count = countCalls(calls[0], x) ?? countCalls(calls[1], x);
        if (count === undefined) unfused.push(name);
        if (count > 0) called.push(name);
        if (dtype === "float64" && USE_LIBM.includes(op.name)) expected.push(name);
      }
    }
    assert.ok(elementwise.length > 60, `there are ${elementwise.length} elementwise ops`);
    assert.deepEqual({ called, unfused }, { called: expected, unfused: [] });
  });
});

it("the code of a function is collected once the function is disposed of", async () => {
  const compileAndDispose = () => {
    for (const dtype of ["float32", "float64"]) {
      const f = df.fn((x) => x.tanh().neg());
      inTier("always", () => f(df.ones([4], { dtype })));
      f.dispose();
    }
  };
  const instances = emittedBy(compileAndDispose).map(({ instance }) => new WeakRef(instance));
  await collect();
  assert.deepEqual(
    instances.map((instance) => instance.deref()),
    [undefined, undefined],
  );
});

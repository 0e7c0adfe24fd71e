// The modules that the compiler emits: their formulas are inlined, and they are freed.
import assert from "node:assert/strict";
import { describe, it } from "node:test";
import * as df from "defun";
import { apply, CODES, ops } from "../../dist/core.js";
import { collect } from "../support/garbage.js";
import { compiledCall, emittedBy, inTier } from "../support/tiers.js";

describe("a formula", () => {
  const DTYPES = ["float32", "float64", "int32", "int64", "uint8", "bool", "complex64"];

  // These call libm or a series, and a function that calls another cannot be inlined.
  const SPECIAL = `BesselI0e BesselI1e Betainc Digamma Erfinv Igamma IgammaGradA Igammac Lgamma Ndtri
    NextAfter Polygamma RandomGammaGrad Zeta`;
  const CALL_OUT = {
    float32: SPECIAL,
    float64: `${SPECIAL} Erf Erfc FloorMod`,
    complex64: "Angle ComplexAbs DivNoNan Exp Log Pow RealDiv Reciprocal Sqrt",
  };

  // These have no formula of their own.
  const REWRITTEN = ["AddN", "OnesLike", "ZerosLike"];

  const takesText = ({ inputs, outputs }) =>
    [...inputs, ...outputs].some(({ dtypes }) => dtypes === 1 << CODES.string);

  function isAccepted(call) {
    try {
      return Boolean(call());
    } catch (error) {
      if (error.code === "InvalidArgument") return false;
      throw error;
    }
  }

  /** Each way of applying an op to tensors of one dtype that the op accepts. */
  function* applications(op) {
    const { inputs, attrs } = op.info;
    const settings = attrs.some(({ name }) => name === "DstT") ? DTYPES : [undefined];
    for (const dtype of DTYPES) {
      // Some ops want a matrix and a bias. An integer divisor or exponent is fused only if it is
      // known to be valid.
      const x = df.ones([2, 4], { dtype });
      const others = [(y) => y, () => df.ones([4], { dtype }), () => df.tensor(5).cast(dtype)];
      const operands = (y, other) =>
        inputs.map(({ name }, i) => (name === "condition" ? y.cast("bool") : i > 0 ? other(y) : y));
      for (const DstT of settings.filter((to) => to !== dtype)) {
        const calls = others
          .map((other) => (y) => apply(op, operands(y, other), DstT && { DstT }))
          .filter((call) => isAccepted(() => call(x)));
        if (calls.length === 0) continue;
        yield { dtype, x, calls, name: `${op.name} of ${dtype}${DstT ? ` to ${DstT}` : ""}` };
      }
    }
  }

  /** How many functions of the core the fused code calls; undefined if it is not fused. */
  function countCalls(call, x) {
    let steps;
    const [emitted] = emittedBy(() => (steps = compiledCall(call, x).ops));
    if (!steps.every((step) => step === "Fused") || !emitted) return undefined;
    return WebAssembly.Module.imports(emitted.module).filter(({ kind }) => kind !== "memory")
      .length;
  }

  it("is inlined for every elementwise op and dtype, unless it needs libm", () => {
    const elementwise = Object.values(ops).filter(
      ({ name, info }) =>
        info.kind === "elementwise" && !takesText(info) && !REWRITTEN.includes(name),
    );
    const [called, expected, unfused] = [[], [], []];
    for (const op of elementwise) {
      const all = [...applications(op)];
      assert.ok(all.length > 0, `${op.name} is tried`);
      for (const { name, dtype, x, calls } of all) {
        const count = calls.reduce((found, call) => found ?? countCalls(call, x), undefined);
        if (count === undefined) unfused.push(name);
        if (count > 0) called.push(name);
        if (CALL_OUT[dtype]?.split(/\s+/).includes(op.name)) expected.push(name);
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

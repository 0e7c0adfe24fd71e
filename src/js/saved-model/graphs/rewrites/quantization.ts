// Quantization. Each formula keeps the order of TensorFlow's float32 steps, since a last bit can
// decide which level a value is rounded to.
import { concat, range, rank, type Tensor, tensor, where } from "../../../index.js";
import { invalid } from "../../../internal.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";
import { carrierOf, isSigned, narrowed, rangeOf } from "../narrow/carriers.js";
import { straightThrough, typeAt } from "./bits.js";
import { addAssert } from "./indexed.js";

const clamped = (x: Tensor, low: Tensor | number, high: Tensor | number) =>
  x.minimum(high).maximum(low);

/** Rounds, with ties going up. Adding a half first would round twice. */
const roundUp = (x: Tensor) => where(x.sub(x.floor()).greaterEqual(0.5), x.ceil(), x.floor());
const roundAway = (x: Tensor) => roundUp(x.abs()).mul(x.sign());

/** A range that is moved a little, so that zero is one of its levels. */
function nudged(node: ImportedNode, min: Tensor, max: Tensor) {
  const first = node.attr("narrow_range").b ? 1 : 0;
  const bits = node.int("num_bits", 8);
  if (bits < 2 || bits > 16) throw invalid(`num_bits must be from 2 to 16, got ${bits}`);
  const last = 2 ** bits - 1;
  const step = max.sub(min).div(last - first);
  const zero = roundAway(clamped(min.div(step).neg().add(first), first, last));
  const [low, high] = [first, last].map((level) => zero.neg().add(level).mul(step));
  return { low, high, step, perUnit: tensor(last - first).div(max.sub(min)) };
}

const attrRange = (node: ImportedNode) =>
  [tensor(node.float("min", -6)), tensor(node.float("max", 6))] as const;

/** A range from 0 to 0 has not been calibrated yet. It gives zeros, and passes gradients. */
const fakeQuant: Rewrite = (node, x, min, max) => {
  const { low, high, step, perUnit } = nudged(node, min, max);
  const shifted = clamped(x, low, high).sub(low);
  const levels = node.def.op.endsWith("Vars") ? shifted.div(step) : shifted.mul(perUnit);
  const y = levels.sub(low.neg().mul(perUnit).add(0.5).floor()).add(0.5).floor().mul(step);
  const passed = where(x.less(low), min, where(x.greater(high), max, x));
  return straightThrough(where(min.equal(0).logicalAnd(max.equal(0)), 0, y), passed);
};

function fakeQuantGradient(node: ImportedNode, dy: Tensor, x: Tensor, min: Tensor, max: Tensor) {
  const { low, high } = nudged(node, min, max);
  const [below, above] = [x.less(low), x.greater(high)];
  const total = (marks: Tensor) => where(marks, dy, 0).sum(range(rank(x).sub(rank(min))));
  return {
    backprops_wrt_input: where(below.logicalOr(above), 0, dy),
    backprop_wrt_min: total(below),
    backprop_wrt_max: total(above),
  };
}

/** A range for each slice along the attribute `axis`, shaped to broadcast; -1 means one for all. */
function alongAxis(node: ImportedNode, bound: Tensor, x: Tensor): Tensor {
  const axis = node.int("axis", -1);
  if (axis < 0) return bound.reshape([]);
  return bound.reshape(concat([[-1], range(axis + 1, rank(x)).onesLike()], 0));
}

function otherAxes(node: ImportedNode, x: Tensor): Tensor {
  const axis = node.int("axis", -1);
  return concat([range(Math.max(axis, 0)), range(axis + 1, rank(x))], 0);
}

/** For each end of a range, the greatest scale that keeps it within the levels. */
function scalesFor(
  min: Tensor,
  max: Tensor,
  first: Tensor | number,
  last: Tensor | number,
): [Tensor, Tensor] {
  const scale = (bound: Tensor, level: Tensor | number) =>
    where(bound.mul(level).greater(0), bound.onesLike().mul(level).div(bound), 3.4028234e38);
  return [scale(min, first), scale(max, last)];
}

const isWithin = (node: ImportedNode, x: Tensor, min: Tensor, max: Tensor) =>
  x.greaterEqual(alongAxis(node, min, x)).logicalAnd(x.lessEqual(alongAxis(node, max, x)));

/** Only the third version has the number of bits as an input, and a given range by default. */
const quantizeAndDequantize: Rewrite = (node, x, givenMin, givenMax, ...[givenBits]) => {
  const bits = givenBits?.cast("int64") ?? node.int("num_bits", 8);
  const isGiven = node.attr("range_given").b ?? Boolean(givenBits);
  const count = tensor(1n).leftShift(bits);
  const half = count.rightShift(1);
  const [first, last] = (
    (node.attr("signed_input").b ?? true)
      ? [half.neg().add(node.attr("narrow_range").b ? 1 : 0), half.sub(1)]
      : [tensor(0n), count.sub(1)]
  ).map((level) => level.cast(x.dtype));
  const found = () => [x.min(otherAxes(node, x)), x.max(otherAxes(node, x))];
  const [min, max] = (isGiven ? [givenMin, givenMax] : found()).map((bound) =>
    alongAxis(node, bound, x),
  );
  const [fromMin, fromMax] = scalesFor(min, max, first, last);
  const byMin = fromMin.less(fromMax);
  const step = where(byMin, min.div(first), max.div(last));
  const [low, high] = [where(byMin, min, step.mul(first)), where(byMin, step.mul(last), max)];
  const scaled = (isGiven ? clamped(x, low, high) : x).mul(fromMin.minimum(fromMax));
  const y = (node.text("round_mode") === "HALF_UP" ? roundUp(scaled) : scaled.round()).mul(step);
  // Only the latest version stops the gradient outside the range that it was given.
  const passes = node.def.op.endsWith("V4") ? isWithin(node, x, givenMin, givenMax) : true;
  return straightThrough(y, where(passes, x, 0));
};

const quantize: Rewrite = (node, x, givenMin, givenMax) => {
  addAssert(givenMin.lessEqual(givenMax), "quantize: the range's minimum is above its maximum");
  const type = typeAt(node, "T");
  const [first, last] = rangeOf(type);
  const leastWidth = givenMin
    .abs()
    .maximum(givenMax.abs())
    .maximum(1)
    .mul(node.float("ensure_minimum_range", 0.01));
  let min = givenMin.minimum(0);
  let max = givenMax.maximum(min.add(leastWidth)).maximum(0);
  const spread = (bound: Tensor) => alongAxis(node, bound, x);
  const mode = node.text("mode", "MIN_COMBINED");
  let levels: Tensor;
  if (mode === "SCALED") {
    const lowest = first + (node.attr("narrow_range").b ? 1 : 0);
    const [fromMin, fromMax] = scalesFor(min, max, lowest, last);
    const scale = fromMin.minimum(fromMax);
    [min, max] = [tensor(lowest).div(scale), tensor(last).div(scale)];
    const scaled = clamped(x, spread(min), spread(max)).mul(spread(scale));
    levels = node.text("round_mode") === "HALF_TO_EVEN" ? scaled.round() : roundAway(scaled);
  } else {
    const [low, scale] = [min, tensor(last - first).div(max.sub(min))].map(spread);
    const above = clamped(x, low, spread(max)).sub(low).mul(scale);
    if (mode === "MIN_FIRST") {
      levels = clamped(
        roundAway(x.mul(scale)).sub(roundAway(low.mul(scale)).sub(first)),
        first,
        last,
      );
    } else levels = isSigned(type) ? roundAway(above.add(first)) : above.add(0.5);
  }
  return { output: levels.cast(carrierOf(type)), output_min: min, output_max: max };
};

const dequantize: Rewrite = (node, levels, givenMin, givenMax) => {
  const [first, last] = rangeOf(typeAt(node, "T"));
  const x = levels.cast("float32");
  const [min, max] = [givenMin, givenMax].map((bound) => alongAxis(node, bound, x));
  const step = max.sub(min).div(last - first);
  const mode = node.text("mode", "MIN_COMBINED");
  let y = x.sub(first).mul(step).add(min);
  if (mode === "SCALED") {
    const lowest = first + (node.attr("narrow_range").b ? 1 : 0);
    y = x.mul(first === 0 ? max.div(last) : min.div(lowest).maximum(max.div(last)));
  } else if (mode === "MIN_FIRST") {
    const start = where(min.equal(max), min, roundAway(min.div(step)).mul(step));
    y = start.sub(step.mul(first)).add(x.mul(step));
  }
  return narrowed(y, typeAt(node, "dtype"));
};

export const quantization: Rewrites = {
  FakeQuantWithMinMaxArgs: (node, x) => fakeQuant(node, x, ...attrRange(node)),
  FakeQuantWithMinMaxVars: fakeQuant,
  FakeQuantWithMinMaxVarsPerChannel: fakeQuant,
  FakeQuantWithMinMaxArgsGradient: (node, dy, x) =>
    fakeQuantGradient(node, dy, x, ...attrRange(node)).backprops_wrt_input,
  FakeQuantWithMinMaxVarsGradient: fakeQuantGradient,
  FakeQuantWithMinMaxVarsPerChannelGradient: fakeQuantGradient,
  QuantizeAndDequantizeV2: quantizeAndDequantize,
  QuantizeAndDequantizeV3: quantizeAndDequantize,
  QuantizeAndDequantizeV4: quantizeAndDequantize,
  QuantizeAndDequantizeV4Grad(node, dy, x, min, max) {
    const zeros = min.zerosLike();
    const input_backprop = where(isWithin(node, x, min, max), dy, 0);
    return { input_backprop, input_min_backprop: zeros, input_max_backprop: zeros };
  },
  QuantizeV2: quantize,
  Dequantize: dequantize,
};

// The fused steps of TensorFlow's optimizers, which a saved train step holds.
import { type Tensor, tensor, Variable, where, whileLoop } from "../../../index.js";
import { apply, applyAll, dtypeOf, ops } from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

/** From the values of an op's variables and then its other inputs, the variables' new values. */
type Step = (node: ImportedNode, ...values: Tensor[]) => Tensor[];

const oneMinus = (x: Tensor) => x.neg().add(1);
/** An exponential moving average. */
const averaged = (old: Tensor, now: Tensor, decay: Tensor) =>
  old.add(now.sub(old).mul(oneMinus(decay)));
const isNesterov = (node: ImportedNode) => node.attr("use_nesterov").b;

/** Shrinks `x` towards zero, as L1 and L2 penalties do. */
const proximal = (x: Tensor, rate: Tensor, l1: Tensor, l2: Tensor) =>
  x
    .sign()
    .mul(x.abs().sub(rate.mul(l1)).maximum(0))
    .div(rate.mul(l2).add(1));

const momentum: Step = (node, x, sum, rate, g, decay) => {
  const next = sum.mul(decay).add(g);
  return [x.sub(rate.mul(isNesterov(node) ? g.add(next.mul(decay)) : next)), next];
};

const kerasMomentum: Step = (node, x, velocity, rate, g, decay) => {
  const next = velocity.mul(decay).sub(g.mul(rate));
  return [x.add(isNesterov(node) ? next.mul(decay).sub(g.mul(rate)) : next), next];
};

const adagrad: Step = (node, x, squares, rate, epsilon, g) => {
  const next = (node.attr("update_slots").b ?? true) ? squares.add(g.square()) : squares;
  return [x.sub(g.mul(rate).div(next.sqrt().add(epsilon))), next];
};

const proximalAdagrad: Step = (_, x, squares, baseRate, l1, l2, g) => {
  const next = squares.add(g.square());
  const rate = baseRate.mul(next.rsqrt());
  return [proximal(x.sub(g.mul(rate)), rate, l1, l2), next];
};

const adadelta: Step = (_, x, squares, changes, rate, decay, epsilon, g) => {
  const next = averaged(squares, g.square(), decay);
  const change = changes.add(epsilon).sqrt().mul(next.add(epsilon).rsqrt()).mul(g);
  return [x.sub(change.mul(rate)), next, averaged(changes, change.square(), decay)];
};

const corrected = (rate: Tensor, power1: Tensor, power2: Tensor) =>
  rate.mul(oneMinus(power2).sqrt()).div(oneMinus(power1));

const adam: Step = (node, x, m0, v0, power1, power2, rate, beta1, beta2, epsilon, g) => {
  const [m, v] = [averaged(m0, g, beta1), averaged(v0, g.square(), beta2)];
  const direction = isNesterov(node) ? averaged(m, g, beta1) : m;
  return [x.sub(direction.mul(corrected(rate, power1, power2)).div(v.sqrt().add(epsilon))), m, v];
};

const amsgrad: Step = (_, x, m0, v0, peak0, power1, power2, rate, beta1, beta2, epsilon, g) => {
  const [m, v] = [averaged(m0, g, beta1), averaged(v0, g.square(), beta2)];
  const peak = peak0.maximum(v);
  return [x.sub(m.mul(corrected(rate, power1, power2)).div(peak.sqrt().add(epsilon))), m, v, peak];
};

const adamax: Step = (_, x, m0, v0, power1, rate, beta1, beta2, epsilon, g) => {
  const [m, v] = [averaged(m0, g, beta1), v0.mul(beta2).maximum(g.abs())];
  return [x.sub(rate.div(oneMinus(power1)).mul(m.div(v.add(epsilon)))), m, v];
};

const rmsProp: Step = (_, x, squares, velocity, rate, decay, friction, epsilon, g) => {
  const next = averaged(squares, g.square(), decay);
  const change = velocity.mul(friction).add(g.mul(rate).div(next.add(epsilon).sqrt()));
  return [x.sub(change), next, change];
};

const centeredRmsProp: Step = (
  _,
  x,
  mean0,
  squares0,
  velocity,
  rate,
  decay,
  friction,
  epsilon,
  g,
) => {
  const [mean, squares] = [averaged(mean0, g, decay), averaged(squares0, g.square(), decay)];
  const spread = squares.sub(mean.square()).add(epsilon).sqrt();
  const change = velocity.mul(friction).add(g.mul(rate).div(spread));
  return [x.sub(change), mean, squares, change];
};

const ftrl: Step = (node, x, squares, linear, g, rate, l1, l2, shrinkage, power) => {
  const next = squares.add(g.square());
  const [before, after] = [squares, next].map((sum) => sum.pow(power.neg()).div(rate));
  // The slot may hold the linear term times the rate.
  const unit = node.attr("multiply_linear_by_lr").b ? rate : 1;
  const sum = linear.add(g.add(shrinkage.mul(x).mul(2)).sub(after.sub(before).mul(x)).mul(unit));
  const bound = l1.mul(unit);
  const excess = sum.minimum(bound).maximum(bound.neg()).sub(sum);
  return [excess.div(after.add(l2.mul(2)).mul(unit)), next, sum];
};

/** Each with its number of variables, and if it has a sparse form, which input the gradient is. */
const STEPS: Record<string, [step: Step, variables: number, gradient?: number]> = {
  GradientDescent: [(_, x, rate, g) => [x.sub(g.mul(rate))], 1],
  ProximalGradientDescent: [
    (_, x, rate, l1, l2, g) => [proximal(x.sub(g.mul(rate)), rate, l1, l2)],
    1,
    4,
  ],
  Momentum: [momentum, 2, 3],
  KerasMomentum: [kerasMomentum, 2, 3],
  Adagrad: [
    (node, x, squares, rate, g) => adagrad(node, x, squares, rate, rate.zerosLike(), g),
    2,
    3,
  ],
  AdagradV2: [adagrad, 2, 4],
  ProximalAdagrad: [proximalAdagrad, 2, 5],
  Adadelta: [adadelta, 3, 6],
  Adam: [adam, 3],
  AdamWithAmsgrad: [amsgrad, 4],
  AdaMax: [adamax, 3],
  RMSProp: [rmsProp, 3, 7],
  CenteredRMSProp: [centeredRmsProp, 4, 8],
  Ftrl: [
    (node, x, squares, linear, g, rate, l1, l2, power) =>
      ftrl(node, x, squares, linear, g, rate, l1, l2, l2.zerosLike(), power),
    3,
    3,
  ],
  FtrlV2: [ftrl, 3, 3],
};

/** The handles of an op's variables, and its other inputs. */
function parted(step: Step, count: number, inputs: Tensor[]): [Tensor[], Tensor[]] {
  if (inputs.length !== step.length - 1) throw new Malformed("it has the wrong number of inputs");
  const handles = inputs.slice(0, count).map((x) => (x instanceof Variable ? x.handle : x));
  return [handles, inputs.slice(count)];
}

/** On a reference of TensorFlow 1, an op gives that reference. */
const dense =
  (step: Step, count: number): Rewrite =>
  (node, ...inputs) => {
    const [handles, rest] = parted(step, count, inputs);
    const values = handles.map((h) => apply(ops.ReadVariableOp, [h], { dtype: dtypeOf(h.held) }));
    for (const [i, value] of step(node, ...values, ...rest).entries()) {
      applyAll(ops.AssignVariableOp, [handles[i], value]);
    }
    return inputs[0];
  };

/** The indices follow the gradient. If one is repeated, the rows take their steps in turn. */
const sparse =
  (step: Step, count: number, gradient: number): Rewrite =>
  (node, ...inputs) => {
    const [handles, rest] = parted(
      step,
      count,
      inputs.filter((_, i) => i !== gradient + 1),
    );
    const [rows, indices] = inputs.slice(gradient);
    if (!indices) throw new Malformed("it has no indices");
    const length = indices.dim(0);
    const stride = where(indices.unique().values.dim(0).equal(length), length, 1);
    const takeStep = (start: Tensor) => {
      const [g, at] = [rows, indices].map((x) => x.slice([start], [stride]));
      const values = handles.map((h) => apply(ops.ResourceGather, [h, at], { dtype: g.dtype }));
      const others = rest.map((x, i) => (count + i === gradient ? g : x));
      for (const [i, value] of step(node, ...values, ...others).entries()) {
        applyAll(ops.ResourceScatterUpdate, [handles[i], at, value]);
      }
      return start.add(stride);
    };
    whileLoop((start: Tensor) => start.less(length), takeStep, [tensor(0, { dtype: "int32" })]);
    return inputs[0];
  };

export const optimizers: Rewrites = Object.fromEntries(
  Object.entries(STEPS).flatMap(([name, [step, count, gradient]]) => {
    const forms: [string, Rewrite][] = [[`Apply${name}`, dense(step, count)]];
    if (gradient) forms.push([`SparseApply${name}`, sparse(step, count, gradient)]);
    const onHandles = forms.map(([op, rewrite]) => [`Resource${op}`, rewrite]);
    // These two are younger than references.
    return /Keras|Amsgrad/.test(name) ? onHandles : [...forms, ...onHandles];
  }),
);

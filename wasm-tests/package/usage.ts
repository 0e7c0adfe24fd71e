// A program for the compiler alone: what must type-check, with which types, and what must not.
import * as df from "defun";

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
const exactly =
  <Expected>() =>
  <Actual>(_value: Actual, ..._proof: Same<Actual, Expected> extends true ? [] : [never]) => {};

const x = df.tensor([1, 2]);
exactly<df.Tensor>()(x.add(1).sum(0, { keepDims: true }).cast("int32"));
exactly<number>()(x.item());
// @ts-expect-error: there is no such option
x.sum(0, { keep_dims: true });
// @ts-expect-error: there is no such dtype
x.cast("float16");

const step = df.fn((a: df.Tensor, options: { scale: number }) => ({
  y: a.mul(options.scale),
  n: 1,
  none: null,
}));
exactly<{ y: df.Tensor; n: df.Tensor; none: null }>()(step(x, { scale: 2 }));
exactly<Promise<df.Tensor>>()(step.runAsync([x, { scale: 2 }]).then(({ y }) => y));
step(Float32Array.of(1), { scale: 2 });
step.concrete(df.spec([null]), { scale: 2 })([1, 2]);
// @ts-expect-error: an argument is missing
step(x);
// @ts-expect-error: a number is no tensor without a signature
step(1, { scale: 2 });

const double = df.fn((a) => a.mul(2), { inputSignature: [df.spec(null)] });
exactly<df.Tensor>()(double([1, 2]));
exactly<df.Tensor>()(df.fn((a, b) => a.add(b))(x, x));
exactly<df.Tensor>()(df.fn(df.partial((a: df.Tensor, b: df.Tensor) => a.add(b), [x]))(x));

const bump = df.fn((v: df.Variable) => v.assignAdd(1));
bump(df.variable(1));
// @ts-expect-error: a tensor is no variable
bump(x);

exactly<{ a: df.Tensor }>()(df.host((given) => ({ a: given.neg() }), [x], { a: df.spec([2]) }));
exactly<df.Tensor>()(
  df.cond(
    x.sum().greater(0),
    () => x,
    () => x.neg(),
  ),
);
exactly<[df.Tensor, { total: df.Tensor }]>()(
  df.whileLoop(
    (i) => i.less(3),
    (i, { total }) => [i.add(1), { total: total.add(i) }],
    [0, { total: x }],
  ),
);
exactly<[df.Tensor, df.Tensor]>()(df.scan((sum, row) => [sum.add(row), sum], 0, x));
exactly<{ w: df.Tensor }>()(df.grad((p: { w: df.Tensor }) => p.w.sum())({ w: x }));
const weight = df.variable(1);
exactly<df.Tensor>()(df.grad(() => weight.square())(weight));
exactly<[df.Tensor, df.Tensor[]]>()(df.valueAndGrad(() => weight.square())([weight]));
exactly<df.Tensor>()(df.mapFn((item) => item.square(), [1, 2]));
exactly<df.Tensor>()(df.fn(df.grad(df.grad((y) => y.square())))(x));

class Pair {
  constructor(
    readonly first: df.Tensor,
    readonly label: string,
  ) {}

  @df.fn
  scaled(by: df.Tensor): df.Tensor {
    return this.first.mul(by);
  }
}
df.registerComposite(Pair, {
  flatten: (pair) => ({ children: [pair.first], meta: pair.label }),
  unflatten: ([first], label) => new Pair(first, label),
});
exactly<Pair>()(df.fn((pair: Pair) => pair)(new Pair(x, "a")));

{
  using table = df.lookupTable({ text: "a" });
  exactly<df.SparseTensor>()(table.lookup(df.strings.split(["a b"])));
}

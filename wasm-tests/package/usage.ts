// A program for the compiler alone: what must type-check, with which types, and what must not.
import * as df from "defun";
import { Dataset } from "defun/data";
import { readSafetensors, toSafetensors } from "defun/models";
import * as nn from "defun/nn";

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

// Elements are numbers with no more said, and bigints or any typed array as well.
const numbers: number[] = [x.data()[0] + 1, x.view()[0] * 2, Math.max(...x.data()), x.item() + 1];
numbers.push(
  ...Array.from(x.data()),
  ...x
    .data()
    .map((n) => n * 2)
    .slice(1),
);
numbers.push(
  x.data().reduce((sum, n) => sum + n, 0),
  x.data().indexOf(1),
);
for (const n of x.data()) numbers.push(n + 1);
const elements = x.data();
df.tensor(elements).add(elements);
exactly<boolean>()(elements[0] === 1n || (elements[1] as bigint) > 0n);
exactly<[Float32Array, BigInt64Array]>()([elements, elements] as [Float32Array, BigInt64Array]);
if (elements instanceof BigInt64Array) elements.fill(1n);
exactly<number>()(x.data<Float32Array>()[0]);
exactly<string>()(x.data<string[]>()[0]);
export const inferred: [string[], Int32Array, df.TypedArray] = [x.data(), x.view(), x.data()];
// @ts-expect-error: a typed array is no plain one
elements.push(1);
export const flat = <T extends df.TypedArray>(of: df.Tensor): T => of.data<T>();
export const nested = <T extends df.Scalar>(of: df.Tensor): df.Nested<T> => of.toArray<T>();

const matrix: number[][] = x.toArray();
exactly<number>()(x.toArray<number[][]>()[0][0] + matrix[0][0]);
exactly<df.Nested>()(x.toArray());
exactly<df.Nested<number>>()(x.toArray<number>());
exactly<df.Nested<boolean>>()(x.toArray<boolean>());
df.tensor(x.toArray()).add(x.toArray() as number[]);

export async function train() {
  const rows = await Dataset.fromCsv({ text: "" }, { columns: { age: "float32", kind: "string" } });
  exactly<Dataset<Record<"age" | "kind", df.Tensor>>>()(rows);
  // @ts-expect-error: there is no such column
  await Dataset.fromCsv({ text: "" }, { columns: { age: "int32" }, defaults: { aeg: 0 } });
  const { x, y, classes } = await rows.toExamples({ label: "kind" });
  const model = new nn.Sequential([new nn.Dense(classes.length)]);
  model.layers[0].trainable = true;
  const scoring = {
    loss: nn.sparseSoftmaxCrossEntropy,
    metrics: { accuracy: new nn.Accuracy(), error: nn.huber },
  };
  const optimizer = new nn.Adam();
  const history = await nn.fit(
    model,
    { x, y },
    {
      ...scoring,
      optimizer,
      validation: 0.2,
      earlyStopping: { patience: 5, monitor: "accuracy" },
      onEpoch: ({ epoch, accuracy, validation }) => epoch + accuracy + validation.loss,
    },
  );
  exactly<number>()(history[0].validation.accuracy + history[0].loss);
  // @ts-expect-error: there is no such metric
  history[0].recall;
  const batches = rows.map(({ age }) => ({ x: age, y: age })).batch(2);
  const [plain] = await nn.fit(model, batches, { loss: (y, outputs) => y.sub(outputs), optimizer });
  // @ts-expect-error: there may be no validation
  plain.validation.loss;
  // @ts-expect-error: it needs an optimizer
  await nn.fit(model, batches, scoring);
  exactly<number>()((await nn.evaluate(model, { x: [[1]], y: [0] }, scoring)).error);
  exactly<df.Tensor>()(nn.predict(model, x));

  type Heads = { a: df.Tensor; b: df.Tensor };
  const heads = new nn.Module<df.Tensor, Heads>();
  await nn.evaluate(
    heads,
    { x, y: { a: y, b: y } },
    { loss: { a: nn.huber, b: (y, out) => y.sub(out) } },
  );
  await nn.evaluate(
    heads,
    { x, y: { a: y, b: y } },
    { loss: (y: Heads, out: Heads) => y.a.sub(out.b) },
  );
  exactly<Heads>()(nn.predict(heads, x));
  exactly<df.Tensor>()((await readSafetensors(toSafetensors({ x }))).x);
}

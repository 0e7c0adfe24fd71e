// The operators that a functional model may have between its layers, such as `x + 3`. Keras 2 keeps each
// as a layer with the name of a function of TensorFlow, and Keras 3 as one of its ops. A name is only
// looked up in this table.
import * as df from "../../index.js";
import type { DType, Tensor } from "../../index.js";
import { invalid, isPlainObject } from "../../internal.js";
import { ACTIVATIONS, elu, hardSigmoid, relu, softmax } from "./activations.js";
import { type Config, ELLIPSIS, shown } from "./config.js";
import { unitLength } from "./layers.js";
import { floats, formula, type Made } from "./part.js";

/** Its parameters, each with its other names after a "|", and the function of them. */
type Operator = readonly [parameters: string, compute: (...args: never[]) => unknown];

const DTYPES = new Map(
  Object.entries<DType>({
    ...{ float16: "float32", bfloat16: "float32", float32: "float32", float64: "float64" },
    ...{
      int8: "int32",
      int16: "int32",
      uint16: "int32",
      int32: "int32",
      uint32: "int64",
      int64: "int64",
    },
    ...{ uint8: "uint8", bool: "bool" },
  }),
);

/** The dtype that stands for one of Keras's. */
export const dtypeFor = (name: unknown): DType | undefined => DTYPES.get(name as string);

function cast(x: Tensor, dtype?: unknown): Tensor {
  if (dtype === undefined) return x;
  // A cast to a narrower integer wraps, which the wider one would not.
  if (dtypeFor(dtype) && !/int(8|16)$|^uint32$/.test(String(dtype).replace(/^uint8$/, "")))
    return df.cast(x, dtypeFor(dtype)!);
  throw new df.DefunError("Unimplemented", `defun has no dtype ${shown(dtype)}`);
}

/** Python's `x[key]`. */
function getItem(x: Tensor, key: unknown): Tensor {
  const [begin, end, strides]: df.Index[][] = [[], [], []];
  const masks = { beginMask: 0, endMask: 0, ellipsisMask: 0, newAxisMask: 0, shrinkAxisMask: 0 };
  for (const [i, item] of [key].flat().entries()) {
    const { start, stop, step } = isPlainObject(item)
      ? (item as Record<string, df.Index>)
      : Object();
    const isIndex = typeof item === "number" || (item instanceof df.Tensor && item.rank === 0);
    if (isIndex) masks.shrinkAxisMask |= 1 << i;
    else if (item === ELLIPSIS) masks.ellipsisMask |= 1 << i;
    else if (item == null) masks.newAxisMask |= 1 << i;
    else if (!isPlainObject(item)) throw invalid(`${shown(item)} is no index or slice`);
    if (!isIndex && start == null) masks.beginMask |= 1 << i;
    if (!isIndex && stop == null) masks.endMask |= 1 << i;
    begin.push(isIndex ? item : (start ?? 0));
    end.push(stop ?? 0);
    strides.push(step ?? 1);
  }
  return df.stridedSlice(x, begin, end, strides, masks);
}

/** NumPy's `split` takes the places of the cuts, where TensorFlow's takes the sizes of the parts. */
const splitAt = (x: Tensor, cuts: number | number[], axis = 0) =>
  df.split(
    x,
    Array.isArray(cuts) ? [...cuts.map((cut, i) => cut - (cuts[i - 1] ?? 0)), -1] : cuts,
    axis,
  );

function swapAxes(x: Tensor, first: number, second: number): Tensor {
  const order = [...x.shape.keys()];
  const [a, b] = [order.at(first), order.at(second)];
  return x.transpose(order.map((axis) => (axis === a ? b! : axis === b ? a! : axis)));
}

function biasAdd(x: Tensor, bias: df.TensorLike, layout = "NHWC"): Tensor {
  const after = layout.startsWith("NC") ? Array(x.rank - 2).fill(1) : [];
  return x.add(df.cast(bias, x.dtype).reshape([-1, ...after]));
}

const isTensor = (x: unknown) => x instanceof df.Tensor;
const divide = (x: Tensor, y: Tensor) =>
  df.div(isTensor(x) ? floats(x) : x, isTensor(y) ? floats(y) : y);

const each = (parameters: string, functions: Record<string, Operator[1]>) =>
  Object.fromEntries(
    Object.entries(functions).map(([name, f]): [string, Operator] => [name, [parameters, f]]),
  );

const reduction = (f: typeof df.sum) => (x: Tensor, axis?: df.Indices, keepDims?: boolean) =>
  f(x, axis, { keepDims });

const REDUCTIONS = {
  all: df.all,
  any: df.any,
  max: df.max,
  mean: df.mean,
  min: df.min,
  prod: df.prod,
  sum: df.sum,
};

/** By name, in lower case and with no underscores. */
const OPERATORS: Record<string, Operator> = {
  ...each("x", {
    ...Object.fromEntries(
      Object.entries(ACTIVATIONS).map(([name, f]) => [name.replace("_", ""), f]),
    ),
    ...{ abs: df.abs, absolute: df.abs, ceil: df.ceil, cos: df.cos, erf: df.erf, exp: df.exp },
    ...{
      floor: df.floor,
      log: df.log,
      log1p: df.log1p,
      negative: df.neg,
      rsqrt: df.rsqrt,
      sign: df.sign,
    },
    ...{ sin: df.sin, sqrt: df.sqrt, square: df.square, logicalnot: df.logicalNot },
    ...{ hardsigmoid: hardSigmoid, identity: df.identity, stopgradient: df.stopGradient },
  }),
  ...each("x|x1 y|x2", {
    ...{
      add: df.add,
      subtract: df.sub,
      multiply: df.mul,
      divide,
      truediv: divide,
      truedivide: divide,
    },
    ...{ pow: df.pow, power: df.pow, maximum: df.maximum, minimum: df.minimum },
    ...{ eq: df.equal, equal: df.equal, ne: df.notEqual, notequal: df.notEqual },
    ...{
      greater: df.greater,
      greaterequal: df.greaterEqual,
      less: df.less,
      lessequal: df.lessEqual,
    },
    ...{
      logicaland: df.logicalAnd,
      logicalor: df.logicalOr,
      squareddifference: df.squaredDifference,
    },
  }),
  ...each(
    "x axis keepdims",
    Object.fromEntries(Object.entries(REDUCTIONS).map(([name, f]) => [name, reduction(f)])),
  ),
  argmax: [
    "x axis output_type",
    (x, axis: number = 0, dtype: string = "int64") => cast(df.argMax(x, axis), dtype),
  ],
  biasadd: ["x bias data_format", biasAdd],
  broadcastto: ["x shape", df.broadcastTo],
  cast: ["x dtype", cast],
  clip: ["x x_min x_max", df.clip],
  clipbyvalue: ["x clip_value_min clip_value_max", df.clip],
  concat: ["values axis", df.concat],
  concatenate: ["xs axis", df.concat],
  converttotensor: ["x dtype", cast],
  elu: ["x alpha", (x, alpha: number = 1) => elu(x, alpha)],
  expanddims: ["x axis", df.expandDims],
  gelu: ["x approximate", (x, approximate) => df.gelu(x, { approximate })],
  getitem: ["x key|slice_spec", getItem],
  "image.resize": ["x size method", (x, size, method) => df.resize(x, size, { method })],
  l2normalize: ["x axis epsilon", unitLength],
  leakyrelu: ["x alpha|negative_slope", df.leakyRelu],
  logsoftmax: ["x axis", df.logSoftmax],
  matmul: [
    "a|x1 b|x2 transpose_a transpose_b",
    (a, b, transposeA, transposeB) => df.matmul(a, b, { transposeA, transposeB }),
  ],
  oneslike: ["x dtype", (x, dtype) => cast(df.onesLike(x), dtype)],
  pad: [
    "x paddings|pad_width mode constant_values",
    (x, paddings, mode, value) => df.pad(x, paddings, { mode, value: value || undefined }),
  ],
  relu: [
    "x negative_slope max_value threshold",
    (x, slope: number = 0, max, threshold: number = 0) => relu(x, slope, max, threshold),
  ],
  reshape: ["x shape|newshape", df.reshape],
  shape: ["x out_type", (x, dtype) => cast(df.shape(x), dtype)],
  softmax: ["x axis", (x, axis: number = -1) => softmax(x, axis)],
  split: [
    "x num_or_size_splits indices_or_sections axis",
    (x, sizes, cuts, axis) =>
      sizes === undefined ? splitAt(x, cuts, axis) : df.split(x, sizes, axis),
  ],
  squeeze: ["x axis", df.squeeze],
  stack: ["x axis", df.stack],
  swapaxes: ["x axis1 axis2", swapAxes],
  tile: ["x multiples|repeats", df.tile],
  transpose: ["x perm|axes", df.transpose],
  where: ["condition x|x1 y|x2", df.where],
  zeroslike: ["x dtype", (x, dtype) => cast(df.zerosLike(x), dtype)],
};

/** Those that follow NumPy in Keras 3, where that differs from TensorFlow. */
const OF_KERAS_3: Record<string, Operator> = {
  ...OPERATORS,
  argmax: [
    "x axis keepdims",
    (x: Tensor, axis?: number, keepDims?: boolean) => {
      const y = df.argMax(axis === undefined ? x.reshape([-1]) : x, axis ?? 0).cast("int32");
      if (!keepDims) return y;
      return axis === undefined ? y.reshape(Array(x.rank).fill(1)) : y.expandDims(axis);
    },
  ],
};

/** The other functions of `compat.v1` differ from their namesakes. */
const NAMESPACE =
  /^(math\.reduce_|(math|nn|linalg|__operators__)\.|compat\.v1\.(?=(shape|transpose|squeeze|pad)$))/;

const IN_KERAS_2 = /^(TFOpLambda|SlicingOpLambda)$/;

/** Keras 3 has layers and ops of one name, such as `Add`. Only layers, but for one kind, say if they are frozen. */
export const isOperator = ({ className, context, json }: Config): boolean =>
  IN_KERAS_2.test(className) ||
  (context.major === 3 && !("trainable" in json) && !className.startsWith("SpatialDropout"));

export function operatorOf(config: Config): Made | undefined {
  const given = IN_KERAS_2.test(config.className)
    ? String(config.get("function"))
    : config.className;
  const name = given.replace(NAMESPACE, "").replaceAll("_", "").toLowerCase();
  // Those of keras.ops.image and keras.ops.linalg are others, whatever their names.
  if (!Object.hasOwn(OPERATORS, name) || /\.(image|linalg)$/.test(String(config.entry.module)))
    return undefined;
  const [names, compute] = (config.context.major === 3 ? OF_KERAS_3 : OPERATORS)[name];
  const parameters = names.split(" ");
  // Keras 3 has an op's settings in its configuration. There a dtype may also be just its policy.
  const isSetting = (key: string) => config.context.major === 3 && !isPlainObject(config.json[key]);
  const settings = parameters.map((names) =>
    names
      .split("|")
      .filter(isSetting)
      .map((key) => config.get(key))
      .find((value) => value !== undefined),
  );
  config.oneOf("sparse", false);
  // In Keras 3 this is a softmax over the whole batch, and not over the default axis.
  if (name.endsWith("softmax") && config.json.axis === null) config.refuse("axis");
  const module = formula(config, (args: Record<string, never>) =>
    compute(...parameters.map((names, i) => args[names.split("|")[0]] ?? settings[i])),
  );
  return { module, parameters, call: (args) => module.call(args) };
}

// The `defun` entry: all that users may rely on.
/// <reference lib="esnext.disposable" preserve="true" />

// These add members to `Tensor` and `Graph`.
import "./graph-mode/methods.js";
import "./ops/methods.js";
import "./ops/protocols.js";

// Tensors and variables.
export { tensor, type TensorLike, type TensorOptions } from "./dispatch/convert.js";
export { Tensor, type Nested, type Scalar } from "./values/tensor.js";
export type { TensorData } from "./values/data.js";
export { Variable, variable, type VariableOptions } from "./dispatch/variable.js";
export type { Complex, DType, TypedArray } from "./base/dtype.js";
export { DefunError, type ErrorCode } from "./base/errors.js";
export { Spec, spec, unknown, type PartialShape, type Shape, type Unknown } from "./base/spec.js";
export type { Specs, Tensors } from "./dispatch/signature.js";
export { SymbolicTensor } from "./graph/node.js";
export type { Index, Indices } from "./ops/arguments.js";

// Tracing.
export { fn, type FnOptions } from "./tracing/function.js";
export { registerComposite, type CompositeRules } from "./base/composite.js";
export { byIdentity } from "./base/identity.js";
export { initScope } from "./dispatch/graph-builder.js";
export { executingEagerly } from "./graph/scope.js";
export { host, type HostOptions } from "./host/host.js";
export type { RunOptions } from "./run/abort.js";
export type { CallOptions } from "./run/accelerator.js";
export { freeze } from "./tracing/freeze.js";
export { prune } from "./tracing/prune.js";
export type { NodeNames } from "./tracing/prune.js";
export { partial } from "./tracing/partial.js";
export type {
  CallSnapshot,
  SnapshotOptions,
  Change,
  ConcreteFunction,
  Parameter,
  Traced,
  TracedFunction,
} from "./tracing/types.js";

// Control flow.
export { cond, switchCase } from "./control/branch.js";
export { whileLoop, type WhileOptions } from "./control/loop.js";
export { mapFn, scan } from "./control/scan.js";
export { TensorArray, tensorArray, type TensorArrayOptions } from "./control/tensor-array.js";

// Gradients.
export {
  grad,
  valueAndGrad,
  vjp,
  type GradOptions,
  type Gradient,
} from "./transforms/grad/grad.js";
export { customGradient } from "./transforms/grad/custom-gradient.js";
export type { Trainable } from "./transforms/grad/arguments.js";
export { recomputeGrad } from "./transforms/grad/recompute.js";
export { jvp } from "./transforms/jvp/jvp.js";
export { hessian, jacobian, type JacobianOptions } from "./transforms/jacobian/jacobian.js";

// Vectorising.
export { vmap, type VmapOptions } from "./transforms/vmap/vmap.js";
export type { VmapAxes } from "./transforms/vmap/axes.js";

// Graphs.
export { device } from "./dispatch/devices.js";
export { controlDependencies } from "./graph-mode/control-dependencies.js";
export { placeholder, type Feeds } from "./graph-mode/fetch.js";
export { subscribe } from "./graph-mode/subscribe.js";
export type { AttrValue } from "./graph/attrs.js";
export { Graph } from "./graph/graph.js";
export { Node } from "./graph/node.js";

// Debugging and settings.
export type { CompiledBuffer, CompiledPlan, CompiledStep } from "./run/compiled.js";
export type { HostEvent } from "./run/events.js";
export {
  profile,
  type ChromeTrace,
  type NodeProfile,
  type Profile,
  type ProfileOptions,
  type StepProfile,
} from "./run/profile.js";
export type { Step, Steps } from "./run/stepping.js";
export {
  observe,
  type CallErrorEvent,
  type CallEvent,
  type CallStartEvent,
  type CompileEvent,
  type FallbackEvent,
  type DefunEvent,
  type ObserveOptions,
  type TraceErrorEvent,
  type TraceEvent,
  type TraceStartEvent,
} from "./tracing/observe.js";
export { configure, memory, type Memory, type Settings } from "./tracing/settings.js";

// Images, strings, tables, sparse tensors and random numbers.
export { SparseTensor } from "./ops/sparse/sparse-tensor.js";
export { assert, print } from "./ops/text/print.js";
export {
  LookupTable,
  lookupTable,
  type Column,
  type TableOptions,
  type TableSource,
} from "./ops/text/table.js";
export * as image from "./ops/image/image.js";
export * as random from "./ops/random/random.js";
export * as signal from "./ops/signal/signal.js";
export * as sparse from "./ops/sparse/sparse.js";
export * as strings from "./ops/text/strings.js";

export * as linalg from "./linalg/linalg.js";

// Ops.
export {
  abs,
  acos,
  acosh,
  add,
  addN,
  all,
  angle,
  any,
  argMax,
  argMin,
  argSort,
  argWhere,
  asin,
  asinh,
  atan,
  atan2,
  atanh,
  avgPool,
  avgPool1d,
  avgPool3d,
  bandPart,
  bincount,
  bitwiseAnd,
  bitwiseOr,
  bitwiseXor,
  broadcastTo,
  cast,
  ceil,
  clip,
  complex,
  concat,
  conj,
  conv1d,
  conv1dTranspose,
  conv2d,
  conv2dTranspose,
  conv3d,
  conv3dTranspose,
  cos,
  cosh,
  cumprod,
  cumsum,
  depthwiseConv2d,
  digamma,
  dim,
  div,
  divNoNan,
  dot,
  einsum,
  elu,
  ensureShape,
  equal,
  erf,
  erfc,
  erfinv,
  exp,
  expandDims,
  expm1,
  eye,
  fill,
  floor,
  floorDiv,
  gather,
  gatherNd,
  gelu,
  greater,
  greaterEqual,
  identity,
  imag,
  isFinite,
  isInf,
  isNaN,
  leakyRelu,
  leftShift,
  less,
  lessEqual,
  lgamma,
  linspace,
  log,
  log1p,
  logicalAnd,
  logicalNot,
  logicalOr,
  logicalXor,
  logSigmoid,
  logSoftmax,
  logSumExp,
  matmul,
  max,
  maximum,
  maxPool,
  maxPool1d,
  maxPool3d,
  mean,
  meshgrid,
  min,
  minimum,
  mod,
  moments,
  mul,
  neg,
  norm,
  notEqual,
  oneHot,
  ones,
  onesLike,
  outer,
  pad,
  pow,
  prod,
  quantize,
  QuantizedWeights,
  type QuantizeOptions,
  range,
  rank,
  real,
  reciprocal,
  relu,
  relu6,
  repeat,
  reshape,
  resize,
  reverse,
  rightShift,
  roll,
  round,
  rsqrt,
  scatterAdd,
  scatterMax,
  scatterMin,
  scatterNd,
  scatterUpdate,
  searchSorted,
  segmentMax,
  segmentMean,
  segmentMin,
  segmentProd,
  segmentSum,
  selu,
  shape,
  sigmoid,
  sign,
  silu,
  sin,
  sinh,
  size,
  slice,
  softmax,
  softplus,
  softsign,
  sort,
  split,
  sqrt,
  square,
  squaredDifference,
  squeeze,
  stack,
  std,
  stopGradient,
  stridedSlice,
  sub,
  sum,
  tan,
  tanh,
  tile,
  topK,
  transpose,
  unique,
  unstack,
  variance,
  where,
  xlogy,
  zeros,
  zerosLike,
} from "./ops/index.js";

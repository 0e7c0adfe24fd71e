// The `defun/nn` entry: layers, losses, optimizers and metrics.

// Training.
export type { Examples } from "./batches.js";
export type { EarlyStoppingOptions } from "./early-stopping.js";
export { type Epoch, evaluate, fit, type FitOptions, type Progress } from "./fit.js";
export type { Loss, Metric, Scores } from "./objective.js";
export type { EvaluateOptions } from "./passes.js";
export { predict } from "./predict.js";

// Modules.
export { type CallOptions, Module, Sequential } from "./module.js";
export { assignVariables, namedVariables } from "./named.js";
export { quantizeLayers } from "./quantize.js";

// Layers.
export {
  Dense,
  Dropout,
  type DropoutOptions,
  Embedding,
  type EmbeddingOptions,
  PReLU,
  type PReLUOptions,
} from "./layers/dense.js";
export {
  Conv1D,
  type Conv1DOptions,
  Conv1DTranspose,
  Conv2D,
  type Conv2DOptions,
  Conv2DTranspose,
  Conv3D,
  Conv3DTranspose,
  type ConvTransposeOptions,
  DepthwiseConv1D,
  DepthwiseConv2D,
  type DepthwiseOptions,
  SeparableConv1D,
  SeparableConv2D,
} from "./layers/convolution.js";
export {
  AvgPool1D,
  AvgPool2D,
  AvgPool3D,
  GlobalAvgPool1D,
  GlobalAvgPool2D,
  GlobalAvgPool3D,
  GlobalMaxPool1D,
  GlobalMaxPool2D,
  GlobalMaxPool3D,
  type GlobalPoolOptions,
  MaxPool1D,
  MaxPool2D,
  MaxPool3D,
  type PoolOptions,
} from "./layers/pooling.js";
export {
  Cropping1D,
  Cropping2D,
  Cropping3D,
  Flatten,
  type Margins,
  Permute,
  RepeatVector,
  Reshape,
  UpSampling1D,
  UpSampling2D,
  UpSampling3D,
  type UpSamplingOptions,
  ZeroPadding1D,
  ZeroPadding2D,
  ZeroPadding3D,
} from "./layers/reshaping.js";
export {
  Add,
  Average,
  Concatenate,
  Dot,
  type DotOptions,
  Maximum,
  Minimum,
  Multiply,
  Subtract,
} from "./layers/merging.js";
export {
  BatchNorm,
  type BatchNormOptions,
  GroupNorm,
  LayerNorm,
  type NormOptions,
  RMSNorm,
} from "./layers/normalization.js";
export { Normalization, type NormalizationOptions } from "./layers/preprocessing.js";
export {
  GRU,
  type GRUOptions,
  type GatedOptions,
  LSTM,
  type RecurrentCallOptions,
  type RecurrentOptions,
  SimpleRNN,
} from "./layers/recurrent.js";
export { Bidirectional, type BidirectionalOptions, TimeDistributed } from "./layers/wrappers.js";
export { Masking, maskOf, withMask } from "./layers/masking.js";
export {
  type AttentionCallOptions,
  type AttentionOptions,
  MultiHeadAttention,
} from "./layers/attention.js";
export type { AttentionCache, AttentionCacheOptions } from "./layers/attention-cache.js";
export { type GraphBatch, GraphConv, type GraphInput, MeanOfNodes } from "./layers/gnn.js";
export type { Activation, InitializerLike, KernelOptions } from "./layers/weights.js";
export type { Initializer } from "./settings.js";
export * as initializers from "./initializers.js";

// Losses and metrics.
export {
  binaryCrossEntropy,
  categoricalCrossEntropy,
  huber,
  type HuberOptions,
  type LossOptions,
  meanAbsoluteError,
  meanSquaredError,
  sigmoidCrossEntropy,
  softmaxCrossEntropy,
  sparseCategoricalCrossEntropy,
  sparseSoftmaxCrossEntropy,
} from "./losses.js";
export {
  Accuracy,
  type AccuracyOptions,
  AUC,
  type AUCOptions,
  Mean,
  Precision,
  Recall,
  type ThresholdOptions,
} from "./metrics.js";
export { l1, l1l2, l2, regularizationLoss, regularize, type Regularizer } from "./regularizers.js";

// Optimizers.
export { Optimizer, type OptimizerOptions, type Schedule } from "./optimizer.js";
export {
  Adam,
  type AdamOptions,
  AdamW,
  RMSProp,
  type RMSPropOptions,
  SGD,
  type SGDOptions,
} from "./optimizers.js";

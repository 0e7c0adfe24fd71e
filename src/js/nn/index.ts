// The `defun/nn` entry: layers, losses, optimizers and metrics.

// Training.
export type { Examples } from "./batches.js";
export type { EarlyStoppingOptions } from "./checkpoints.js";
export { type Epoch, evaluate, fit, type FitOptions, type Progress } from "./fit.js";
export type { Loss, Metric, Scores } from "./objective.js";
export type { EvaluateOptions } from "./passes.js";
export { predict } from "./predict.js";

// Modules.
export { type CallOptions, Module, Sequential } from "./module.js";
export { quantizeLayers } from "./quantize.js";

// Layers.
export { Dense, Dropout, Embedding, type EmbeddingOptions, Flatten } from "./layers/dense.js";
export {
  AvgPool2D,
  Conv2D,
  type Conv2DOptions,
  GlobalAvgPool2D,
  GlobalMaxPool2D,
  MaxPool2D,
  type PoolOptions,
} from "./layers/images.js";
export {
  BatchNorm,
  type BatchNormOptions,
  LayerNorm,
  type NormOptions,
} from "./layers/normalization.js";
export { GRU, LSTM, type RecurrentCallOptions, type RecurrentOptions } from "./layers/recurrent.js";
export {
  type AttentionCallOptions,
  type AttentionOptions,
  MultiHeadAttention,
} from "./layers/attention.js";
export type { AttentionCache, AttentionCacheOptions } from "./layers/attention-cache.js";
export { type GraphBatch, GraphConv, type GraphInput, MeanOfNodes } from "./layers/gnn.js";
export type { Activation, Initializer, KernelOptions } from "./layers/weights.js";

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

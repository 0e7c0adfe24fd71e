// The `defun/nn` entry: layers, losses, optimizers and metrics.

// Modules.
export { type CallOptions, Module, Sequential } from "./module.js";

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
export { BatchNorm, type BatchNormOptions, LayerNorm, type NormOptions } from "./layers/normalization.js";
export { GRU, LSTM, type RecurrentCallOptions, type RecurrentOptions } from "./layers/recurrent.js";
export {
  type AttentionCallOptions,
  type AttentionOptions,
  MultiHeadAttention,
} from "./layers/attention.js";
export { type GraphBatch, GraphConv, type GraphInput, MeanOfNodes } from "./layers/gnn.js";
export type { Activation, Initializer, KernelOptions } from "./layers/weights.js";

// Losses and metrics.
export {
  type LossOptions,
  meanSquaredError,
  sigmoidCrossEntropy,
  softmaxCrossEntropy,
  sparseSoftmaxCrossEntropy,
} from "./losses.js";
export { Accuracy, Mean } from "./metrics.js";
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

// Training a model on examples, and scoring it on them.
import * as df from "../index.js";
import {
  accelerator,
  checkFunction,
  checkType,
  describe,
  fixedInteger,
  invalid,
} from "../internal.js";
import type { SplitOptions } from "./batcher.js";
import type { Batched, Examples } from "./batches.js";
import { Checkpoint } from "./checkpoints.js";
import { EarlyStopping, type EarlyStoppingOptions } from "./early-stopping.js";
import { type AnyModule, checkModel, forward } from "./forward.js";
import type { Scores } from "./objective.js";
import { Optimizer } from "./optimizer.js";
import { type EvaluateOptions, Passes } from "./passes.js";
import { count } from "./settings.js";

/** The scores of an epoch, which counts from 1. Those of training are means over its steps. */
export type Epoch<Name extends string = never> = Scores<Name> & {
  epoch: number;
  validation?: Scores<Name>;
};

type Validated<Name extends string> = Epoch<Name> & { validation: Scores<Name> };

/** A step that has been taken. `step` counts from 1 in each epoch, up to `steps`, which a dataset does not tell. */
export interface Progress {
  epoch: number;
  step: number;
  steps: number | undefined;
  loss: number;
}

export interface FitOptions<Name extends string = never, Result = Epoch<NoInfer<Name>>>
  extends EvaluateOptions<Name>,
    SplitOptions {
  optimizer: Optimizer;
  /** How many passes over the data, at most; 1 by default. */
  epochs?: number;
  /** Stops when the scores no longer improve. However training ends, the weights of the best epoch are restored. */
  earlyStopping?: EarlyStoppingOptions<NoInfer<Name>>;
  /** Called after each epoch, and awaited. */
  onEpoch?: (epoch: Result) => unknown;
  /** Called after each step, and awaited. On the GPU, it must await `gpu.sync()` to read a weight. */
  onStep?: (progress: Progress) => unknown;
}

const OPTIONS = [
  "optimizer",
  "epochs",
  "shuffle",
  "seed",
  "validation",
  "earlyStopping",
  "onEpoch",
  "onStep",
];

function checkFitOptions(options: FitOptions<string, never>): void {
  const { optimizer, epochs, shuffle, seed, onEpoch, onStep } = options;
  if (!(optimizer instanceof Optimizer)) {
    throw invalid(`fit: optimizer must be one such as new Adam(), got ${describe(optimizer)}`);
  }
  if (epochs !== undefined && epochs !== Infinity) count("fit", "epochs", epochs);
  checkType("fit", "shuffle", shuffle, "boolean");
  if (seed !== undefined) fixedInteger("fit", "seed", seed);
  if (onEpoch !== undefined) checkFunction("fit", "onEpoch", onEpoch);
  if (onStep !== undefined) checkFunction("fit", "onStep", onStep);
}

/** A pass that ends early leaves variables on the GPU. The first error is the one to tell of. */
const bringBackAfterFailure = () => accelerator?.sync().catch(() => {});

/**
 * Trains `model`, and gives the scores of each epoch. If the loss or a weight stops being finite, it
 * rejects, with the weights as they were after the last epoch, or with early stopping, the best.
 */
export function fit<Name extends string = never>(
  model: AnyModule,
  data: Examples | Batched,
  options: FitOptions<Name, Validated<NoInfer<Name>>> & Required<Pick<SplitOptions, "validation">>,
): Promise<Validated<Name>[]>;
export function fit<Name extends string = never>(
  model: AnyModule,
  data: Examples | Batched,
  options: FitOptions<Name>,
): Promise<Epoch<Name>[]>;
export async function fit(
  model: AnyModule,
  data: Examples | Batched,
  options: FitOptions<string, never>,
): Promise<unknown[]> {
  checkModel("fit", model);
  const passes = new Passes("fit", options, OPTIONS);
  let best: Checkpoint | undefined;
  let last: Checkpoint | undefined;
  try {
    checkFitOptions(options);
    if (accelerator) await accelerator.sync();
    const { optimizer, epochs = 1, earlyStopping, metrics, onEpoch, onStep } = options;
    const stopping =
      earlyStopping === undefined ? undefined : new EarlyStopping(earlyStopping, metrics);
    const [training, heldOut] = passes.batcher.split(data, options);

    const train = passes.over(training, "trainStep", (batch) => {
      const lossOf = (net: AnyModule) => {
        const outputs = forward(net, batch.x, true);
        if (net.trainableVariables.length === 0)
          throw invalid("fit: the model has no trainable weights");
        return passes.objective.measure(net, batch, outputs);
      };
      const [loss, gradients] = df.valueAndGrad(lossOf)(model);
      optimizer.apply(gradients, model);
      return loss;
    });
    const validate = heldOut && passes.evaluation(model, heldOut);
    // A fault in either step shows before any training.
    train.trace();
    validate?.trace();

    const history = [];
    last = new Checkpoint(model, optimizer, 0);
    const diverged = (cause: string) => (best ?? last!).rollBack(cause);
    for (let epoch = 1; epoch <= epochs && !stopping?.shouldStop; epoch++) {
      const scores = await train((loss, step, steps) => {
        if (Number.isFinite(loss)) return onStep?.({ epoch, step, steps, loss });
        throw diverged(`the loss is ${loss} at step ${step} of epoch ${epoch}`);
      });
      const checkpoint = new Checkpoint(model, optimizer, epoch);
      const spoilt = checkpoint.spoiltWeight;
      if (spoilt)
        throw diverged(`epoch ${epoch} left NaN or an infinity in a weight, ${spoilt.name}`);
      const validation = await validate?.();
      if (validation && !Number.isFinite(validation.loss))
        throw diverged(`the validation loss is ${validation.loss} in epoch ${epoch}`);

      if (!stopping) last = checkpoint;
      else if (stopping.isBest(validation ?? scores)) best = checkpoint;
      const record = { epoch, ...scores, ...(validation && { validation }) };
      history.push(record);
      await onEpoch?.(record as never);
    }
    return history;
  } catch (error) {
    await bringBackAfterFailure();
    const checkpoint = best ?? last;
    throw checkpoint ? checkpoint.recover(error) : error;
  } finally {
    passes.dispose();
    best?.restore();
  }
}

/** The mean loss of `model` over the examples, with the penalties of its weights, and each metric. */
export async function evaluate<Name extends string = never>(
  model: AnyModule,
  data: Examples | Batched,
  options: EvaluateOptions<Name>,
): Promise<Scores<Name>> {
  checkModel("evaluate", model);
  const passes = new Passes("evaluate", options);
  try {
    if (accelerator) await accelerator.sync();
    return await passes.evaluation(model, passes.batcher.all(data))();
  } catch (error) {
    await bringBackAfterFailure();
    throw error;
  } finally {
    passes.dispose();
  }
}

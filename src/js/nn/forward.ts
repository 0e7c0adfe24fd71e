// Calling the model that `fit`, `evaluate` or `predict` is given.
import { DefunError, Tensor } from "../index.js";
import { describe, invalid } from "../internal.js";
import { Module } from "./module.js";

export type AnyModule = Module<never, unknown>;

export function checkModel(label: string, model: unknown): void {
  if (model instanceof Module) return;
  throw invalid(
    `${label}: the model must be a Module, got ${describe(model)}. For a function f, give new ` +
      "Sequential([f]). A loaded SavedModel has only the traced functions that were saved with it, " +
      "so save one that calls the model, or restore the weights into a model of your own",
  );
}

/** A layer takes a vector for the features of one example, so its error would not name the cause. */
export function forward(model: AnyModule, x: unknown, training: boolean): unknown {
  try {
    return model.call(x as never, { training });
  } catch (error) {
    const isVector = x instanceof Tensor && x.dims?.length === 1;
    if (!(isVector && error instanceof DefunError && error.code === "InvalidArgument")) throw error;
    const hint = "x is a vector; if it has one feature for each example, give it the shape [n, 1]";
    throw new DefunError(error.code, `${hint}. ${error.message}`, { cause: error });
  }
}

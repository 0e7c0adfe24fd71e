// Makes each op a method of its first tensor.
import { Tensor } from "../values/tensor.js";
import * as functions from "./with-methods.js";

type Functions = typeof functions;

export type TensorMethods = {
  [Name in keyof Functions]: Functions[Name] extends (
    first: never,
    ...rest: infer Rest
  ) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

declare module "../values/tensor.js" {
  interface Tensor extends TensorMethods {}
}

for (const [name, op] of Object.entries(functions) as [string, (...args: unknown[]) => unknown][]) {
  const value = function (this: Tensor, ...rest: unknown[]) {
    return op(this, ...rest);
  };
  Object.defineProperty(Tensor.prototype, name, { value, writable: true, configurable: true });
}

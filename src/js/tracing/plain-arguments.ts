// Explaining the TypeError of a callback that calls an op on an array or a number. Such an argument
// reaches it as it is, since a trace is keyed by its value.
import { DefunError, describe } from "../base/errors.js";
import { lineOf } from "../base/source.js";
import { isPlainArray } from "../values/elements.js";
import { Tensor } from "../values/tensor.js";

// Every engine words it so, with the expression as it was written.
const NOT_A_FUNCTION = /^([\w$]*).*\.(\w+) is not a function/;

function explain(error: unknown, args: readonly unknown[], nameOf: (index: number) => string) {
  const [, root, method] = (error instanceof TypeError && NOT_A_FUNCTION.exec(error.message)) || [];
  if (!method || !(method in Tensor.prototype)) return undefined;
  const named = args.findIndex(
    (arg, i) => nameOf(i) === root && (typeof arg === "number" || Array.isArray(arg)),
  );
  const index = named >= 0 ? named : args.findIndex(isPlainArray);
  if (index < 0) return undefined;
  const [name, value] = [nameOf(index), args[index]];
  const cure = isPlainArray(value) || !Array.isArray(value) ? "tensor" : "stack";
  return (
    `${(error as Error).message}: ${name} is ${describe(value)}, and not a tensor. ` +
    `Pass ${cure}(${name}), or give the function an inputSignature, which converts plain values`
  );
}

/** Calls the user's `callback`, whose name is `label`. */
export function callWithArguments(
  label: string,
  callback: (...args: never[]) => unknown,
  receiver: unknown,
  args: readonly unknown[],
  nameOf: (index: number) => string,
): unknown {
  try {
    return Reflect.apply(callback, receiver, args);
  } catch (cause) {
    const message = explain(cause, args, nameOf);
    if (!message) throw cause;
    const line = lineOf(cause as Error);
    throw new DefunError(
      "InvalidArgument",
      `${label}: ${message}${line && `\n  at ${label} (${line})`}`,
      { cause },
    );
  }
}

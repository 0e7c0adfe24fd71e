// The error class, and words for what a user passed.
import { DESCRIBE, PACKAGE, THIS_COPY } from "./symbols.js";

/** What kind of thing went wrong. The names are TensorFlow's. */
export type ErrorCode =
  | "InvalidArgument"
  | "OutOfRange"
  | "FailedPrecondition"
  | "NotFound"
  | "Unimplemented"
  | "ResourceExhausted"
  | "DataLoss"
  | "Cancelled";

const STACK_DEPTH = 64;

/** Sets how many frames an error records, in the engines that allow it. Gives what it was. */
export function setStackDepth(depth: unknown): unknown {
  const before = Reflect.get(Error, "stackTraceLimit");
  Reflect.set(Error, "stackTraceLimit", depth);
  return before;
}

/** Every error that defun raises. What a callback throws reaches the caller unchanged. */
export class DefunError extends Error {
  constructor(
    readonly code: ErrorCode,
    message: string,
    options?: { cause?: unknown },
  ) {
    // The usual ten frames may all be defun's own.
    const usual = setStackDepth(STACK_DEPTH);
    super(message, options);
    setStackDepth(usual);
  }
}
DefunError.prototype.name = "DefunError";

export const invalid = (message: string): DefunError => new DefunError("InvalidArgument", message);

export const precondition = (message: string): DefunError =>
  new DefunError("FailedPrecondition", message);

const LONGEST_QUOTE = 60;

export function className(value: object): string {
  const name = Object.getPrototypeOf(value)?.constructor?.name;
  return typeof name === "string" && name ? name : "Object";
}

/** Whether an object is defun's, but from another copy of the package, which has another core. */
export function isForeign(value: object): boolean {
  if (PACKAGE in value) return value[PACKAGE] !== THIS_COPY;
  return !(DESCRIBE in value) && "dims" in value && "held" in value && "code" in value;
}

const FOREIGN =
  "from a second copy of defun, whose objects this one cannot use " +
  "(keep one copy: see `npm ls defun`, or the bundler's dedupe setting)";

/** A short phrase for any value. It runs none of the user's code. */
export function describe(value: unknown): string {
  if (typeof value === "string") {
    const cut = value.length > LONGEST_QUOTE;
    return JSON.stringify(cut ? `${value.slice(0, LONGEST_QUOTE)}...` : value);
  }
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null) {
    return Object.is(value, -0) ? "-0" : String(value);
  }
  if (DESCRIBE in value) return (value[DESCRIBE] as () => string)();
  if (Array.isArray(value)) return `an array of ${value.length}`;
  const name = className(value).replace(/^_?EagerTensor\d*$/, "Tensor");
  if (isForeign(value)) return `a ${name} ${FOREIGN}`;
  return name === "Object" ? "an object" : `an instance of ${name}`;
}

/** Unlike `includes`, this is inlined, and compares the keys by address. */
function isAmong(key: string, names: readonly string[]): boolean {
  for (let i = 0; i < names.length; i++) if (names[i] === key) return true;
  return false;
}

/** Refuses options that are no object, or that have a key outside `names`. */
export function checkOptions(label: string, options: unknown, names: readonly string[]): void {
  if (options === undefined) return;
  if (
    typeof options !== "object" ||
    options === null ||
    Array.isArray(options) ||
    isForeign(options)
  ) {
    throw invalid(`${label}: the options must be an object, got ${describe(options)}`);
  }
  for (const key in options) {
    if (isAmong(key, names) || !Object.hasOwn(options, key)) continue;
    const known = names.length > 0 ? `the options are ${names.join(", ")}` : "it takes none";
    throw invalid(`${label}: unknown option ${describe(key)}; ${known}`);
  }
}

export function checkFunction(label: string, name: string, value: unknown): void {
  if (typeof value === "function") return;
  throw invalid(`${label}: ${name} must be a function, got ${describe(value)}`);
}

/** Refuses an option that is given and is not of `type`. */
export function checkType(
  label: string,
  name: string,
  value: unknown,
  type: "string" | "boolean" | "number",
): void {
  if (value === undefined || typeof value === type) return;
  throw invalid(`${label}: ${name} must be a ${type}, got ${describe(value)}`);
}

export const isPromise = (value: unknown): value is PromiseLike<unknown> =>
  typeof (value as { then?: unknown } | null | undefined)?.then === "function";

/** For a promise that an error is about to be raised over: its own failure would add nothing. */
export function ignore(promise: PromiseLike<unknown>): void {
  promise.then(undefined, () => {});
}

// `fn`: the traced function that users hold.
import {
  checkFunction,
  checkOptions,
  checkType,
  describe,
  invalid,
  precondition,
} from "../base/errors.js";
import { addMembers } from "../base/members.js";
import { declareParameters, parametersOf } from "../base/parameters.js";
import { MAX_SIZE } from "../base/spec.js";
import { DISPOSE, INSPECT } from "../base/symbols.js";
import { type Specs, type Tensors, toSignature } from "../dispatch/signature.js";
import { type CallOptions, callOptionsOf } from "../run/accelerator.js";
import { isPlainObject } from "../values/structure.js";
import type { Tensor } from "../values/tensor.js";
import { checkAsyncCall } from "./concrete.js";
import { Tracer, type TracerOptions } from "./tracer.js";
import type { Convertible, Traced, TracedFunction } from "./types.js";

export interface FnOptions {
  /** For messages and graphs. By default, the callback's. */
  name?: string;
  /** A spec, or a structure of specs, for each argument. There is then one trace for each `this`. */
  inputSignature?: readonly Specs[];
  /** The specs of the result. A function that calls itself on tensors needs it. */
  outputSignature?: Specs;
  /** Makes a retrace for a new shape general enough for the earlier shapes too. */
  reduceRetracing?: boolean;
  /** How many traces are cached, 128 by default. The least recently used goes first. */
  maxTraces?: number;
}

type Callback = (...args: unknown[]) => unknown;

const DEFAULT_MAX_TRACES = 128;
const OPTIONS = ["name", "inputSignature", "outputSignature", "reduceRetracing", "maxTraces"];

function readOptions(options: FnOptions, defaultName: string): TracerOptions {
  checkOptions("fn", options, OPTIONS);
  const { name, inputSignature, outputSignature, reduceRetracing = false } = options;
  const { maxTraces = DEFAULT_MAX_TRACES } = options;
  checkType("fn", "name", name, "string");
  checkType("fn", "reduceRetracing", reduceRetracing, "boolean");
  if (!(Number.isInteger(maxTraces) || maxTraces === Infinity) || maxTraces < 1) {
    throw invalid(`fn: maxTraces must be a whole number above 0, got ${describe(maxTraces)}`);
  }
  if (inputSignature !== undefined && !Array.isArray(inputSignature)) {
    throw invalid(`fn: inputSignature must be an array of specs, got ${describe(inputSignature)}`);
  }
  return {
    name: name || defaultName || "fn",
    inputSignature: inputSignature && toSignature(inputSignature, "fn", "inputSignature"),
    outputSignature: outputSignature
      ? toSignature(outputSignature, "fn", "outputSignature")
      : undefined,
    reduceRetracing,
    maxTraces: Math.min(maxTraces, MAX_SIZE),
  };
}

const tracers = new WeakMap<object, Tracer>();

/** Undefined if `value` is no traced function. */
export const tracerOf = (value: unknown): Tracer | undefined => tracers.get(value as object);

function decorate(tracer: Tracer, wrap: (callback: Callback) => Callback): void {
  checkFunction("decorate", "wrap", wrap);
  if (tracer.traceCount > 0) {
    throw precondition(`decorate: ${tracer.name} has been traced, and its traces would not change`);
  }
  const wrapper = wrap(tracer.callback);
  checkFunction("decorate", "what wrap returns", wrapper);
  const own = parametersOf(wrapper);
  tracer.callback = wrapper;
  tracer.parameters =
    own.names.length > 0 ? own : { ...tracer.parameters, takesThis: own.takesThis };
}

function makeTraced(callback: Callback, options: TracerOptions): TracedFunction {
  const tracer = new Tracer(callback, options);
  // A member that is called on the function itself was given no `this` for the callback.
  const targetOf = (self: unknown) => (self === traced ? undefined : self);

  function call(this: unknown, ...args: unknown[]): unknown {
    return tracer.call(this, args);
  }
  const traced = addMembers(call, {
    name: tracer.name,
    get traces() {
      return tracer.traces.map((trace) => trace.concrete);
    },
    get traceCount() {
      return tracer.traceCount;
    },
    concrete(...args: unknown[]) {
      return tracer.resolve(targetOf(this), args, true).trace.concrete;
    },
    async runAsync(args: unknown[] = [], runOptions?: CallOptions) {
      checkAsyncCall(tracer.name, args);
      return tracer.callAsync(targetOf(this), args, callOptionsOf(runOptions));
    },
    clearCache: () => tracer.clearCache(),
    decorate(wrap: (callback: Callback) => Callback) {
      decorate(tracer, wrap);
      return traced;
    },
    dispose: () => tracer.dispose(),
    [DISPOSE]: () => tracer.dispose(),
    [INSPECT]: () => `[TracedFunction ${tracer.name}]`,
  }) as unknown as TracedFunction;
  tracer.owner = traced;
  tracers.set(traced, tracer);
  declareParameters(traced, tracer.parameters);
  return traced;
}

const isDecoratorContext = (value: unknown): value is DecoratorContext =>
  isPlainObject(value) && "kind" in value && typeof value.addInitializer === "function";

/** Traces a method. Each instance also gets a function of its own, unless the method is overridden. */
function decorateMethod(method: Callback, context: DecoratorContext, given: FnOptions): unknown {
  if (context.kind !== "method")
    throw invalid(`fn: only a method can be decorated, not a ${context.kind}`);
  const options = readOptions(given, String(context.name));
  const shared = makeTraced(method, options);
  const parameters = { ...parametersOf(method), takesThis: false };
  context.addInitializer(function (this: unknown) {
    if (context.private || Reflect.get(this as object, context.name) !== shared) return;
    const bound = method.bind(this);
    declareParameters(bound, parameters);
    Reflect.set(this as object, context.name, makeTraced(bound, options));
  });
  return shared;
}

type Decorator = <Method extends (...args: never[]) => unknown>(
  method: Method,
  context: ClassMethodDecoratorContext,
) => Method;

/**
 * Makes a function that traces `callback` into a graph once for each input signature, and from then
 * on runs that graph. It can also be a method, or decorate one, as `@fn` or `@fn(options)`.
 */
export function fn<const Inputs extends readonly Specs[], Result>(
  callback: (...args: Extract<Tensors<Inputs>, unknown[]>) => Result,
  options: FnOptions & { inputSignature: Inputs },
): TracedFunction<
  Extract<Tensors<Inputs>, unknown[]>,
  Traced<Result>,
  Required<Convertible<Extract<Tensors<Inputs>, unknown[]>>>
>;
export function fn<Method extends (...args: never[]) => unknown>(
  method: Method,
  context: ClassMethodDecoratorContext,
): Method;
export function fn<Args extends unknown[] = Tensor[], Result = unknown>(
  callback: (...args: Args) => Result,
  options?: FnOptions,
): TracedFunction<Args, Traced<Result>>;
export function fn(options: FnOptions): Decorator;
export function fn(first: unknown, second?: unknown): unknown {
  if (isPlainObject(first) && second === undefined) {
    checkOptions("fn", first, OPTIONS);
    return (method: Callback, context: DecoratorContext) => {
      if (isDecoratorContext(context)) return decorateMethod(method, context, first);
      throw invalid("fn: the callback comes first, and then the options");
    };
  }
  if (isDecoratorContext(second)) return decorateMethod(first as Callback, second, {});
  checkFunction("fn", "the callback", first);
  const callback = first as Callback;
  return makeTraced(callback, readOptions((second ?? {}) as FnOptions, callback.name));
}

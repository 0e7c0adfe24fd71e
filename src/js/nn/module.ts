// Modules: objects that hold variables, and compute with them.
import { DefunError, Tensor, type TensorLike, Variable } from "../index.js";
import {
  checkOptions,
  checkType,
  className,
  describe,
  type Dims,
  DISPOSE,
  Identified,
  invalid,
  isForeign,
  isGuarding,
  isPlainObject,
  noteModel,
  pathText,
  precondition,
  recordUsage,
  seeThroughProxies,
  tracerOf,
  training as inherited,
  UNTRAINED,
  Usage,
  userLine,
  warnOnce,
  withTraining,
} from "../internal.js";
import { itemsOf, partsOf, partsOfAnything, reachable, variablesIn } from "./fields.js";
import { FIELD_SET, Guarded, guardState } from "./guarded.js";
import { Optimizer } from "./optimizer.js";
import { fix } from "./settings.js";
import { summarize } from "./summary.js";
import { hasPrivateWeights, UntrackedVariables } from "./untracked.js";

export interface CallOptions {
  /** Whether this is a step of training. By default, as in the enclosing call, or else false. */
  training?: boolean;
}

/** What `forward` gets: the options of the call, with `training` settled. */
export type Settled<Options> = Options & { training: boolean };

// One walk sets `trainable` on all the modules below, which need not each walk again.
let isPropagating = false;

/** Sets `trainable` on the modules and weights among `objects`. */
function setTrainable(objects: Iterable<object>, trainable: boolean): void {
  isPropagating = true;
  try {
    for (const object of objects) {
      if (object instanceof Variable && (object.isInitiallyTrainable || !trainable)) {
        object.trainable = trainable;
      } else if (object instanceof Module && object.trainable !== trainable) {
        Reflect.set(object, "trainable", trainable);
      }
    }
  } finally {
    isPropagating = false;
  }
}

const modulesIn = (root: object) =>
  [...reachable(root).keys()].filter((object) => object instanceof Module);

const shapesIn = (result: unknown): Dims[] =>
  [...(itemsOf(result) ?? [])].flatMap(([, item]) => (item instanceof Tensor ? [item.dims] : []));

/** What a module keeps for itself. It is one field, since each read through its proxy is slow. */
interface State {
  readonly untracked: UntrackedVariables;
  /** Its place in the order in which modules were made. */
  readonly serial: number;
  hasBeenCalled: boolean;
  isBuilt: boolean;
  /** The shapes of what its last call gave. */
  outputs: readonly Dims[];
  aroundBuild?: (build: () => void) => void;
  afterCall?: () => void;
}

let lastSerial = 0;

// An interface, so that a subclass may have an accessor of this name.
export interface Module {
  /**
   * Setting it to false freezes the weights of this module and of those inside it, and makes a
   * `BatchNorm` use its moving averages. A change takes hold in traced functions too.
   */
  trainable: boolean;
}

/** The base of layers and models. A subclass overrides `forward`, and users call `call`. */
export class Module<
  Input = TensorLike,
  Output = Tensor,
  Options extends CallOptions = CallOptions,
> extends Guarded {
  readonly #state: State = {
    untracked: new UntrackedVariables(),
    serial: ++lastSerial,
    hasBeenCalled: false,
    isBuilt: false,
    outputs: [],
  };

  static {
    seeThroughProxies(Module, { isOriginal: (object) => #state in object });
  }

  /** @internal The options of `call` beside `training`; undefined if `forward` checks them. */
  protected get callOptions(): readonly string[] | undefined {
    return undefined;
  }

  /** Makes the variables that depend on the input. It is called once, before the first `forward`. */
  protected build?(x: Input, options: Settled<Options>): void;

  protected forward(_x: Input, _options: Settled<Options>): Output {
    throw new DefunError(
      "Unimplemented",
      `${this.constructor.name} must define forward(x, options)`,
    );
  }

  /** False until the first call, for a module that has a `build`. */
  get isBuilt(): boolean {
    return this.#state.isBuilt || !this.build;
  }

  /** @internal Has `build` called through `wrapper`. If that throws, the module stays unbuilt. */
  aroundBuild(wrapper: ((build: () => void) => void) | undefined): void {
    this.#state.aroundBuild = wrapper;
  }

  call(x: Input, options?: Options): Output {
    if (options !== undefined) this.#checkOptions(options);
    const training = options?.training ?? inherited;
    const settled = { ...options, training } as Settled<Options>;
    const state = this.#state;
    const run = () => {
      if (!state.isBuilt) this.#build(x, settled);
      return this.forward(x, settled);
    };
    const usage = new Usage();
    noteModel(this);
    const result = recordUsage(usage, () => withTraining(training, run));
    state.untracked.update(usage.variables, this, x, options);
    state.hasBeenCalled = true;
    state.outputs = result instanceof Tensor ? [result.dims] : shapesIn(result);
    const { afterCall } = state;
    state.afterCall = undefined;
    afterCall?.();
    return result;
  }

  #checkOptions(options: Options): void {
    const label = `${this.constructor.name}.call`;
    if (!isPlainObject(options)) {
      throw invalid(
        `${label}: the options must be an object, got ${describe(options)}; ` +
          "pass several inputs as one array or object",
      );
    }
    const { callOptions } = this;
    if (callOptions) checkOptions(label, options, ["training", ...callOptions]);
    checkType(label, "training", options.training, "boolean");
  }

  #build(x: Input, options: Settled<Options>): void {
    const state = this.#state;
    if (this.build) {
      const before = this.trainable === false && reachable(this);
      const build = () => this.build!(x, options);
      if (state.aroundBuild) state.aroundBuild(build);
      else build();
      if (before)
        setTrainable(
          [...reachable(this).keys()].filter((made) => !before.has(made)),
          false,
        );
    }
    state.isBuilt = true;
    state.aroundBuild = undefined;
  }

  /** @internal Calls `callback` once, when the next call has returned. */
  afterCall(callback: () => void): void {
    this.#state.afterCall = callback;
  }

  /** Each variable in its own properties, through modules, arrays, Maps and plain objects, once. */
  get variables(): Variable[] {
    const found: Variable[] = [];
    for (const [object, path] of reachable(this)) {
      const name = () => pathText(this.constructor.name, path);
      if (object instanceof Variable) found.push(object);
      if (isForeign(object)) throw invalid(`${name()} is ${describe(object)}`);
      if (!(object instanceof Module)) continue;
      if (isGuarding()) guardState(object);
      if (object.isBuilt) continue;
      throw precondition(`${name()} has no variables yet: a layer makes them at its first call`);
    }
    return found;
  }

  /** Those that `grad` differentiates by, and that an optimizer updates. */
  get trainableVariables(): Variable[] {
    return this.variables.filter((variable) => variable.trainable);
  }

  /** A table of its layers, with the shape of each one's last output and how many weights it has. */
  summary(): string {
    return summarize(this, (object) =>
      object instanceof Module
        ? { isBuilt: object.isBuilt, outputs: object.#state.outputs }
        : undefined,
    );
  }

  /** @internal The weights that its calls have used, and that its fields do not lead to. */
  get untrackedVariables(): Variable[] {
    const found = new Set(modulesIn(this).flatMap((module) => module.#state.untracked.variables));
    for (const own of found.size > 0 ? variablesIn(this) : []) found.delete(own);
    return [...found];
  }

  /** @internal */
  [UNTRAINED](usage: Usage, trained: ReadonlySet<unknown>, isArgument: boolean): Variable[] {
    const own = new Set(variablesIn(this));
    if (!isArgument && ![...own].some((variable) => trained.has(variable))) return [];
    const others = [...usage.variables].filter(
      (v) => v.isInitiallyTrainable && !own.has(v) && !trained.has(v),
    );
    // Only `call` records what it uses. For other methods, the class's text and its helpers tell.
    const called = new Set([...usage.models].map(className));
    const hasPrivate = modulesIn(this).some((module) => hasPrivateWeights(module, called));
    if (own.size === 0 || hasPrivate) return others;
    const untracked = new Set([...this.untrackedVariables, ...variablesIn(this, partsOfAnything)]);
    return others.filter((variable) => untracked.has(variable));
  }

  /** @internal */
  [FIELD_SET](key: string, value: unknown, before: unknown): void {
    if (isPropagating) return;
    if (key === "trainable" && typeof value === "boolean") {
      this.#warnOfParent();
      setTrainable(reachable(this).keys(), value);
    } else if (before == null && !this.#state.hasBeenCalled && this.trainable === false) {
      // It is still being put together. A layer that replaces another, as a new head does, is not frozen.
      setTrainable(reachable(value).keys(), false);
    }
  }

  /** A field that points to the module around this one makes all of that a part of this one. */
  #warnOfParent(): void {
    for (const [other, path] of reachable(this)) {
      const isOlder = other instanceof Module && other.#state.serial < this.#state.serial;
      if (!isOlder || !reachable(other).has(this)) continue;
      const name = className(this);
      warnOnce(
        `setting ${name}.trainable also sets that of ${pathText(name, path)}, which contains it. ` +
          "Keep a reference to a parent in a #private field.",
        userLine(),
      );
      return;
    }
  }

  /**
   * Frees now, without waiting for the garbage collector, the variables, tables, optimizers and traced
   * functions that its fields lead to: also those that it shares with another module.
   */
  dispose(): void {
    // An optimizer knows which of its variables are its own.
    const parts = (object: object) => (object instanceof Optimizer ? [] : partsOf(object));
    for (const object of reachable(this, parts).keys()) {
      const isOwned =
        object instanceof Variable || object instanceof Identified || tracerOf(object);
      if (isOwned && !(object instanceof Module)) (object as Partial<Disposable>)[DISPOSE]?.();
    }
  }

  [DISPOSE](): void {
    this.dispose();
  }
}

// On the prototype, where it hides no accessor of a subclass.
Module.prototype.trainable = true;

/** A module of this package, which refuses an option that it does not know. */
export abstract class Layer<
  Input = TensorLike,
  Output = Tensor,
  Options extends CallOptions = CallOptions,
> extends Module<Input, Output, Options> {
  /** @internal */
  protected override get callOptions(): readonly string[] | undefined {
    return [];
  }
}

type Stage = { call(x: never): unknown } | ((x: Tensor) => unknown);

/** Modules and functions, each applied to what the one before gave. */
export class Sequential extends Layer {
  /** `trainable` is that of a module, and means nothing on a function. */
  declare readonly layers: readonly (Stage & { trainable?: boolean })[];

  constructor(layers: readonly Stage[]) {
    super();
    const isStage = (layer: unknown) => layer instanceof Module || typeof layer === "function";
    const odd = Array.isArray(layers) ? layers.filter((layer) => !isStage(layer)) : [layers];
    if (odd.length > 0) {
      throw invalid(
        `Sequential: expected an array of modules and functions, got ${describe(odd[0])}`,
      );
    }
    fix<Sequential>(this, { layers: Object.freeze([...layers]) });
  }

  protected override forward(x: TensorLike): Tensor {
    const through = (y: unknown, layer: Stage) =>
      typeof layer === "function" ? layer(y as Tensor) : layer.call(y as never);
    return this.layers.reduce(through, x) as Tensor;
  }
}

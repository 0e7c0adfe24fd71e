// Modules: objects that hold variables, and compute with them.
import { DefunError, type Tensor, type TensorLike, Variable } from "../index.js";
import {
  checkOptions,
  checkType,
  describe,
  DISPOSE,
  HIDDEN,
  Identified,
  invalid,
  isForeign,
  isGuarding,
  isPlainObject,
  noteModel,
  OWNS,
  pathText,
  precondition,
  recordUsage,
  seeThroughProxies,
  tracerOf,
  training as inherited,
  Usage,
  withTraining,
} from "../internal.js";
import { partsOf, partsOfAnything, reachable, variablesIn } from "./fields.js";
import { FIELD_SET, Guarded, relyOnState } from "./guarded.js";
import { hasPrivateState, Strays } from "./hidden.js";
import { Optimizer } from "./optimizer.js";
import { fix } from "./settings.js";

export interface CallOptions {
  /** Whether this is a step of training. By default, as in the enclosing call, or else false. */
  training?: boolean;
}

/** What `forward` gets: the options of the call, with `training` settled. */
export type Settled<Options> = Options & { training: boolean };

// One walk sets `trainable` on all the modules below, which need not each walk again.
let isPropagating = false;

/** Freezes or thaws the modules and weights that `root` leads to. */
function propagateTrainable(root: unknown, trainable: boolean): void {
  if (isPropagating) return;
  isPropagating = true;
  try {
    for (const object of reachable(root).keys()) {
      if (object instanceof Variable && (object.isWeight || !trainable))
        object.trainable = trainable;
      if (object instanceof Module && Boolean(object.trainable) !== trainable) {
        Reflect.set(object, "trainable", trainable);
      }
    }
  } finally {
    isPropagating = false;
  }
}

const modulesIn = (root: Module<never, unknown, never>) =>
  [...reachable(root).keys()].filter((object) => object instanceof Module);

/** The base of layers and models. A subclass overrides `forward`, and users call `call`. */
export class Module<
  Input = TensorLike,
  Output = Tensor,
  Options extends CallOptions = CallOptions,
> extends Guarded {
  /**
   * Setting it to false freezes the weights of this module and of those inside it, and makes a
   * `BatchNorm` use its moving averages. A change takes hold in traced functions too.
   */
  declare trainable: boolean;
  readonly #strays = new Strays();
  #afterCall: (() => void) | undefined;
  #isBuilt = false;
  #aroundBuild: ((build: () => void) => void) | undefined;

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
    return this.#isBuilt || !this.build;
  }

  /** @internal Has `build` called through `wrapper`. If that throws, the module stays unbuilt. */
  aroundBuild(wrapper: ((build: () => void) => void) | undefined): void {
    this.#aroundBuild = wrapper;
  }

  call(x: Input, options?: Options): Output {
    const label = `${this.constructor.name}.call`;
    if (options !== undefined && !isPlainObject(options)) {
      throw invalid(
        `${label}: the options must be an object, got ${describe(options)}; ` +
          "pass several inputs as one array or object",
      );
    }
    if (this.callOptions) checkOptions(label, options, ["training", ...this.callOptions]);
    checkType(label, "training", options?.training, "boolean");
    const training = options?.training ?? inherited;
    const settled = { ...options, training } as Settled<Options>;
    const run = () => {
      if (!this.isBuilt) {
        const build = () => this.build!(x, settled);
        if (this.#aroundBuild) this.#aroundBuild(build);
        else build();
        this.#isBuilt = true;
        this.#aroundBuild = undefined;
        if (!this.trainable) propagateTrainable(this, false);
      }
      return this.forward(x, settled);
    };
    const usage = new Usage();
    noteModel(this);
    const result = recordUsage(usage, () => withTraining(training, run));
    this.#strays.update(usage.variables, this, [x, options]);
    const after = this.#afterCall;
    this.#afterCall = undefined;
    after?.();
    return result;
  }

  /** @internal Calls `callback` once, when the next call has returned. */
  afterCall(callback: () => void): void {
    this.#afterCall = callback;
  }

  /** Each variable in its own properties, through modules, arrays, Maps and plain objects, once. */
  get variables(): Variable[] {
    const found: Variable[] = [];
    for (const [object, path] of reachable(this)) {
      const name = () => pathText(this.constructor.name, path);
      if (object instanceof Variable) found.push(object);
      if (isForeign(object)) throw invalid(`${name()} is ${describe(object)}`);
      if (!(object instanceof Module)) continue;
      if (isGuarding()) relyOnState(object);
      if (object.isBuilt) continue;
      throw precondition(`${name()} has no variables yet: a layer makes them at its first call`);
    }
    return found;
  }

  /** Those that gradients are taken by. */
  get trainableVariables(): Variable[] {
    return this.variables.filter((variable) => variable.trainable);
  }

  /** @internal The weights that its calls have used, and that its fields do not lead to. */
  get strayVariables(): Variable[] {
    const strays = new Set(modulesIn(this).flatMap((module) => module.#strays.variables));
    for (const own of strays.size > 0 ? variablesIn(this) : []) strays.delete(own);
    return [...strays];
  }

  /** @internal */
  [OWNS](variables: ReadonlySet<unknown>): boolean {
    return variablesIn(this).some((variable) => variables.has(variable));
  }

  /** @internal A method other than `call` is not watched, so for those, the class is looked into. */
  [HIDDEN](candidates: readonly Variable[]): Variable[] {
    const own = new Set(variablesIn(this));
    const others = candidates.filter((variable) => !own.has(variable));
    if (others.length === 0) return [];
    if (own.size === 0 || modulesIn(this).some((module) => hasPrivateState(module, Module))) {
      return others;
    }
    const hidden = new Set([...this.strayVariables, ...variablesIn(this, partsOfAnything)]);
    return others.filter((variable) => hidden.has(variable));
  }

  /** @internal What is put into a frozen module is frozen too. */
  [FIELD_SET](key: string, value: unknown): void {
    if (key === "trainable") propagateTrainable(this, Boolean(value));
    else if (!this.trainable) propagateTrainable(value, false);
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

// On the prototype, so that a subclass may define it in any way.
Module.prototype.trainable = true;
seeThroughProxies(Module);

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
  declare readonly layers: readonly Stage[];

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

// Modules: objects that hold variables, and compute with them.
import { DefunError, type Tensor, type TensorLike, Variable } from "../index.js";
import {
  checkOptions,
  checkType,
  describe,
  Identified,
  invalid,
  isMap,
  isPlainObject,
  isSet,
  isTrainable,
  pathText,
  precondition,
  training as inherited,
  withTraining,
} from "../internal.js";
import { fix } from "./settings.js";

export interface CallOptions {
  /** Whether this is a step of training. By default, as in the enclosing call, or else false. */
  training?: boolean;
}

/** What `forward` gets: the options of the call, with `training` settled. */
export type Settled<Options> = Options & { training: boolean };

/** The values in `object` that may hold variables, each with its key. */
function partsOf(object: object): Iterable<readonly [unknown, unknown]> {
  if (Array.isArray(object) || isMap(object)) return object.entries();
  if (isSet(object)) return [...object].entries();
  if (!(object instanceof Identified) && isTrainable(object)) {
    return [...Object.entries(object), ["trainableVariables", object.trainableVariables]];
  }
  const isOpen =
    object instanceof Identified || typeof object === "function" || isPlainObject(object);
  return isOpen ? Object.entries(object) : [];
}

/** The base of layers and models. A subclass overrides `forward`, and users call `call`. */
export class Module<
  Input = TensorLike,
  Output = Tensor,
  Options extends CallOptions = CallOptions,
> extends Identified {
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
    return withTraining(training, () => {
      if (!this.isBuilt) {
        const build = () => this.build!(x, settled);
        if (this.#aroundBuild) this.#aroundBuild(build);
        else build();
        this.#isBuilt = true;
        this.#aroundBuild = undefined;
      }
      return this.forward(x, settled);
    });
  }

  /** Each variable in its own properties, through modules, arrays, Maps and plain objects, once. */
  get variables(): Variable[] {
    const seen = new Set<unknown>();
    const found: Variable[] = [];
    const visit = (value: unknown, path: unknown[]): void => {
      if (Object(value) !== value || seen.has(value)) return;
      seen.add(value);
      if (value instanceof Variable) return void found.push(value);
      if (value instanceof Module && !value.isBuilt) {
        throw precondition(
          `${pathText(this.constructor.name, path)} has no variables yet: a layer makes them at ` +
            "its first call",
        );
      }
      for (const [key, part] of partsOf(value as object)) visit(part, [...path, key]);
    };
    visit(this, []);
    return found;
  }

  /** Those that gradients are taken by. */
  get trainableVariables(): Variable[] {
    return this.variables.filter((variable) => variable.trainable);
  }
}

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

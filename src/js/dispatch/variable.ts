// Variables: state that lives in the core, and that a traced function reads and assigns at each run.
import { CODES, type DType } from "../base/dtype.js";
import { checkOptions, checkType, describe, invalid, precondition } from "../base/errors.js";
import { addGuard, announceChange, isGuarding } from "../base/guards.js";
import { seeThroughProxies } from "../base/proxies.js";
import { type Dims, isInexact, Spec, specText } from "../base/spec.js";
import { DISPOSE } from "../base/symbols.js";
import { addNode, markLine } from "../graph/build.js";
import type { SymbolicTensor } from "../graph/node.js";
import { waitingFor } from "../graph/placement.js";
import { enclosingScope, isVisible, scope } from "../graph/scope.js";
import { accelerator } from "../run/accelerator.js";
import { Handle } from "../values/handles.js";
import { marshalAside } from "../values/marshal.js";
import { type EagerTensor, Tensor } from "../values/tensor.js";
import type { Pointer } from "../wasm/exports.js";
import { marshalling, marshalSpec } from "../wasm/marshal.js";
import { type Op, ops } from "../wasm/op.js";
import { checked, core } from "../wasm/runtime.js";
import { nodeStruct } from "../wasm/structs.js";
import { apply, applyAll } from "./apply.js";
import { type TensorLike, toDType, toIndices, toTensor } from "./convert.js";
import { initScope } from "./graph-builder.js";
import { eagerValue } from "./lift.js";
import { noteVariable } from "./usage.js";

export interface VariableOptions {
  name?: string;
  /** Whether gradients and optimizers take it in. By default, floats are trainable. */
  trainable?: boolean;
  /** The dtype for an initial value that is not a tensor. */
  dtype?: DType;
}

/** A tensor that can be assigned. Wherever a tensor is expected, its present value is read. */
export class Variable extends Tensor {
  readonly name: string;
  /** @internal Whether it was made trainable, and so is thawed with its module. */
  readonly isInitiallyTrainable: boolean;
  /** @internal The user's line that made it. */
  readonly source: string;
  /** @internal */
  declare readonly dims: readonly number[];
  /** @internal The handle to the real variable, even for a stand-in. */
  readonly resource: Handle;
  /** @internal The core's number for it. */
  readonly serial: number;
  #trainable: boolean;

  // A trace gets a stand-in for a variable that is its argument, so that it can tell that from one
  // that it closes over. While the trace is open, the stand-in reads the trace's parameter.
  #standIn: Variable | undefined;
  #standsFor: Variable | undefined;
  #parameter: SymbolicTensor | undefined;

  static {
    seeThroughProxies(Variable, { isOriginal: (object) => #trainable in object });
  }

  /** @internal */
  constructor(resource: Handle, name: string, trainable: boolean, source: string) {
    super(resource.held, resource.dims);
    this.name = name;
    this.#trainable = this.isInitiallyTrainable = trainable;
    this.source = source;
    this.resource = resource;
    this.serial = core.variableSerial(resource.pointer);
    if (resource.dims && !resource.dims.includes(-1)) return;
    // A loaded variable may change its shape. A trace knows only what all of its values share.
    const get = () => (scope || resource.isDisposed ? resource : this.read()).dims;
    Object.defineProperty(this, "dims", { get });
  }

  /** Whether modules list it and optimizers update it. A change takes hold in traced functions too. */
  get trainable(): boolean {
    const real = this.pin();
    const read = () => real.#trainable;
    if (isGuarding()) addGuard(real, "trainable", () => ({ name: `${real.name}.trainable`, read }));
    return read();
  }

  set trainable(value: boolean) {
    if (typeof value !== "boolean") {
      throw invalid(`${this.name}.trainable must be true or false, got ${describe(value)}`);
    }
    const real = this.pin();
    real.#trainable = value;
    announceChange(real, "trainable");
  }

  /** The first stand-in that no open trace is using. They are kept, so a callback sees the same again. */
  #freeStandIn(): Variable {
    const next = (this.#standIn ??= new Variable(
      this.resource,
      this.name,
      this.isInitiallyTrainable,
      this.source,
    ));
    return next.#parameter ? next.#freeStandIn() : next;
  }

  /** @internal The stand-in that reads `parameter`, which is of the innermost trace. */
  standIn(parameter: SymbolicTensor): Variable {
    const standIn = this.#freeStandIn();
    standIn.#standsFor = this;
    standIn.#parameter = parameter;
    scope!.onEnd.push(() => {
      standIn.#parameter = undefined;
    });
    return standIn;
  }

  /**
   * @internal The real variable. A trace that asks this of its argument is then only for that
   * variable, so ask it before keeping state for a variable.
   */
  pin(): Variable {
    for (let v: Variable | undefined = this; v; v = v.#standsFor) {
      if (v.#parameter) nodeStruct.pin(v.#parameter.node.pointer);
    }
    return this.resource.owner as Variable;
  }

  /** @internal What ops on the variable take. */
  get handle(): Tensor {
    noteVariable(this.resource.owner as Variable);
    const parameter = this.#parameter;
    if (parameter && isVisible(parameter.node.graph)) return parameter;
    return this.#standsFor ? this.pin().resource : this.resource;
  }

  /** @internal The parameters of the open traces that were passed it. */
  get parameters(): Tensor[] {
    const found = [];
    for (let v = (this.resource.owner as Variable).#standIn; v; v = v.#standIn) {
      if (v.#parameter && isVisible(v.#parameter.node.graph)) found.push(v.#parameter);
    }
    return found;
  }

  /** @internal */
  concrete(use: string): EagerTensor {
    if (!scope) return this.read().concrete(use);
    throw precondition(
      `${use} needs a value, and the variable ${this.name} has none while ${scope.graph.name} is ` +
        "traced: it is read at each run; use ops on it, or initScope for its present value",
    );
  }

  /** @internal The core reads it, with no copy. */
  override marshal(): Pointer {
    return checked(core.marshalVariable((this.handle as Handle).pointer));
  }

  /** @internal */
  override operand(source?: string): Tensor {
    if (source === undefined) return this.read();
    return addNode(ops.ReadVariableOp, [this.handle], { dtype: this.dtype }, { source }).output(0);
  }

  /** @internal */
  override passed(): Tensor {
    return this.handle;
  }

  /** The present value. */
  read(): Tensor {
    return apply(ops.ReadVariableOp, [this.handle], { dtype: this.dtype });
  }

  /**
   * @internal Applies an op that writes the variable. Graph mode keeps no order by itself, so there
   * it gives a read that waits for the write.
   */
  write(op: Op, inputs: readonly Tensor[]): Tensor {
    if (scope?.kind !== "graph") {
      const write = () => applyAll(op, [this.handle, ...inputs]);
      if (scope || !accelerator) write();
      else accelerator.afterCalls(this.resource.pointer, write, op === ops.AssignVariableOp);
      return this;
    }
    return waitingFor([addNode(op, [this.handle, ...inputs])], () => this.read());
  }

  /** Replaces the value by one of the same dtype and shape. Gives the variable. */
  assign(value: TensorLike): Tensor {
    return this.write(ops.AssignVariableOp, [toDType(value, this.dtype, "assign")]);
  }

  /** Adds a value of the same dtype and shape. Gives the variable. */
  assignAdd(value: TensorLike): Tensor {
    return this.write(ops.AssignAddVariableOp, [toDType(value, this.dtype, "assignAdd")]);
  }

  /** Subtracts a value of the same dtype and shape. Gives the variable. */
  assignSub(value: TensorLike): Tensor {
    return this.write(ops.AssignSubVariableOp, [toDType(value, this.dtype, "assignSub")]);
  }

  /**
   * Writes `rows` at `indices` along the first axis, in place. A scalar is written to every element
   * of those rows. Where an index repeats, the last stays. Gives the variable.
   */
  scatterAssign(indices: TensorLike, rows: TensorLike): Tensor {
    const label = "scatterAssign";
    const positions = toIndices(indices, label);
    let values = toDType(rows, this.dtype, label);
    if (values.dims?.length === 0 && (this.dims.length > 1 || positions.dims?.length !== 0)) {
      const sizes = [apply(ops.Shape, [positions]), toIndices(this.dims.slice(1), label)];
      const shape = apply(ops.ConcatV2, [...sizes, toIndices(0, label)]);
      values = apply(ops.Fill, [shape, values]);
    }
    return this.write(ops.ResourceScatterUpdate, [positions, values]);
  }

  /** Frees it now, without waiting for the garbage collector, unless a function has captured it. */
  dispose(): void {
    this.resource.dispose();
  }

  [DISPOSE](): void {
    this.dispose();
  }

  override toString(): string {
    const hidden = scope || this.resource.isDisposed || core.checkVariable(this.resource.pointer);
    return `Variable ${this.name} ${hidden ? specText(this) : this.read()}`;
  }
}

/** A variable that may be assigned whatever fits `dims`, which are by default those of `value`. */
export function newVariable(
  value: Tensor,
  dims: Dims | undefined,
  name: string,
  trainable: boolean,
  line = markLine(),
): Variable {
  const source = initScope(() => value.operand());
  const spec = new Spec(source.code, dims === undefined ? source.dims : dims);
  const pointer = marshalling(() => {
    const initial = marshalAside(source);
    marshalSpec(spec);
    return checked(core.newVariable(initial));
  });
  const handle = new Handle(pointer, new Spec(CODES.resource, spec.dims, spec.code));
  const made = new Variable(handle, name, trainable, line);
  handle.owner = made;
  handle.name = name;
  return made;
}

/**
 * A new variable. Its dtype and shape are those of its initial value, for good. Inside a trace, a
 * function that gives the value is run eagerly.
 */
export function variable(
  initial: TensorLike | (() => TensorLike),
  options: VariableOptions = {},
): Variable {
  checkOptions("variable", options, ["name", "trainable", "dtype"]);
  checkType("variable", "name", options.name, "string");
  checkType("variable", "trainable", options.trainable, "boolean");
  const { name = "variable", dtype } = options;
  const line = markLine();
  const value = eagerValue(() => {
    const given = typeof initial === "function" ? initial() : initial;
    return dtype ? toDType(given, dtype, "variable") : toTensor(given, "variable");
  });
  if (dtype && dtype !== value.dtype) {
    throw invalid(`variable: expected ${dtype}, got ${describe(value)}; cast it`);
  }

  const trainable = options.trainable ?? isInexact(value);
  const made = newVariable(value, undefined, name, trainable, line);
  const maker = enclosingScope();
  if (maker) maker.madeVariableAt ??= line;
  return made;
}

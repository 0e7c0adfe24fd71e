// Properties as targets: `x[i] = v`, `o.p += v`, `this.#p++`. The object and the key are evaluated once.
import { before } from "./arithmetic.js";
import { equal, greaterEqual, less } from "./comparisons.js";
import { plainValue } from "./conditions.js";
import { describe, df, isMap, isSet, isTypedArray, Tensor, Variable } from "./defun.js";
import { at, isIndex, isSymbolic, toIndex } from "./indexing.js";
import { castTo, commonKind, convert, isScalar, kindOf } from "./operands.js";
import { refuse } from "./refusal.js";
import { isWatching, watchPrivate, willChange } from "./watch.js";

/** Gives the new value. A float is rounded to the variable's precision, but never cut to an integer. */
function assignTo(variable: Variable, value: Tensor): Tensor {
  variable.assign(/float|complex/.test(variable.dtype) ? castTo(value, variable.dtype) : value);
  return variable.read();
}

class Field {
  #old: unknown;
  #variable: Variable | undefined;

  constructor(
    readonly get: () => unknown,
    readonly set: (value: unknown) => void,
  ) {}

  get value(): unknown {
    return this.get();
  }

  set value(value: unknown) {
    this.set(value);
  }

  /** A compound assignment reads its target before it evaluates its operand. */
  read(): this {
    const old = this.get();
    this.#variable = old instanceof Variable ? old : undefined;
    this.#old = this.#variable?.read() ?? old;
    return this;
  }

  update(operator: (a: unknown, b: unknown) => unknown, operand?: unknown): unknown {
    const value = operator(this.#old, operand);
    if (this.#variable) return assignTo(this.#variable, value as Tensor);
    this.set(value);
    return value;
  }

  /** The same for `x++`, whose value is the old one. */
  updateAfter(operator: (a: unknown) => unknown): unknown {
    this.update(operator);
    return before(this.#old);
  }

  use(callback: (field: this) => unknown): unknown {
    return callback(this);
  }
}

/** As with a typed array, the value is converted to the variable's dtype. */
function setRow(variable: Variable, key: Tensor | number | bigint, value: unknown): void {
  const row = value instanceof Tensor ? castTo(value, variable.dtype) : (value as df.TensorLike);
  variable.scatterAssign(toIndex(key), row);
}

// Each write by a tensor adds nodes for every element.
const MOST_SELECTED = 1024;

/** Any element may be the one, so each becomes a choice. */
function setSomeElement(array: unknown[], key: Tensor, value: unknown): void {
  const kind = commonKind([kindOf(value), ...array.map(kindOf)]);
  if (!kind || array.length > MOST_SELECTED || !isScalar(key)) {
    refuse(
      `a tensor can choose where to write only in an array of up to ${MOST_SELECTED} numbers or ` +
        "tensors; use a df.variable or a df.tensorArray",
    );
  }
  const index = toIndex(key) as Tensor;
  const isInside = df.logicalAnd(greaterEqual(index, 0), less(index, array.length));
  df.assert(isInside, `autograph: a write is outside an array of ${array.length}, at`, index);
  const item = convert(value, kind);
  array.forEach((old, i) => {
    array[i] = df.where(equal(index, i), item, convert(old, kind));
  });
}

/** Whether a key is that of a field of a collection, of which only the items are watched. */
const isBesideItems = (object: unknown, key: unknown): key is string =>
  typeof key === "string" &&
  !/^(\d+|length)$/.test(key) &&
  (Array.isArray(object) || isTypedArray(object) || isMap(object) || isSet(object));

function set(object: unknown, key: unknown, value: unknown): void {
  if (object instanceof Tensor && isIndex(key)) {
    if (object instanceof Variable) {
      setRow(object, key, value);
      return;
    }
    refuse(
      `${describe(object)} cannot be changed; write to a df.variable, or make a new ` +
        "tensor with scatterUpdate",
    );
  }
  if (isTypedArray(object) && [key, value].some((x) => x instanceof Tensor && isSymbolic(x))) {
    refuse("a typed array cannot hold what only the graph knows; use an array or a df.variable");
  }
  willChange(object, key);
  if (isWatching() && isBesideItems(object, key)) {
    const own = object as Record<string, unknown>;
    watchPrivate(
      own,
      key,
      new Field(
        () => own[key],
        (item) => (own[key] = item),
      ),
    );
  }
  if (Array.isArray(object) && key instanceof Tensor && isSymbolic(key)) {
    setSomeElement(object, key, value);
  } else (object as Record<string, unknown>)[plainValue(key) as string] = value;
}

/** An element of a row of a variable is written by writing that row. */
function elementOf(row: Field, key: unknown): Field {
  const setElement = (value: unknown) => {
    const old = row.get() as Tensor;
    const item =
      value instanceof Tensor
        ? castTo(value, old.dtype)
        : df.tensor(value as number, { dtype: old.dtype });
    row.set(old.scatterUpdate([toIndex(key as Tensor)], item.broadcastTo(old.shape.slice(1))));
  };
  return new Field(() => at(row.get(), key), setElement);
}

export function field(object: unknown, key: unknown): Field {
  if (object instanceof Field) return elementOf(object, key);
  return new Field(
    () => at(object, key),
    (value) => set(object, key, value),
  );
}

/** A variable of JavaScript's as a target. */
export const named = (get: () => unknown, set: (value: unknown) => void): Field =>
  new Field(get, set);

/** The object of a `delete`. */
export function changed(object: unknown): unknown {
  willChange(object);
  return object;
}

/** The `x[i]` of a target `x[i][j]`. */
export function row(object: unknown, key: unknown): unknown {
  if (object instanceof Variable || object instanceof Field) return field(object, key);
  if (Array.isArray(object) && key instanceof Tensor && isSymbolic(key)) {
    refuse(
      "a tensor cannot choose which inner array to write to; use one flat array, or a df.variable",
    );
  }
  return at(object, key);
}

/** Only the code of its class can reach a private field, so that code passes the means. */
export function privateField(
  object: object,
  name: string,
  get: (object: object) => unknown,
  set: (object: object, value: unknown) => void,
): Field {
  const made = new Field(
    () => get(object),
    (value) => set(object, value),
  );
  watchPrivate(object, name, made);
  return made;
}

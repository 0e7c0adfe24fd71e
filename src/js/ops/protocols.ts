// What JavaScript's own syntax does with a tensor: `length`, iteration, JSON, operators and brackets.
// Each gives the right answer or says why it cannot.
import { type Complex, isHandle } from "../base/dtype.js";
import { describe, invalid } from "../base/errors.js";
import { addMembers } from "../base/members.js";
import { unproxied } from "../base/proxies.js";
import { userLine, withUserLine } from "../base/source.js";
import { warnOnce } from "../base/warnings.js";
import { mayCoerce } from "../dispatch/interceptors.js";
import { type Nested, type Scalar, Tensor } from "../values/tensor.js";
import { slice, unstack } from "./slicing.js";

declare module "../values/tensor.js" {
  interface Tensor {
    /** The size of the first axis. It throws for a scalar, and where the size is not known. */
    get length(): number;
    /** The slices along the first axis, as tensors. A scalar is not iterable. */
    [Symbol.iterator](): IterableIterator<Tensor>;
    /** The elements in nested arrays. An int64 is a number, or if that would round it, a string. */
    toJSON(): Nested<number | boolean | string | Complex>;
  }
}

// Of one node.
const MOST_OUTPUTS = 65535;

/** The slices of a tensor along its first axis, whose size is known, however many there are. */
export function slicesOf(x: Tensor): Tensor[] {
  const count = x.dims![0];
  const slices: Tensor[][] = [];
  for (let at = 0; at < count; at += MOST_OUTPUTS) {
    slices.push(
      unstack(count > MOST_OUTPUTS ? slice(x, at, Math.min(MOST_OUTPUTS, count - at)) : x),
    );
  }
  return slices.flat();
}

function lengthOf(x: Tensor, use: string): number {
  if (x.dims?.length === 0 || isHandle(x.code)) {
    throw invalid(`${use}: ${describe(x)} has no first axis; size is its number of elements`);
  }
  if (x.dims && x.dims[0] >= 0) return x.dims[0];
  throw invalid(
    `${use}: the first size of ${describe(x)} is not known while tracing; use x.dim(0), which is ` +
      "a tensor, and loop with scan, mapFn or whileLoop",
  );
}

function iterate(this: Tensor): IterableIterator<Tensor> {
  lengthOf(this, "iterating");
  return slicesOf(this.operand()).values();
}

function jsonOf(value: Nested): Nested<number | boolean | string | Complex> {
  if (Array.isArray(value)) return value.map(jsonOf);
  if (typeof value !== "bigint") return value;
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

/** A tensor of one element can be compared and added as that element. */
function coerce(x: Tensor): Scalar {
  const source = unproxied(x.concrete("a JavaScript operator"));
  if (source.count !== 1 || source.dtype === "complex64") {
    throw invalid(
      `a JavaScript operator cannot take ${describe(source)}; ` +
        "use an op such as add or greater, or String(x) for text",
    );
  }
  if (mayCoerce(source)) return source.element(0) as Scalar;
  throw invalid(
    "a function that is differentiated must compute its results with ops, such as add and mul: a " +
      `JavaScript operator or Math function would make a plain number of ${describe(source)}, and ` +
      "lose its gradient. For a number that has none use x.item(), and for text String(x)",
  );
}

addMembers(Tensor.prototype, {
  get length() {
    // Users meet a handle only inside other objects, as a deep copy of a model does.
    return isHandle((this as Tensor).code) ? undefined : lengthOf(this as Tensor, "length");
  },

  // Not a method that throws: the deep comparisons of test runners iterate whatever has one.
  get [Symbol.iterator]() {
    return (this as Tensor).dims?.length === 0 ? undefined : iterate;
  },

  toJSON(this: Tensor) {
    return jsonOf(this.concrete("toJSON()").toArray());
  },

  [Symbol.toPrimitive](this: Tensor, hint: string) {
    return hint === "string" ? this.toString() : withUserLine(() => coerce(this));
  },
});

function warnOfBrackets(): undefined {
  warnOnce(
    "a tensor has no elements by index, so x[i] is undefined and writing it does nothing; use " +
      "x.gather(i), x.toArray() or for...of, and scatterUpdate to write",
    userLine(),
  );
}

// Only a proxy could see every index, and would slow every tensor. A loop meets one of these.
for (let index = -1; index < 32; index++) {
  Object.defineProperty(Tensor.prototype, index, { get: warnOfBrackets, set: warnOfBrackets });
}

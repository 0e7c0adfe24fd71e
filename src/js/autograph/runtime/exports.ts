// All that converted code calls.
export { bitAnd, bitNot, bitOr, bitXor, leftShift, rightShift, unsignedShift } from "./bitwise.js";
export { not, passed, plainTest, plainValue, test } from "./conditions.js";
export {
  equal,
  greater,
  greaterEqual,
  less,
  lessEqual,
  looseEqual,
  looseNotEqual,
  notEqual,
} from "./comparisons.js";
export { awaited, thrown } from "./exceptions.js";
export { changed, field, named, privateField, row } from "./fields.js";
export { typeOf } from "./globals.js";
export { at, length, sizeAt } from "./indexing.js";
export { has, isInstance, spread } from "./built-ins.js";
export { after, callee, constructorOf, method, optional, willCall } from "./calls.js";
export { wrote } from "./lasting.js";
export {
  add,
  before,
  decrement,
  div,
  increment,
  mul,
  neg,
  plus,
  pow,
  rem,
  sub,
} from "./arithmetic.js";
export { enter, link, outer, scope } from "./scope.js";
export { hole, template } from "./text.js";
export { read, uninitialized } from "./unset.js";

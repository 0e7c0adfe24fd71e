// Code that several tests type into the editor, after a first line that imports defun.

export const NESTED = [
  "const double = df.fn(function double(x) { return x.mul(2); });",
  "const count = df.variable(0);",
  "const outer = df.fn(function outer(x) {",
  "  count.assignAdd(1);",
  "  return double(x.neg()).add(count);",
  "});",
  "outer(df.tensor(5));",
];

/** A line that fails if `f(df.ones([2]))` follows it, and what the page must say. */
export const FAULTS = [
  ["const = 1;", /SyntaxError/],
  ['import "left-pad";', /Cannot import "left-pad"/],
  ['import { nothing } from "defun";', /no export named nothing/],
  ["null.field;", /TypeError/],
  ["const f = df.fn((x) => x.gather(9));", /DefunError: gather/i],
  ['const f = df.fn((x) => { throw "text"; });', /Uncaught "text"/],
  ["const f = () => { throw { code: 7 }; };", /Uncaught { code: 7 }/],
  ['await Promise.reject("late");', /Uncaught "late"/],
  // Edits that the playground makes earlier on the line do not show in the column, that of `gather`.
  [
    'import "defun"; if (!df) throw 1; const f = df.fn((x) => x.gather(x.cast("int32").add(9)));',
    /at f \(main\.js:3:60\)/,
  ],
];

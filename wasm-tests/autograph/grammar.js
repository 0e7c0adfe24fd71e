// Programs from a grammar of all that AutoGraph converts. Each ends, and keeps its numbers small, so
// that an int32 or a float32 holds what a plain number does. Its fractions are sixteenths, for the same reason.
import * as df from "defun";

const BITWISE = ["&", "|", "^", "<<", ">>", ">>>"];
const RELATIONS = ["<", "<=", ">", ">=", "===", "!==", "==", "!="];
const ROUNDINGS = ["floor", "ceil", "round", "trunc"];
const VECTORS = "part, row, hits, table[0], table[1]";

class Writer {
  #state;
  #names = 0;

  constructor(seed) {
    this.#state = seed;
  }

  below(count) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) | 0;
    return Math.floor(((this.#state >>> 8) / 2 ** 24) * count);
  }

  pick(choices) {
    const choice = choices[this.below(choices.length)];
    return typeof choice === "function" ? choice() : choice;
  }

  target(at) {
    return this.pick([
      ...at.writable,
      ...at.writable,
      "o.p",
      "o.q.r",
      "arr[1]",
      () => `arr[${this.index(at, 0, 3)}]`,
    ]);
  }

  index(at, depth, count) {
    return `Math.abs(${this.number(at, depth)}) % ${count}`;
  }

  number(at, depth) {
    if (depth === 0) {
      return this.pick([
        ...at.writable,
        ...at.readable,
        "o.p",
        "arr[0]",
        "xs.length",
        () => this.below(7),
        () => `(-${this.below(5) + 1})`,
      ]);
    }
    const n = () => this.number(at, this.below(depth));
    const divisor = () => `(Math.abs(${n()}) + 1)`;
    const truth = () => this.truth(at, depth - 1);
    return this.pick([
      () => `(${n()} ${this.pick(["+", "-"])} ${n()})`,
      () => `(${n()} % 13 * (${n()} % 13))`,
      () => `(${n()} % ${this.pick(["", "-"])}${divisor()})`,
      () => `Math.${this.pick(ROUNDINGS)}(${n()} / ${divisor()})`,
      () => `((${n()} % 5) ** ${this.pick([2, 3])})`,
      () => `((${n()} ${this.pick(BITWISE)} ${n()}) % 101)`,
      () => `(${this.pick(["-", "+", "~"])}${n()})`.replace(/^\((.)\1/, "($1 $1"),
      () => `Math.${this.pick(["min", "max", "imul"])}(${n()}, ${n()} % 9)`,
      () => `Math.${this.pick(["abs", "sign"])}(${n()})`,
      () => `(${truth()} ? ${n()} : ${n()})`,
      () => `(${truth()} + ${n()})`,
      () => `xs[${this.index(at, depth - 1, "xs.length")}]`,
      () => `arr[${this.index(at, depth - 1, 3)}]`,
      () => `(${this.target(at)}${this.pick(["++", "--"])})`,
      () => `(${this.pick(["++", "--"])}${this.target(at)})`,
      () => `bump(${n()})`,
      () => `clamp(${n()})`,
    ]);
  }

  truth(at, depth) {
    const relation = () =>
      `(${this.number(at, depth)} ${this.pick(RELATIONS)} ${this.number(at, 0)})`;
    if (depth === 0) return this.pick([relation, relation, relation, "flag"]);
    const inner = () => this.truth(at, depth - 1);
    return this.pick([
      relation,
      relation,
      () => `!${inner()}`,
      () => `(${inner()} ${this.pick(["&&", "||"])} ${inner()})`,
      () => {
        const i = this.pick([...at.writable, ...at.readable]);
        return `(${i} >= 0 && ${i} < xs.length && xs[${i}] > 0)`;
      },
    ]);
  }

  /** A condition on `e`, which is a vector on tensors. */
  mask(at) {
    const relation = () => `(e ${this.pick(RELATIONS)} ${this.number(at, 0)})`;
    return this.pick([
      relation,
      () => `!${relation()}`,
      () => `(${relation()} ${this.pick(["&&", "||"])} ${relation()})`,
    ]);
  }

  simple(at) {
    const value = () => `${this.number(at, 2)} % 101`;
    return this.pick([
      () => `${this.target(at)} = ${value()};`,
      () => `${this.target(at)} = ${value()};`,
      () =>
        `${this.target(at)} ${this.pick(["+=", "-=", "&=", "|=", "^="])} ${this.number(at, 1)} % 7;`,
      () => `${this.target(at)}++;`,
      () => `[x, y] = [y, ${value()}];`,
      () => `({ p: y, r: o.p = 3 } = { p: ${value()} });`,
      () => `flag ${this.pick(["=", "&&=", "||="])} ${this.truth(at, 1)};`,
      () => `${this.truth(at, 0)} ${this.pick(["&&", "||"])} bump(${value()});`,
      () => `pair = [pair[1], ${value()}];`,
      () => `pair[0] = ${value()};`,
      () => `part = (Math.floor(part * 4) / 16 + ${value()} / 8) % 9;`,
      () => `if (part ${this.pick(RELATIONS)} ${this.number(at, 0)} / 4) part += 0.25;`,
      () =>
        `hits = each((h, e) => h + (${this.mask(at)} ? ${this.number(at, 0)} % 7 : 1), hits, row);`,
      () => `row = each((e) => ${this.mask(at)} ? (e + ${this.number(at, 0)}) % 11 : -e, row);`,
      () => `table[${this.index(at, 0, 2)}] = ${this.pick(["row", "hits", "table[0]"])};`,
      () =>
        `y = ${this.pick(["row", "hits", `table[${this.index(at, 0, 2)}]`])}[${this.index(at, 0, 2)}] % 101;`,
      () => `map.set("k", (map.get("k") + ${value()}) % 101);`,
    ]);
  }

  jump(at) {
    const result = () =>
      `return [${this.number(at, 1)}, x, y, o.p, o.q.r, ...arr, count, flag, ...pair, map.get("k"), ${VECTORS}];`;
    const rare = () => this.pick([result, result, `{ if (a > b) throw new Error("stop " + a); }`]);
    return this.pick([rare, ...at.jumps, ...at.jumps]);
  }

  block(at, depth) {
    let inner = at;
    const statements = Array.from({ length: 1 + this.below(3) }, () => {
      if (this.below(7) > 0) return this.statement(inner, depth);
      const name = `t${this.#names++}`;
      const declaration = `${this.pick(["let", "var"])} ${name} = ${this.number(inner, 1)} % 101;`;
      inner = { ...inner, writable: [...inner.writable, name] };
      return declaration;
    });
    return `{\n${statements.join("\n")}\n}`;
  }

  loop(at, depth) {
    const id = this.#names++;
    const [i, label] = [`i${id}`, `loop${id}`];
    const jumps = [...at.jumps, "break;", "continue;", `break ${label};`, `continue ${label};`];
    const body = () => this.block({ ...at, jumps, readable: [...at.readable, i] }, depth - 1);
    const bound = () => this.pick([2, 3, () => `(${this.index(at, 0, 4)})`]);
    return this.pick([
      () => `${label}: for (let ${i} = 0; ${i} < ${bound()}; ${i}++) ${body()}`,
      () => `{ let ${i} = 0; ${label}: while (${i}++ < 3 && ${this.truth(at, 0)}) ${body()} }`,
      () => `{ let ${i} = 0; ${label}: do ${body()} while (++${i} < ${bound()}); }`,
      () =>
        `${label}: for (let ${i} = 0; ${i} < 100000; ${i}++) { if (${i} >= ${this.index({ ...at, writable: ["a"], readable: [] }, 0, 3)} + (b % 2) ** 2) break; ${body()} }`,
      () =>
        `${label}: for (const ${i} of ${this.pick(["xs", "[2, a]", () => `range(${bound()})`])}) ${body()}`,
    ]);
  }

  switch(at, depth) {
    const inner = { ...at, jumps: [...at.jumps, "break;"] };
    const heads = ["case 0:", "case 1:", `case ${this.number(at, 0)}:`];
    if (this.below(3) > 0) heads.splice(this.below(4), 0, "default:");
    const cases = heads.map(
      (head) =>
        `${head} ${this.pick(["", () => this.statement(inner, depth - 1), () => this.simple(inner)])} ${this.pick(["", "break;"])}`,
    );
    return `switch (${this.index(at, 1, 4)}) {\n${cases.join("\n")}\n}`;
  }

  statement(at, depth) {
    const guarded = () => `if (${this.truth(at, 1)}) ${this.jump(at)}`;
    if (depth === 0) return this.pick([() => this.simple(at), () => this.simple(at), guarded]);
    const block = (inner = at) => this.block(inner, depth - 1);
    return this.pick([
      () => this.simple(at),
      guarded,
      () => `if (${this.truth(at, 1)}) ${block()}`,
      () => `if (${this.truth(at, 1)}) ${block()} else ${this.pick([block, guarded])}`,
      () => this.loop(at, depth),
      () => this.loop(at, depth),
      () => this.switch(at, depth),
      () => {
        const label = `block${this.#names++}`;
        return `${label}: ${block({ ...at, jumps: [...at.jumps, `break ${label};`] })}`;
      },
      () => `try ${block()} finally { count++; }`,
    ]);
  }
}

/** The source of a function of two numbers and a list that is not empty. It needs `helpers` in scope. */
export function program(seed, depth) {
  const body = new Writer(seed).block(
    { writable: ["x", "y"], readable: ["a", "b"], jumps: [] },
    depth,
  );
  return `(a, b, xs) => {
"use autograph";
let x = a, y = 1, count = 0, flag = false, pair = [0, b];
const o = { p: 2, q: { r: b } }, arr = [1, a, 3], map = new Map([["k", 0]]);
let part = 0.5, row = vector(a, b), hits = each((e) => (e > 0 ? 1 : 0), row);
const table = tableFor(a);
table[0] = table[1] = row;
const bump = (n) => (count = (count + n) % 17);
${body}
return [0, x, y, o.p, o.q.r, ...arr, count, flag, ...pair, map.get("k"), ${VECTORS}];
function clamp(n) { if (n < -3) return -3; if (n > 9) return 9; return n; }
}`;
}

const isTensor = (x) => x instanceof df.Tensor;

/** Each works on tensors and on plain values, where a vector is an array. */
export function helpers(dtype) {
  const variable = df.variable(df.zeros([2, 2], dtype));
  return {
    range: (n) => (isTensor(n) ? df.range(n) : Array.from({ length: n }, (_, i) => i)),
    vector: (a, b) => (isTensor(a) ? df.stack([a, b]) : [a, b]),
    each: (f, ...vectors) =>
      isTensor(vectors[0])
        ? f(...vectors)
        : vectors[0].map((_, i) => f(...vectors.map((v) => v[i]))),
    tableFor: (a) => (isTensor(a) ? variable : []),
  };
}

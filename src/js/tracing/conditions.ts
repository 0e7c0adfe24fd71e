// Noticing that JavaScript has decided on a tensor. `if`, `while`, `?:`, `&&` and `||` take any object
// for true, and nothing can intercept that. But the comparison is then left with no consumer.
import { CODES } from "../base/dtype.js";
import { precondition } from "../base/errors.js";
import { parametersOf } from "../base/parameters.js";
import { userLine } from "../base/source.js";
import { tokensOf } from "../base/tokens.js";
import { warnOnce } from "../base/warnings.js";
import type { Node } from "../graph/node.js";
import { scope } from "../graph/scope.js";
import { Tensor } from "../values/tensor.js";

const CURE =
  "JavaScript's if, while, ?:, && and || take every tensor for true. Use cond, whileLoop, where, " +
  'logicalAnd or logicalOr, or "use autograph"';

const COMPARISON = /^(?:(?:greater|less)(?:Equal)?|equal|notEqual|logical(?:And|Or|Not|Xor))$/;

// How many unused comparisons from one line end a trace: soon if the callback's text has a loop on a
// comparison, and otherwise late, since a loop may be collecting them.
const MOST_IN_A_LOOP_HEADER = 100;
const MOST_UNUSED = 25_000;

/** The tokens between the parenthesis at `open` and its match. */
function inside(tokens: readonly string[], open: number): string[] {
  let end = open;
  for (let depth = 1; depth > 0 && ++end < tokens.length; ) {
    if (tokens[end] === "(") depth++;
    if (tokens[end] === ")") depth--;
  }
  return tokens.slice(open + 1, end);
}

const isComparisonAt = (tokens: readonly string[], i: number) =>
  COMPARISON.test(tokens[i]) && tokens[i + 1] === "(";

function loopsOnComparison(tokens: readonly string[]): boolean {
  return tokens.some((token, i) => {
    if ((token !== "while" && token !== "for") || tokens[i + 1] !== "(") return false;
    const header = inside(tokens, i + 1);
    const test =
      token === "for" ? header.slice(header.indexOf(";"), header.lastIndexOf(";")) : header;
    return test.some((_, j) => isComparisonAt(test, j));
  });
}

/** Whether the name at `i` stands alone as a condition. */
function isConditionAt(tokens: readonly string[], i: number): boolean {
  const [before, previous, , next, after] = [-2, -1, 0, 1, 2].map((offset) => tokens[i + offset]);
  if (previous === ".") return false;
  if (next === "?") return after !== "." && after !== "?";
  if (next === "&" || next === "|") return after === next;
  if (previous === "!") return next !== ".";
  return next === ")" && previous === "(" && (before === "if" || before === "while");
}

/** Watches the conditions that one run of a user's callback makes. */
export class ConditionWatch {
  /** By the user's line. */
  readonly #made = new Map<string, Node[]>();
  #tokens: string[] | undefined;

  /** Starts to watch the innermost scope, in which `callback` is about to run. */
  constructor(readonly callback: object) {
    scope!.onCondition = (node) => this.#add(node);
  }

  get tokens(): string[] {
    return (this.#tokens ??= [...tokensOf(Function.prototype.toString.call(this.callback))]);
  }

  #add(node: Node): void {
    const nodes = this.#made.get(node.source) ?? [];
    this.#made.set(node.source, nodes);
    const count = nodes.push(node);
    const isDue =
      count === MOST_UNUSED || (count === MOST_IN_A_LOOP_HEADER && loopsOnComparison(this.tokens));
    if (!isDue || !node.source || nodes.some(({ isUsed }) => isUsed)) return;
    throw precondition(
      `this line has made ${count} comparisons that nothing uses, so the trace may never end: ${CURE}`,
    );
  }

  /** `a || b` gives `a`, which is then used, and never makes `b`: only the text shows it. */
  #reportOr(): void {
    const { tokens } = this;
    const isBeforeOr = (_: string, i: number) => {
      if (tokens[i - 1] !== "." || !isComparisonAt(tokens, i)) return false;
      const next = i + inside(tokens, i + 1).length + 3;
      return tokens[next] === "|" && tokens[next + 1] === "|";
    };
    for (const label of tokens.filter(isBeforeOr)) {
      for (const [line, [node]] of this.#made) {
        if (!node.isUsed || !node.graph.isAlive || node.descriptor.label !== label) continue;
        warnOnce(`${label}(...) || ... ignores its right side: ${CURE}.`, line);
        break;
      }
    }
  }

  /** A tensor is never `===` to a number, and no comparison is made. */
  #reportStrictEquality(args: readonly unknown[]): void {
    if (!/[!=]==\s*-?\d/.test(Function.prototype.toString.call(this.callback))) return;
    const { names } = parametersOf(this.callback);
    const text = this.tokens.join(" ");
    for (const [, name] of text.matchAll(/(?<!\. )([\w$]+) [!=] = = (?:- )?\d/g)) {
      if (!(args[names.indexOf(name)] instanceof Tensor)) continue;
      warnOnce(
        `${name} is a tensor, which is never === to a number; use equal or notEqual.`,
        userLine(),
      );
    }
  }

  /** Call in the same scope, with what the callback was given and what it has returned. */
  report(args: readonly unknown[], results: readonly Tensor[]): void {
    this.#reportStrictEquality(args);
    for (const { node } of results) if (node) node.isUsed = true;
    for (const [line, nodes] of this.#made) {
      if (!line || nodes.some(({ isUsed }) => isUsed)) continue;
      warnOnce(`a comparison was made and nothing used it: ${CURE}.`, line);
    }
    if (this.#made.size > 0) this.#reportOr();
    const flags = scope!.graph.parameters.filter(({ code }) => code === CODES.bool);
    for (const { name, source, isUsed } of flags.map(({ node }) => node)) {
      const isTested = (token: string, i: number) =>
        token === name && isConditionAt(this.tokens, i);
      if (isUsed || !this.tokens.some(isTested)) continue;
      warnOnce(`${name} is a tensor, and only JavaScript tests it: ${CURE}.`, source);
    }
  }
}

// What a callback's source says of its parameters.
import { precondition } from "./errors.js";
import { tokensOf } from "./tokens.js";

export interface Parameters {
  /** Undefined for one that is destructured. */
  readonly names: readonly (string | undefined)[];
  /** The name of a rest parameter. */
  readonly rest: string | undefined;
  /** False for an arrow function, which cannot see what it was called on. */
  readonly takesThis: boolean;
  /** Whether it still has AutoGraph's directive, which the transform takes out. */
  readonly isUnconverted?: boolean;
}

const known = new WeakMap<object, Parameters>();

/** For a wrapper, whose own source says nothing. */
export function declareParameters(wrapper: object, parameters: Parameters): void {
  known.set(wrapper, parameters);
}

const NAME = /^[\p{ID_Start}$_]/u;

function parse(source: string): Parameters {
  const tokens = tokensOf(source);
  const take = () => tokens.next().value;
  let previous: string | undefined;
  for (let token = take(); token !== "("; token = take()) {
    if (token === "=>") return { names: [previous], rest: undefined, takesThis: false };
    if (token === undefined) break;
    previous = token;
  }

  const names: (string | undefined)[] = [];
  let rest: string | undefined;
  let depth = 0;
  previous = ",";
  for (let token = take(); token !== undefined; previous = token, token = take()) {
    if (depth === 0) {
      if (token === ")") break;
      const name = NAME.test(token) ? token : undefined;
      if (previous === "...") rest = name;
      else if (previous === "," && token !== "...") names.push(name);
    }
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token)) depth--;
  }
  return { names, rest, takesThis: take() !== "=>" };
}

function hasDirective(source: string): boolean {
  if (!source.includes("use autograph")) return false;
  const tokens = [...tokensOf(source)];
  return tokens.some(
    (token, i) =>
      token.slice(1, -1) === "use autograph" &&
      /^[{;"']/.test(tokens[i - 1]) &&
      tokens[i + 1] !== ":",
  );
}

export function parametersOf(callback: object): Parameters {
  const declared = known.get(callback);
  if (declared) return declared;
  const source = Function.prototype.toString.call(callback);
  return { ...parse(source), isUnconverted: hasDirective(source) };
}

/** Its operators would be JavaScript's own, and its conditions always true. */
export function checkConverted(label: string, { isUnconverted }: Parameters): void {
  if (!isUnconverted) return;
  throw precondition(
    `${label} has the directive "use autograph", and was not transformed; in Node, run it with ` +
      "--import defun/autograph/register, and in a bundler, add defun/autograph/plugin",
  );
}

export function parameterName({ names, rest }: Parameters, index: number): string {
  if (rest && index >= names.length) return `${rest}_${index - names.length}`;
  return names[index] ?? `args_${index}`;
}

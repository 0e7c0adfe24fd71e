// A syntax tree without its types, and what can be asked of a node's place in it.
import type * as t from "@babel/types";
import { DIRECTIVE } from "./directive.js";
import { syntaxError } from "./parse.js";

const NOT_CODE = new Set([
  "decorators",
  "directives",
  "implements",
  "returnType",
  "superTypeArguments",
  "superTypeParameters",
  "typeAnnotation",
  "typeArguments",
  "typeParameters",
]);
const ONLY_TYPES = /^TS(Interface|TypeAlias|Declare|IndexSignature|Enum|ImportEquals)/;
const WRAPPERS =
  /^(Parenthesized|TS(As|Satisfies|NonNull|Instantiation))Expression$|^TSTypeAssertion$/;

export const isFunction = (node: t.Node): node is t.Function =>
  /^(Function(Declaration|Expression)|ArrowFunctionExpression|(Object|Class|ClassPrivate)Method)$/.test(
    node.type,
  );

export const isLoop = (node: t.Node): node is t.Loop =>
  /^(For(In|Of)?|(Do)?While)Statement$/.test(node.type);

export type Member = t.MemberExpression | t.OptionalMemberExpression;

export const isMember = (node: t.Node): node is Member =>
  node.type.endsWith("MemberExpression") && node.type !== "JSXMemberExpression";

/** The expression inside parentheses and TypeScript's casts. */
export function unwrap(node: t.Node): t.Node {
  return WRAPPERS.test(node.type) ? unwrap((node as t.ParenthesizedExpression).expression) : node;
}

/** The parts of a node that are code. A name that is only a key or a label is none. */
export function childrenOf(node: t.Node): t.Node[] {
  if (ONLY_TYPES.test(node.type) || node.type === "MetaProperty") return [];
  const isComputed = "computed" in node && node.computed;
  return Object.entries(node).flatMap(([key, value]) => {
    const isName = key === "label" || (!isComputed && (key === "key" || key === "property"));
    if (isName || NOT_CODE.has(key)) return [];
    return [value].flat().filter((child) => typeof child?.type === "string");
  });
}

/** The statements that a node holds in a list. */
export function statementsOf(node: t.Node): t.Statement[] | undefined {
  if (node.type === "SwitchCase") return node.consequent;
  return node.type === "BlockStatement" ? node.body : undefined;
}

export const contains = (outer: Span, inner: Span): boolean =>
  outer.start! <= inner.start! && inner.end! <= outer.end!;

export type Span = Pick<t.Node, "start" | "end">;

type Jump = t.BreakStatement | t.ContinueStatement | t.ReturnStatement;

export class Tree {
  /** Each node, before its children. */
  readonly nodes: t.Node[] = [];
  readonly directives: t.Directive[] = [];
  readonly #parents = new Map<t.Node, t.Node>();
  readonly #converted = new Set<t.Node>();
  readonly #mayJump = new Set<t.Node>();
  readonly #suspends = new Set<t.Node>();
  readonly #usesThis = new Set<t.Node>();
  readonly #usesArguments = new Set<t.Node | undefined>();

  constructor(
    readonly program: t.Program,
    readonly filename: string,
  ) {
    this.#add(program, false);
  }

  #add(node: t.Node, isInside: boolean): void {
    this.nodes.push(node);
    const directive = this.directiveOf(node);
    if (directive) this.directives.push(directive);
    const isConverted = isInside || directive !== undefined;
    if (isConverted) this.#converted.add(node);
    this.#note(node);
    for (const child of childrenOf(node)) {
      this.#parents.set(child, node);
      this.#add(child, isConverted);
    }
  }

  #note(node: t.Node): void {
    if (/^(Break|Continue|Return)Statement$/.test(node.type)) {
      const target = this.targetOf(node as Jump);
      for (const outer of this.ancestorsOf(node)) {
        if (outer === target) break;
        this.#mayJump.add(outer);
      }
    } else if (/^(Await|Yield)Expression$/.test(node.type) || ("await" in node && node.await)) {
      const outers = [node, ...this.ancestorsOf(node)];
      const end = outers.findIndex(isFunction);
      for (const outer of end < 0 ? outers : outers.slice(0, end + 1)) this.#suspends.add(outer);
      if (end > 0 && node.type !== "YieldExpression" && this.directiveOf(outers[end])) {
        this.refuse(
          node,
          "await cannot be converted, since a graph cannot wait; await outside the function, " +
            "or in a df.host callback under runAsync",
        );
      }
    } else if (node.type === "ThisExpression") {
      for (const outer of this.ancestorsOf(node)) {
        this.#usesThis.add(outer);
        if (isFunction(outer) && outer.type !== "ArrowFunctionExpression") break;
      }
    } else if (node.type === "Identifier" && node.name === "arguments") {
      const hasOwn = (outer: t.Node) =>
        isFunction(outer) && outer.type !== "ArrowFunctionExpression";
      this.#usesArguments.add([...this.ancestorsOf(node)].find(hasOwn));
    } else if (node.type === "ExpressionStatement" && node.expression.type === "StringLiteral") {
      if (node.expression.value !== DIRECTIVE) return;
      this.refuse(node, `"${DIRECTIVE}" must come first in its function or file; move it up`);
    }
  }

  refuse(node: t.Node, message: string): never {
    throw syntaxError(message, this.filename, node.loc!.start);
  }

  directiveOf(node: t.Node): t.Directive | undefined {
    const body = isFunction(node) ? node.body : node.type === "Program" ? node : undefined;
    if (!body || !("directives" in body)) return undefined;
    return body.directives.find(({ value }) => value.value === DIRECTIVE);
  }

  parentOf(node: t.Node): t.Node {
    return this.#parents.get(node)!;
  }

  /** The innermost first. */
  *ancestorsOf(node: t.Node): Generator<t.Node> {
    for (let outer = this.#parents.get(node); outer; outer = this.#parents.get(outer)) yield outer;
  }

  /** An expression with the parentheses and casts around it, and the node that uses that. */
  useOf(node: t.Node): [whole: t.Node, user: t.Node] {
    const parent = this.parentOf(node);
    return WRAPPERS.test(parent.type) ? this.useOf(parent) : [node, parent];
  }

  /** Whether an expression is assigned to, alone or in a pattern. */
  isTarget(node: t.Node): boolean {
    const [whole, user] = this.useOf(node);
    switch (user.type) {
      case "AssignmentExpression":
      case "AssignmentPattern":
      case "ForInStatement":
      case "ForOfStatement":
        return user.left === whole;
      case "ObjectProperty":
        return user.value === whole && this.parentOf(user).type === "ObjectPattern";
      default:
        return /^(UpdateExpression|ArrayPattern|RestElement)$/.test(user.type);
    }
  }

  isCallee(node: t.Node): boolean {
    const [whole, user] = this.useOf(node);
    if (user.type === "TaggedTemplateExpression") return user.tag === whole;
    return /CallExpression$/.test(user.type) && (user as t.CallExpression).callee === whole;
  }

  /** The function, loop, switch or labelled statement that a jump leaves or continues. */
  targetOf(jump: Jump): t.Node | undefined {
    const outers = [...this.ancestorsOf(jump)];
    if (jump.type === "ReturnStatement") return outers.find(isFunction);
    const { label, type } = jump;
    if (!label) {
      const isBreak = type === "BreakStatement";
      return outers.find((node) => isLoop(node) || (isBreak && node.type === "SwitchStatement"));
    }
    const named = outers.find((n) => n.type === "LabeledStatement" && n.label.name === label.name);
    let body = named;
    while (body?.type === "LabeledStatement") body = body.body;
    return body && isLoop(body) ? body : named;
  }

  isConverted(node: t.Node): boolean {
    return this.#converted.has(node);
  }

  /** Whether a statement has a jump inside it that leaves it. */
  mayJump(node: t.Node): boolean {
    return this.#mayJump.has(node);
  }

  /** Whether it has an `await` or a `yield` of its own, and so cannot go into a callback. */
  suspends(node: t.Node): boolean {
    return this.#suspends.has(node);
  }

  usesArguments(node: t.Node): boolean {
    return this.#usesArguments.has(node);
  }

  usesThis(node: t.Node): boolean {
    return this.#usesThis.has(node);
  }
}

// The walk over a file, and the conversion of its functions and scopes.
//
// Each scope with variables to watch starts by describing them to the runtime. The object that it
// gets back has a method for each kind of control flow.
import type * as t from "@babel/types";
import type MagicString from "magic-string";
import { type Binding, Bindings } from "./bindings.js";
import { convertBody } from "./blocks.js";
import { Editor } from "./editor.js";
import { convertExpression } from "./expressions.js";
import { convertStatement, keepStatement } from "./statements.js";
import { childrenOf, isFunction, type Tree } from "./tree.js";

const RUNTIME = "defun/autograph/runtime";

export interface Context {
  /**
   * "graph": statements become callbacks. "native": they stay, where they wait, yield or export,
   * and only expressions are converted. "none": there is no directive.
   */
  readonly mode: "graph" | "native" | "none";
  /** The name of the runtime's object for the innermost scope. */
  readonly scope: string;
  /** Whether this is in a callback, where `return` would not leave the user's function. */
  readonly isDeferred: boolean;
  readonly watchesThis: boolean;
}

export class Converter {
  readonly edit: Editor;
  readonly bindings: Bindings;
  /** The name of the runtime, and the start of every other name that the conversion adds. */
  readonly ag: string;
  /** The variables whose declarations have moved to the start of their block. */
  readonly hoisted = new Set<Binding>();
  /** The functions that return from inside a callback. */
  readonly returnsLate = new Set<t.Node>();
  readonly #labels = new Map<t.Node, string>();
  #scopeCount = 0;

  constructor(
    readonly tree: Tree,
    source: string,
  ) {
    this.edit = new Editor(source);
    this.bindings = new Bindings(tree);
    let ag = "$ag";
    while (source.includes(ag)) ag += "$";
    this.ag = ag;
  }

  convert(): MagicString {
    const { tree, edit, ag } = this;
    const { program } = tree;
    for (const directive of tree.directives) edit.rewrite(directive, "");
    const scope = `${ag}0`;
    const mode = tree.isConverted(program) ? "native" : "none";
    this.visitChildren(program, { mode, scope, isDeferred: false, watchesThis: false });

    const link = this.#isCommonJs()
      ? `var ${ag} = require("${RUNTIME}");`
      : `import * as ${ag} from "${RUNTIME}";`;
    const variables = this.#describe(this.bindings.ownedBy(program));
    // With `var`, a function still runs if a cycle of imports calls it before this line.
    const prologue = `${link} var ${scope} = ${ag}.outer(undefined${variables}); `;
    if (program.interpreter) edit.text.prependRight(edit.source.indexOf("\n") + 1, prologue);
    else edit.enclose(program, prologue);
    return edit.text;
  }

  #isCommonJs(): boolean {
    const { program, filename, nodes } = this.tree;
    if (program.sourceType === "module" || /\.m[jt]s$/.test(filename)) return false;
    const isSign = (node: t.Node) =>
      this.bindings.isGlobal(node) && /^(require|module|exports)$/.test(node.name);
    return /\.c[jt]s$/.test(filename) || nodes.some(isSign);
  }

  visit(node: t.Node, context: Context): void {
    if (isFunction(node)) this.#function(node, context);
    else if (context.mode === "graph" && convertStatement(this, node, context)) return;
    else if (keepStatement(this, node, context)) return;
    else if (context.mode === "none" || !convertExpression(this, node, context)) {
      this.visitChildren(node, context);
    }
  }

  visitChildren(node: t.Node, context: Context): void {
    for (const child of childrenOf(node)) this.visit(child, context);
  }

  /** Converts a node, and gives it back for use as a part of its parent. */
  part(node: t.Node, context: Context): t.Node {
    this.visit(node, context);
    return node;
  }

  /** The name by which jumps tell the runtime where they go. */
  labelOf(target: t.Node): string {
    if (!this.#labels.has(target)) this.#labels.set(target, `"L${this.#labels.size + 1}"`);
    return this.#labels.get(target)!;
  }

  /** The argument that gives the runtime a getter for each variable, and a setter if it changes. */
  #describe(bindings: readonly Binding[], withThis = false): string {
    const { ag } = this;
    const entries = bindings
      .filter((binding) => binding.isWatched || this.hoisted.has(binding))
      .map((binding) => {
        const { name, writes, kind } = binding;
        const changes = (writes.length > 0 && kind !== "const") || this.hoisted.has(binding);
        return `${name}: [() => ${name}${changes ? `, ${ag}_ => ${name} = ${ag}_` : ""}]`;
      });
    if (withThis) entries.push("this: [() => this]");
    return entries.length > 0 ? `, () => ({ ${entries.join(", ")} })` : "";
  }

  #open(call: string, variables: string, context: Context): [string, Context] {
    const scope = `${this.ag}${++this.#scopeCount}`;
    const maker = context.mode === "none" ? "outer" : call;
    const prologue = `const ${scope} = ${this.ag}.${maker}(${context.scope}${variables});`;
    return [prologue, { ...context, scope }];
  }

  /** The statement that starts a block's scope, if it needs one, and the context inside. */
  open(bindings: readonly Binding[], context: Context): [prologue: string, inner: Context] {
    const variables = this.#describe(bindings);
    return variables ? this.#open("scope", variables, context) : ["", context];
  }

  #function(node: t.Function, outer: Context): void {
    const { tree, bindings, edit } = this;
    const mode = !tree.isConverted(node) ? "none" : tree.suspends(node) ? "native" : "graph";
    const inherits = node.type === "ArrowFunctionExpression" && outer.watchesThis;
    const withThis = mode !== "none" && tree.usesThis(node) && !inherits;
    const context = {
      ...outer,
      mode,
      isDeferred: false,
      watchesThis: inherits || withThis,
    } as const;
    const { body } = node;
    for (const child of childrenOf(node)) if (child !== body) this.visit(child, context);

    const own = bindings.ownedBy(node);
    // A helper's use of the file's own variables is seen without its help.
    const captures = bindings
      .capturedBy(node)
      .some(({ owner }) => mode !== "none" || owner !== tree.program);
    const enter = (own: readonly Binding[]): [string, Context] => {
      const variables = this.#describe(own, withThis);
      const hasStatements = mode !== "none" && body.type === "BlockStatement";
      const needsScope = variables || captures || hasStatements;
      return needsScope ? this.#open("enter", variables, context) : ["", context];
    };
    if (body.type !== "BlockStatement") {
      const [prologue, inner] = enter(own);
      this.visit(body, inner);
      if (prologue) edit.wrap(body, `{ ${prologue} return `, "; }");
    } else if (mode === "graph") {
      const [prologue, { scope }] = convertBody(this, body.body, own, enter);
      const vars = own.filter(({ kind }) => kind === "var").map(({ name }) => name);
      const last = this.returnsLate.has(node) ? `return ${scope}.result();` : "";
      edit.enclose(body, vars.length > 0 ? `var ${vars.join(", ")}; ${prologue}` : prologue, last);
    } else {
      const [prologue, inner] = enter(own);
      this.visitChildren(body, inner);
      edit.enclose(body, prologue);
    }
  }
}

// The walk over a file, and the conversion of its functions.
import type * as t from "@babel/types";
import type MagicString from "magic-string";
import type { Binding } from "./bindings.js";
import { convertBody } from "./blocks.js";
import { type Context, Conversion } from "./conversion.js";
import { convertExpression } from "./expressions.js";
import { convertStatement, keepStatement } from "./statements.js";
import { childrenOf, isFunction } from "./tree.js";

const RUNTIME = "defun/autograph/runtime";
/** The version of the runtime that the converted code is for. */
const ABI = 1;

export class Converter extends Conversion {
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
    const variables = this.describe(this.bindings.ownedBy(program));
    // With `var`, a function still runs if a cycle of imports calls it before this line.
    const prologue = `${link} var ${scope} = ${ag}.link(${ABI}${variables}); `;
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
    const implicit = withThis ? ["this"] : [];
    if (mode !== "none" && tree.usesArguments(node)) implicit.push("arguments");
    // No call shows that a getter runs.
    const isGetter = "kind" in node && node.kind === "get";
    // A helper's use of the file's own variables is seen without its help.
    const captures = bindings
      .capturedBy(node)
      .some(({ owner }) => mode !== "none" || owner !== tree.program);
    const enter = (own: readonly Binding[]): [string, Context] => {
      const variables = this.describe(own, implicit);
      const hasStatements = mode !== "none" && body.type === "BlockStatement";
      const needsScope = variables || captures || hasStatements || isGetter;
      return needsScope ? this.declareScope("enter", variables, context) : ["", context];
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

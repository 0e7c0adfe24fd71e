// What the conversion of one file keeps track of, and the scopes that it declares.
//
// Each scope with variables to watch starts by describing them to the runtime. The object that it
// gets back has a method for each kind of control flow.
import type * as t from "@babel/types";
import { type Binding, Bindings } from "./bindings.js";
import { Editor } from "./editor.js";
import { isSoleOwner } from "./ownership.js";
import { childrenOf, type Tree } from "./tree.js";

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

export abstract class Conversion {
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

  /** Converts a node and all that is in it. */
  abstract visit(node: t.Node, context: Context): void;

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
  protected describe(bindings: readonly Binding[], implicit: readonly string[] = []): string {
    const { ag } = this;
    const entries = bindings
      .filter((binding) => binding.isWatched || this.hoisted.has(binding))
      .map((binding) => {
        const { name, writes, kind } = binding;
        const changes = (writes.length > 0 && kind !== "const") || this.hoisted.has(binding);
        if (!changes) return `${name}: [() => ${name}]`;
        const owns = isSoleOwner(this.tree, binding) ? ", true" : "";
        return `${name}: [() => ${name}, ${ag}_ => ${name} = ${ag}_${owns}]`;
      });
    entries.push(...implicit.map((name) => `${name}: [() => ${name}]`));
    return entries.length > 0 ? `, () => ({ ${entries.join(", ")} })` : "";
  }

  protected declareScope(call: string, variables: string, context: Context): [string, Context] {
    const scope = `${this.ag}${++this.#scopeCount}`;
    const maker = context.mode === "none" ? "outer" : call;
    const prologue = `const ${scope} = ${this.ag}.${maker}(${context.scope}${variables});`;
    return [prologue, { ...context, scope }];
  }

  /** The statement that starts a block's scope, if it needs one, and the context inside. */
  open(bindings: readonly Binding[], context: Context): [prologue: string, inner: Context] {
    const variables = this.describe(bindings);
    return variables ? this.declareScope("scope", variables, context) : ["", context];
  }
}

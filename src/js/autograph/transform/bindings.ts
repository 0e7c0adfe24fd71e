// Which variable each name means, and which variables the runtime must be able to see.
import type * as t from "@babel/types";
import { childrenOf, contains, isFunction, isLoop, statementsOf, type Tree } from "./tree.js";

export interface Binding {
  readonly name: string;
  readonly kind: "var" | "let" | "const" | "opaque";
  /** The node of its scope. A function is that of its parameters and of its body's names. */
  readonly owner: t.Node;
  readonly declaration: t.Node;
  readonly references: t.Identifier[];
  readonly writes: t.Identifier[];
  /** Whether a branch, a loop or a function that converted code reaches may use it. */
  isWatched: boolean;
}

/** The names that a pattern declares. */
export function namesIn(pattern: t.Node): t.Identifier[] {
  if (pattern.type === "Identifier") return [pattern];
  if (pattern.type === "AssignmentPattern") return namesIn(pattern.left);
  if (pattern.type === "ObjectProperty") return namesIn(pattern.value);
  if (pattern.type === "VariableDeclarator") return namesIn(pattern.id);
  return childrenOf(pattern).flatMap(namesIn);
}

const holdsVars = (node: t.Node) =>
  isFunction(node) || /^(Program|StaticBlock|TSModuleBlock)$/.test(node.type);

const holdsFunction = (node: t.Node): boolean =>
  isFunction(node) || childrenOf(node).some(holdsFunction);

/** A bound function holds its `this`. */
function mayBeBound({ declaration }: Binding): boolean {
  if (declaration.type !== "VariableDeclarator")
    return !/Declaration|Specifier/.test(declaration.type);
  const { init } = declaration;
  return !init || !isFunction(init);
}

export class Bindings {
  readonly #scopes = new Map<t.Node, Map<string, Binding>>();
  readonly #resolved = new Map<t.Node, Binding>();
  readonly #declared = new Set<t.Node>();
  /** The functions that use a watched variable from outside them, each with the variables. */
  readonly #closures = new Map<t.Node, Set<Binding>>();

  constructor(readonly tree: Tree) {
    for (const node of tree.nodes) this.#declareFrom(node);
    for (const node of tree.nodes) if (node.type === "Identifier") this.#resolve(node);
    this.#watch();
  }

  #ownerOf(node: t.Node, isVar: boolean): t.Node {
    const { tree } = this;
    return [...tree.ancestorsOf(node)].find((outer) => {
      if (isVar || holdsVars(outer)) return holdsVars(outer);
      if (outer.type === "BlockStatement") return !isFunction(tree.parentOf(outer));
      return isLoop(outer) || outer.type === "SwitchStatement";
    })!;
  }

  #declare(pattern: t.Node, kind: Binding["kind"], owner: t.Node, declaration: t.Node): void {
    let scope = this.#scopes.get(owner);
    if (!scope) this.#scopes.set(owner, (scope = new Map()));
    for (const id of namesIn(pattern)) {
      const { name } = id;
      // A `var` may be declared anywhere, and each of its declarations is an assignment.
      if (kind !== "var") this.#declared.add(id);
      if (kind === "var" && scope.has(name) && scope.get(name)!.kind !== "opaque") {
        // Where a parameter has a default, JavaScript keeps the two apart, which a closure can tell.
        const hasClosure = isFunction(owner) && owner.params.some(holdsFunction);
        if (hasClosure && scope.get(name)!.kind === "let" && this.tree.isConverted(id)) {
          this.tree.refuse(id, `${name} is declared twice; drop the var, or use another name`);
        }
        continue;
      }
      scope.set(name, {
        name,
        kind,
        owner,
        declaration,
        references: [],
        writes: [],
        isWatched: false,
      });
    }
  }

  #declareFrom(node: t.Node): void {
    if (node.type === "VariableDeclaration") {
      const kind = node.kind === "var" || node.kind === "let" ? node.kind : "const";
      const owner = this.#ownerOf(node, kind === "var");
      for (const declarator of node.declarations)
        this.#declare(declarator, kind, owner, declarator);
    } else if (node.type === "FunctionDeclaration" || node.type === "ClassDeclaration") {
      if (node.id) this.#declare(node.id, "let", this.#ownerOf(node, false), node);
    } else if (node.type === "FunctionExpression" || node.type === "ClassExpression") {
      if (node.id) this.#declare(node.id, "opaque", node, node);
    } else if (node.type === "CatchClause") {
      if (node.param) this.#declare(node.param, "let", node, node.param);
    } else if (node.type === "ImportDeclaration") {
      for (const specifier of node.specifiers) {
        const kind = specifier.type === "ImportNamespaceSpecifier" ? "opaque" : "const";
        this.#declare(specifier.local, kind, this.tree.program, specifier);
        if ("imported" in specifier) this.#declared.add(specifier.imported);
      }
    }
    if (isFunction(node)) for (const param of node.params) this.#declare(param, "let", node, param);
  }

  #resolve(id: t.Identifier): void {
    if (this.#declared.has(id)) return;
    const { tree } = this;
    for (const outer of tree.ancestorsOf(id)) {
      const binding = this.#scopes.get(outer)?.get(id.name);
      if (!binding || (outer.type === "SwitchStatement" && contains(outer.discriminant, id)))
        continue;
      this.#resolved.set(id, binding);
      binding.references.push(id);
      const parent = tree.parentOf(id);
      if (tree.isTarget(id) || (parent.type === "VariableDeclarator" && parent.id === id)) {
        if (binding.kind === "const" && tree.isConverted(id)) {
          tree.refuse(id, `${id.name} is a constant, and is assigned; declare it with let`);
        }
        binding.writes.push(id);
      }
      return;
    }
  }

  /** Whether the conversion may put a callback between a variable's scope and a use of it. */
  #isDeferred(id: t.Node, { owner, declaration, kind }: Binding): boolean {
    const { tree } = this;
    let child = id;
    for (const outer of tree.ancestorsOf(id)) {
      if (isFunction(outer)) return outer !== owner;
      if (tree.isConverted(outer)) {
        if (isLoop(outer) || /^(Switch|Try|Labeled)Statement$/.test(outer.type)) return true;
        if ("consequent" in outer && outer.test !== child) return true;
        if ("right" in outer && "operator" in outer && /&&|\|\|/.test(outer.operator)) {
          if (outer.right === child || outer.type === "AssignmentExpression") return true;
        }
        const from = kind === "var" ? 0 : declaration.start!;
        const splits = (s: t.Node) => s.start! >= from && s.end! <= child.start! && tree.mayJump(s);
        if (statementsOf(outer)?.some(splits)) return true;
      }
      if (outer === owner) return false;
      child = outer;
    }
    return false;
  }

  /** What other code of the file passes to converted functions, which may be a callback. */
  #argumentsOfConverted(): t.Node[] {
    const { tree } = this;
    return tree.nodes.flatMap((node) => {
      const callee = node.type === "CallExpression" && this.#resolved.get(node.callee);
      const isConverted =
        callee && tree.directives.some((each) => contains(callee.declaration, each));
      return isConverted ? node.arguments : [];
    });
  }

  /** Follows names from converted code into the declarations of the helpers that it uses. */
  #watch(): void {
    const { tree } = this;
    const reached = new Set(tree.nodes.filter((node) => tree.isConverted(node)));
    for (const node of this.#argumentsOfConverted()) reached.add(node);
    for (const node of reached) {
      if (!tree.isConverted(node)) for (const child of childrenOf(node)) reached.add(child);
      const binding = this.#resolved.get(node);
      if (!binding || binding.kind === "opaque") continue;
      reached.add(binding.declaration);
      const holdsNoState =
        binding.writes.length === 0 && tree.isCallee(node) && !mayBeBound(binding);
      if (holdsNoState || !this.#isDeferred(node, binding)) continue;
      binding.isWatched = true;
      for (const outer of tree.ancestorsOf(node)) {
        if (outer === binding.owner) break;
        if (!isFunction(outer)) continue;
        this.#closures.set(outer, (this.#closures.get(outer) ?? new Set()).add(binding));
      }
    }
  }

  /** Undefined for a global, and for a name where it is declared. */
  of(id: t.Node): Binding | undefined {
    return this.#resolved.get(id);
  }

  isGlobal(node: t.Node): node is t.Identifier {
    return node.type === "Identifier" && !this.#resolved.has(node) && !this.#declared.has(node);
  }

  ownedBy(node: t.Node): Binding[] {
    return [...(this.#scopes.get(node)?.values() ?? [])];
  }

  /** The watched variables that a function uses from outside it. */
  capturedBy(node: t.Node): Binding[] {
    return [...(this.#closures.get(node) ?? [])];
  }
}

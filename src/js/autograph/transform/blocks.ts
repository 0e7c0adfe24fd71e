// Lists of statements. What follows a statement that may jump goes into a callback, which the
// runtime calls only on the paths that did not.
import type * as t from "@babel/types";
import type { Binding } from "./bindings.js";
import type { Context, Conversion } from "./conversion.js";
import { contains, type Span } from "./tree.js";

type Opener = (bindings: readonly Binding[]) => [prologue: string, inner: Context];

export const spanOf = (nodes: readonly t.Node[]): Span => ({
  start: nodes[0].start,
  end: nodes.at(-1)!.end,
});

export const deferred = (context: Context): Context => ({ ...context, isDeferred: true });

/**
 * Shares out a scope's variables when each of `groups` of its statements becomes a callback. A
 * variable goes with its declaration, unless other code uses it: then it is declared at the start.
 */
export function divide(
  c: Conversion,
  groups: readonly (readonly t.Statement[])[],
  bindings: readonly Binding[],
): { declarations: string; kept: Binding[]; given: Binding[][] } {
  const lexical = bindings.filter((binding) => binding.kind !== "var" && !c.hoisted.has(binding));
  const moved: Binding[] = [];
  const given = groups.map((group) =>
    group.flatMap((statement) => {
      const own = lexical.filter(({ declaration }) => contains(statement, declaration));
      const span = spanOf(group);
      if (own.every(({ references }) => references.every((id) => contains(span, id)))) return own;
      if (statement.type === "FunctionDeclaration") {
        c.tree.refuse(statement, "another case uses this function; declare it before the switch");
      }
      moved.push(...own);
      return [];
    }),
  );
  for (const binding of moved) c.hoisted.add(binding);
  const early = moved.map(({ name }) => `${name} = ${c.ag}.uninitialized("${name}")`);
  const away = new Set(given.flat());
  return {
    declarations: moved.length > 0 ? `let ${early.join(", ")}; ` : "",
    kept: bindings.filter((binding) => !away.has(binding)),
    given,
  };
}

/** Converts the statements of one scope, and gives the text that must come before them. */
export function convertBody(
  c: Conversion,
  statements: readonly t.Statement[],
  bindings: readonly Binding[],
  open: Opener,
): [prologue: string, inner: Context] {
  const first = statements.findIndex((statement) => c.tree.mayJump(statement));
  // A function's declaration stays outside the callbacks, where earlier code can call it.
  const direct = first < 0 ? [...statements] : statements.slice(0, first + 1);
  const runs: t.Statement[][] = [[]];
  for (const statement of statements.slice(direct.length)) {
    if (statement.type === "FunctionDeclaration") {
      direct.push(statement);
      runs.push([]);
    } else runs.at(-1)!.push(statement);
  }

  const { declarations, kept, given } = divide(c, runs, bindings);
  const [prologue, inner] = open(kept);
  for (const statement of direct) c.visit(statement, inner);
  runs.forEach((run, i) => {
    if (run.length === 0) return;
    const start = convertGroup(c, run, given[i], inner);
    c.edit.wrap(spanOf(run), `;${inner.scope}.rest(() => { ${start}`, " });");
  });
  return [declarations + prologue, inner];
}

/** The same for statements that are to be the body of a callback. */
export function convertGroup(
  c: Conversion,
  statements: readonly t.Statement[],
  bindings: readonly Binding[],
  context: Context,
): string {
  const [prologue] = convertBody(c, statements, bindings, (own) => c.open(own, deferred(context)));
  return prologue && `${prologue} `;
}

/** Converts a statement into a block, whose scope also has the variables `outer`. */
export function convertToBlock(
  c: Conversion,
  node: t.Statement,
  context: Context,
  outer: readonly Binding[] = [],
): t.Node {
  const own = c.bindings.ownedBy(node);
  const shadows = own.some(({ name }) => outer.some((binding) => binding.name === name));
  if (node.type !== "BlockStatement" || shadows) {
    const [prologue, inner] = c.open(outer, context);
    c.visit(node, inner);
    c.edit.wrap(node, `{ ${prologue && `${prologue} `}`, " }");
  } else if (context.mode === "graph") {
    const [prologue] = convertBody(c, node.body, [...outer, ...own], (all) => c.open(all, context));
    c.edit.enclose(node, prologue);
  } else {
    const [prologue, inner] = c.open([...outer, ...own], context);
    c.visitChildren(node, inner);
    c.edit.enclose(node, prologue);
  }
  return node;
}

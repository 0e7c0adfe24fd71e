// Loops.
import type * as t from "@babel/types";
import type { Binding } from "./bindings.js";
import { convertToBlock, deferred } from "./blocks.js";
import type { Context, Conversion } from "./conversion.js";
import type { Part } from "./editor.js";
import { callback, untyped } from "./statements.js";
import { contains, isFunction } from "./tree.js";

const listOf = (bindings: readonly Binding[]) => bindings.map(({ name }) => name).join(", ");

const isInFunction = (c: Conversion, id: t.Node, part: t.Node) =>
  [...c.tree.ancestorsOf(id)].some((outer) => isFunction(outer) && contains(part, outer));

/** The body of a `for`. A function that is made in it keeps that step's own `let` variables. */
function stepOf(c: Conversion, loop: t.ForStatement, context: Context): Part[] {
  const { body } = loop;
  const kept = c.bindings
    .ownedBy(loop)
    .filter(
      ({ kind, references }) =>
        kind === "let" && references.some((id) => isInFunction(c, id, body)),
    );
  if (kept.length === 0) return callback(c, body, context);
  const names = listOf(kept);
  const block = convertToBlock(c, body, deferred(context), kept);
  if (!kept.some(({ writes }) => writes.some((id) => contains(body, id)))) {
    return [`() => ((${names}) => `, block, `)(${names})`];
  }
  return [`() => [${names}] = ((${names}) => ((() => `, block, `)(), [${names}]))(${names})`];
}

function convertFor(c: Conversion, loop: t.ForStatement, context: Context): void {
  const [prologue, inner] = c.open(c.bindings.ownedBy(loop), context);
  const { init } = loop;
  // A function that is made in the first clause keeps variables that the steps do not change.
  const own = c.bindings.ownedBy(loop);
  const isKept = ({ references, writes }: Binding) =>
    writes.length > 0 && references.some((id) => isInFunction(c, id, init!));
  const names = own.some(isKept) && listOf(own);
  const [copies, steps] = names ? c.open(own, inner) : ["", inner];
  const optional = (node?: t.Node | null) => (node ? c.edit.thunk(c.part(node, steps)) : ["null"]);
  const isStatement = init?.type === "VariableDeclaration";
  const start = !init
    ? []
    : isStatement
      ? [c.part(init, inner), "; "]
      : ["void (", c.part(init, inner), "); "];
  c.edit.rewrite(
    loop,
    `{ ${prologue && `${prologue} `}`,
    ...start,
    names ? `((${names}) => { ${copies} ` : "",
    `${steps.scope}.for(${c.labelOf(loop)}, `,
    ...optional(loop.test),
    ", ",
    ...optional(loop.update),
    ", ",
    ...stepOf(c, loop, steps),
    names ? `); })(${names}); }` : "); }",
  );
}

/** Takes a callback that turns an item into the arguments of the body, and so keeps the lines' order. */
function convertForEach(c: Conversion, loop: t.ForXStatement, context: Context): void {
  const { left } = loop;
  const own = c.bindings.ownedBy(loop);
  const target = left.type === "VariableDeclaration" ? left.declarations[0].id : left;
  let bind: Part[];
  if (left.type !== "VariableDeclaration" || left.kind === "var") {
    bind = [`${c.ag}_ => (`, ...untyped(c, target, context), ` = ${c.ag}_, [])`];
  } else if (target.type === "Identifier") bind = ["null"];
  else bind = ["(", c.part(target, context), `) => [${listOf(own)}]`];
  c.edit.rewrite(
    loop,
    `${context.scope}.${loop.type === "ForOfStatement" ? "forOf" : "forIn"}(${c.labelOf(loop)}, `,
    ...bind,
    ", ",
    c.part(loop.right, context),
    `, (${listOf(own)}) => `,
    convertToBlock(c, loop.body, deferred(context), own),
    ");",
  );
}

export function convertLoop(c: Conversion, loop: t.Loop, context: Context): void {
  if (loop.type === "ForStatement") convertFor(c, loop, context);
  else if (loop.type === "WhileStatement" || loop.type === "DoWhileStatement") {
    const test = c.edit.thunk(c.part(loop.test, context));
    const body = callback(c, loop.body, context);
    const [name, first, second] =
      loop.type === "WhileStatement" ? ["while", test, body] : ["doWhile", body, test];
    const start = `${context.scope}.${name}(${c.labelOf(loop)}, `;
    c.edit.rewrite(loop, start, ...first, ", ", ...second, ");");
  } else convertForEach(c, loop, context);
}

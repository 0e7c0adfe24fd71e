// Statements: each kind of control flow becomes a call with callbacks for its parts.
import type * as t from "@babel/types";
import { convertGroup, convertToBlock, deferred, divide } from "./blocks.js";
import type { Context, Conversion } from "./conversion.js";
import type { Part } from "./editor.js";
import { convertLoop } from "./loops.js";
import { childrenOf, isLoop } from "./tree.js";

/** The parts of a callback that runs a statement. */
export const callback = (c: Conversion, node: t.Statement, context: Context): Part[] => [
  "() => ",
  convertToBlock(c, node, deferred(context)),
];

function convertSwitch(c: Conversion, node: t.SwitchStatement, context: Context): void {
  const groups = node.cases.map(({ consequent }) => consequent);
  const { declarations, kept, given } = divide(c, groups, c.bindings.ownedBy(node));
  const [prologue, inner] = c.open(kept, context);
  const cases = node.cases.flatMap(({ test, consequent }, i): Part[] => [
    ", [",
    ...(test ? c.edit.thunk(c.part(test, inner)) : ["null"]),
    `, () => { ${convertGroup(c, consequent, given[i], inner)}`,
    ...consequent.flatMap((statement, j) => (j > 0 ? [" ", statement] : [statement])),
    "}]",
  ]);
  const value = c.part(node.discriminant, context);
  const label = c.labelOf(node);
  if (!prologue) {
    c.edit.rewrite(node, `${inner.scope}.switch(${label}, `, value, ...cases, ");");
    return;
  }
  // The value is found outside the scope of the cases.
  const start = `; { ${declarations}${prologue} ${inner.scope}.switch(${label}, ${c.ag}_`;
  c.edit.rewrite(node, `{ const ${c.ag}_ = `, value, start, ...cases, "); } }");
}

function convertTry(c: Conversion, node: t.TryStatement, context: Context): void {
  const { block, handler, finalizer } = node;
  const parts: Part[] = [`${context.scope}.try(`, ...callback(c, block, context)];
  if (handler) {
    const param = handler.param ? [c.part(handler.param, context)] : [];
    const body = convertToBlock(c, handler.body, deferred(context), c.bindings.ownedBy(handler));
    parts.push(", (", ...param, ") => ", body);
  } else parts.push(", null");
  if (finalizer) parts.push(", ", ...callback(c, finalizer, context));
  c.edit.rewrite(node, ...parts, ");");
}

/** A declaration that has moved to the start of its scope leaves assignments behind. */
function convertDeclaration(c: Conversion, node: t.VariableDeclaration, context: Context): boolean {
  if (node.kind !== "var" && !node.declarations.some((part) => isHoisted(c, part))) return false;
  const assignments = node.declarations.flatMap(({ id, init }): Part[] => {
    if (!init) return node.kind === "var" ? [] : [", ", `${(id as t.Identifier).name} = undefined`];
    return [", ", ...untyped(c, id, context), " = ", c.part(init, context)];
  });
  if (assignments.length === 0) c.edit.rewrite(node, ";");
  else c.edit.rewrite(node, "void (", ...assignments.slice(1), ");");
  return true;
}

const isHoisted = (c: Conversion, node: t.Node) =>
  [...c.hoisted].some(({ declaration }) => declaration === node);

/** A declared pattern as the target of an assignment, which can have no type. */
export function untyped(c: Conversion, pattern: t.Node, context: Context): Part[] {
  if (pattern.type === "Identifier") return [pattern.name];
  c.visit(pattern, context);
  const type = "typeAnnotation" in pattern && pattern.typeAnnotation;
  if (type) c.edit.rewrite(type, "");
  return [pattern];
}

/** Gives false for a node that is no statement, or one that needs no change. */
export function convertStatement(c: Conversion, node: t.Node, context: Context): boolean {
  const { edit, tree } = c;
  const { scope } = context;
  if (isLoop(node)) {
    convertLoop(c, node, context);
    return true;
  }
  switch (node.type) {
    case "IfStatement": {
      const test = c.part(node.test, context);
      const then = callback(c, node.consequent, context);
      const otherwise = node.alternate ? [", ", ...callback(c, node.alternate, context)] : [];
      edit.rewrite(node, `${scope}.if(`, test, ", ", ...then, ...otherwise, ");");
      return true;
    }
    case "SwitchStatement":
      convertSwitch(c, node, context);
      return true;
    case "TryStatement":
      convertTry(c, node, context);
      return true;
    case "LabeledStatement":
      if (isLoop(node.body)) edit.rewrite(node, "{ ", c.part(node.body, context), " }");
      else {
        const body = callback(c, node.body, context);
        edit.rewrite(node, `${scope}.block(${c.labelOf(node)}, `, ...body, ");");
      }
      return true;
    case "BreakStatement":
    case "ContinueStatement": {
      const target = tree.targetOf(node) ?? tree.refuse(node, "this jump has no target");
      const kind = node.type === "BreakStatement" ? "break" : "continue";
      edit.rewrite(node, `return ${scope}.${kind}(${c.labelOf(target)});`);
      return true;
    }
    case "ReturnStatement": {
      if (!context.isDeferred) return false;
      c.returnsLate.add(tree.targetOf(node)!);
      const value = node.argument ? [c.part(node.argument, context)] : [];
      edit.rewrite(node, `return ${scope}.return(`, ...value, ");");
      return true;
    }
    case "ThrowStatement":
      edit.rewrite(
        node,
        `throw ${c.ag}.thrown(`,
        ...edit.thunk(c.part(node.argument, context)),
        ");",
      );
      return true;
    case "VariableDeclaration":
      return convertDeclaration(c, node, context);
    case "ClassDeclaration":
      if (!isHoisted(c, node)) return false;
      c.visitChildren(node, context);
      edit.wrap(node, `${node.id!.name} = `, ";");
      return true;
    case "WithStatement":
      return tree.refuse(node, "with cannot be converted; name the object at each use");
    default:
      return false;
  }
}

/**
 * A statement that stays JavaScript's own. It still describes its scope, and in converted code a
 * tensor that decides it must have a value.
 */
export function keepStatement(c: Conversion, node: t.Node, context: Context): boolean {
  if (node.type === "BlockStatement") {
    convertToBlock(c, node, context);
  } else if (node.type === "StaticBlock" || node.type === "TSModuleBlock") {
    const mode = context.mode === "none" ? "none" : "native";
    const [prologue, inner] = c.open(c.bindings.ownedBy(node), { ...context, mode });
    c.visitChildren(node, inner);
    c.edit.enclose(node, prologue);
  } else if (isLoop(node) || node.type === "CatchClause") {
    for (const child of childrenOf(node)) if (child !== node.body) c.visit(child, context);
    const own = c.bindings.ownedBy(node);
    if (own.some(({ isWatched }) => isWatched)) convertToBlock(c, node.body, context, own);
    else c.visit(node.body, context);
  } else if (/^(IfStatement|SwitchStatement|SwitchCase)$/.test(node.type)) {
    c.visitChildren(node, context);
  } else return false;

  const decider = "discriminant" in node ? node.discriminant : "test" in node && node.test;
  if (decider && context.mode === "native") {
    const reader = node.type.startsWith("Switch") ? "plainValue" : "plainTest";
    c.edit.rewrite(decider, `${c.ag}.${reader}(`, decider, ")");
  }
  return true;
}

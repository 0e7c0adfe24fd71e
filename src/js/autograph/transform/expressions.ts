// Expressions: each operator becomes a call.
import type * as t from "@babel/types";
import type { Context, Conversion } from "./conversion.js";
import type { Part } from "./editor.js";
import { convertMember, convertReference, isReferable } from "./members.js";
import { isMember, unwrap } from "./tree.js";

const BINARY: Record<string, string | undefined> = {
  "+": "add",
  "-": "sub",
  "*": "mul",
  "/": "div",
  "%": "rem",
  "**": "pow",
  "<": "less",
  "<=": "lessEqual",
  ">": "greater",
  ">=": "greaterEqual",
  "===": "equal",
  "!==": "notEqual",
  "==": "looseEqual",
  "!=": "looseNotEqual",
  "&": "bitAnd",
  "|": "bitOr",
  "^": "bitXor",
  "<<": "leftShift",
  ">>": "rightShift",
  ">>>": "unsignedShift",
};
const UNARY: Record<string, string | undefined> = {
  "-": "neg",
  "+": "plus",
  "!": "not",
  "~": "bitNot",
  typeof: "typeOf",
};
const LOGICAL: Record<string, string | undefined> = { "&&": "and", "||": "or" };

/** The globals that the runtime has a version of, each with the pattern of the uses to replace. */
const GLOBALS = new Map([
  ["Math", /^/],
  ["Number", /^(\(|\.is(NaN|Finite|Integer|SafeInteger)$)/],
  ["Object", /^\.is$/],
  ["console", /^\.(log|info|debug|warn|error)$/],
  ...["Boolean", "String", "BigInt", "isNaN", "isFinite", "parseInt", "parseFloat"].map(
    (name) => [name, /^\($/] as const,
  ),
]);

/** Whether nothing looks at the value of an expression, or else only at its truth. */
function demandOn(c: Conversion, node: t.Node): "none" | "truth" | "value" {
  const [whole, user] = c.tree.useOf(node);
  if (user.type === "ExpressionStatement") return "none";
  if (user.type === "ForStatement" && user.test !== whole) return "none";
  if (user.type === "SequenceExpression") {
    return user.expressions.at(-1) === whole ? demandOn(c, user) : "none";
  }
  if (user.type === "UnaryExpression") {
    return user.operator === "void" ? "none" : user.operator === "!" ? "truth" : "value";
  }
  if ("test" in user && user.test === whole && user.type !== "SwitchCase") return "truth";
  if (user.type === "ConditionalExpression") return demandOn(c, user);
  if (user.type !== "LogicalExpression" || user.operator === "??") return "value";
  const demand = demandOn(c, user);
  return demand === "none" && user.left === whole ? "truth" : demand;
}

/** An operand that runs only on some paths. Of its value, the paths share only what is used. */
function lazy(c: Conversion, node: t.Node, context: Context): Part[] {
  const demand = demandOn(c, node);
  c.visit(node, context);
  if (demand === "value") return c.edit.thunk(node);
  return [demand === "none" ? "() => void (" : `() => ${c.ag}.test(`, node, ")"];
}

function convertLogical(c: Conversion, node: t.LogicalExpression, context: Context): boolean {
  const method = LOGICAL[node.operator];
  if (!method) return false;
  const { ag, edit } = c;
  const left = c.part(node.left, context);
  if (c.tree.suspends(node.right)) {
    c.visit(node.right, context);
    edit.rewrite(left, `${ag}.plainValue(`, left, ")");
    return true;
  }
  const right = lazy(c, node.right, context);
  const demand = demandOn(c, node);
  const call = `${context.scope}.${method}(`;
  if (demand === "value") edit.rewrite(node, call, left, ", ", ...right, ")");
  else if (demand === "truth") edit.rewrite(node, `${call}${ag}.test(`, left, "), ", ...right, ")");
  else {
    const between = method === "and" ? ", " : ", undefined, ";
    edit.rewrite(node, `${context.scope}.if(`, left, between, ...right, ")");
  }
  return true;
}

function convertConditional(c: Conversion, node: t.ConditionalExpression, context: Context): void {
  const { test, consequent, alternate } = node;
  if (c.tree.suspends(consequent) || c.tree.suspends(alternate)) {
    c.visitChildren(node, context);
    c.edit.rewrite(test, `${c.ag}.plainTest(`, test, ")");
    return;
  }
  c.visit(test, context);
  const sides = [consequent, alternate].flatMap((side) => [", ", ...lazy(c, side, context)]);
  c.edit.rewrite(node, `${context.scope}.choose(`, test, ...sides, ")");
}

function convertAssignment(c: Conversion, node: t.AssignmentExpression, context: Context): boolean {
  const { ag, edit } = c;
  const operator = node.operator.slice(0, -1);
  const target = unwrap(node.left);
  const [binary, logical] = [BINARY[operator], LOGICAL[operator]];
  if (!(binary || logical) || (logical && c.tree.suspends(node.right))) return false;
  const start = `${context.scope}.${logical}(`;
  if (target.type === "Identifier") {
    const { name } = target;
    const right = c.part(node.right, context);
    if (binary) edit.rewrite(node, `${name} = ${ag}.${binary}(${name}, `, right, ")");
    else edit.rewrite(node, `${start}${name}, () => ${name} = `, right, ")");
    return true;
  }
  if (!isReferable(target)) return false;
  convertReference(c, target, context);
  const right = c.part(node.right, context);
  if (binary) edit.rewrite(node, target, `.read().update(${ag}.${binary}, `, right, ")");
  else {
    const assign = `.use(${ag}_ => ${start}${ag}_.value, () => ${ag}_.value = `;
    edit.rewrite(node, target, assign, right, "))");
  }
  return true;
}

function convertUpdate(c: Conversion, node: t.UpdateExpression, context: Context): boolean {
  const { ag, edit } = c;
  const target = unwrap(node.argument);
  const step = `${ag}.${node.operator === "++" ? "increment" : "decrement"}`;
  if (target.type === "Identifier") {
    const { name } = target;
    const assignment = `${name} = ${step}(${name})`;
    if (demandOn(c, node) === "none" && c.tree.parentOf(node).type.endsWith("Statement")) {
      edit.rewrite(node, assignment);
    } else if (node.prefix) edit.rewrite(node, `${ag}.read(${assignment})`);
    else edit.rewrite(node, `${ag}.before(${name}, ${assignment})`);
    return true;
  }
  if (!isReferable(target)) return false;
  convertReference(c, target, context);
  edit.rewrite(node, target, `.read().${node.prefix ? "update" : "updateAfter"}(${step})`);
  return true;
}

function convertIdentifier(c: Conversion, node: t.Identifier): void {
  const { ag, tree } = c;
  const { name } = node;
  const [whole, user] = tree.useOf(node);
  if (tree.isTarget(node) || user.type.startsWith("Export")) return;
  if (user.type === "VariableDeclarator" && user.id === node) return;
  const key = user.type === "ObjectProperty" && user.shorthand ? `${name}: ` : "";
  const binding = c.bindings.of(node);
  if (binding) {
    // The paths through a branch or a loop may have left it without a value. Operators check that.
    const isState =
      binding.isWatched && binding.writes.length > 0 && binding.owner !== tree.program;
    const isOperand = user.type === "BinaryExpression" && BINARY[user.operator];
    if (c.hoisted.has(binding) || (isState && !isOperand)) {
      c.edit.wrap(node, `${key}${ag}.read(`, ")");
    }
  } else if (c.bindings.isGlobal(node)) {
    const isObject =
      isMember(user) && user.object === whole && !user.computed && !tree.isTarget(user);
    const use = isObject
      ? `.${(user.property as t.Identifier).name}`
      : tree.isCallee(node)
        ? "("
        : "";
    if (GLOBALS.get(name)?.test(use)) c.edit.wrap(node, `${key}${ag}.globals.`, "");
  }
}

function convertTemplate(c: Conversion, node: t.TemplateLiteral, context: Context): boolean {
  if (node.expressions.length === 0) return false;
  if (c.tree.parentOf(node).type === "TaggedTemplateExpression") return false;
  // A tag gets its values only after the last is evaluated, and that may change an earlier one.
  for (const hole of node.expressions) {
    c.edit.rewrite(hole, `${c.ag}.hole(`, c.part(hole, context), ")");
  }
  c.edit.wrap(node, `${c.ag}.template`, "");
  return true;
}

/** Gives false for a node that needs no change, whatever its children need. */
export function convertExpression(c: Conversion, node: t.Node, context: Context): boolean {
  const { ag, edit } = c;
  if (isMember(node)) return convertMember(c, node, context);
  switch (node.type) {
    case "Identifier":
      convertIdentifier(c, node);
      return true;
    case "BinaryExpression": {
      const name = BINARY[node.operator];
      if (!name) return false;
      const [left, right] = [c.part(node.left, context), c.part(node.right, context)];
      edit.rewrite(node, `${ag}.${name}(`, left, ", ", right, ")");
      const isArgument = /CallExpression$/.test(c.tree.useOf(node)[1].type);
      if (isArgument && /less|greater|equal/i.test(name)) edit.wrap(node, `${ag}.passed(`, ")");
      return true;
    }
    case "UnaryExpression": {
      const name = UNARY[node.operator];
      const operand = unwrap(node.argument);
      const mayNotExist = name === "typeOf" && c.bindings.isGlobal(operand);
      if (!name || mayNotExist || operand.type === "NumericLiteral") return false;
      edit.rewrite(node, `${ag}.${name}(`, c.part(node.argument, context), ")");
      return true;
    }
    case "LogicalExpression":
      return convertLogical(c, node, context);
    case "ConditionalExpression":
      convertConditional(c, node, context);
      return true;
    case "AssignmentExpression":
      return convertAssignment(c, node, context);
    case "UpdateExpression":
      return convertUpdate(c, node, context);
    case "TemplateLiteral":
      return convertTemplate(c, node, context);
    case "NewExpression": {
      c.visitChildren(node, context);
      // A call in the place of the class would take the `new`.
      const { start, end } = node.callee;
      if (edit.text.slice(start!, end!).includes(ag)) edit.wrap(node.callee, "(", ")");
      return true;
    }
    case "AwaitExpression":
      edit.rewrite(node, `await ${ag}.awaited(`, c.part(node.argument, context), ")");
      return true;
    default:
      return false;
  }
}

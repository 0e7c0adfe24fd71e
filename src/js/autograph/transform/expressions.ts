// Expressions: each operator becomes a call.
import type * as t from "@babel/types";
import type { Binding } from "./bindings.js";
import { convertCall } from "./calls.js";
import type { Context, Conversion } from "./conversion.js";
import type { Part } from "./editor.js";
import { convertMember, convertReference, isReferable } from "./members.js";
import { contains, isFunction, isMember, unwrap } from "./tree.js";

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
  in: "has",
  instanceof: "isInstance",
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

/**
 * Whether a name is where a `df.variable` in it is kept, so that `+=` assigns to that. Any other name
 * has it as it would have a copy of a number: `let sum = bias; sum += x` leaves `bias` alone.
 */
function isHome(c: Conversion, binding: Binding | undefined): boolean {
  if (binding?.declaration.type !== "VariableDeclarator") return false;
  const value = binding.declaration.init && unwrap(binding.declaration.init);
  if (binding.owner === c.tree.program)
    return !value || !(value.type === "Identifier" || isMember(value));
  const maker = value?.type === "CallExpression" ? unwrap(value.callee) : undefined;
  const name = maker && isMember(maker) ? maker.property : maker;
  return name?.type === "Identifier" && name.name === "variable";
}

/** An object of the runtime that reads and writes a name. */
const referenceTo = ({ ag }: Conversion, name: string) =>
  `${ag}.named(() => ${name}, ${ag}_ => ${name} = ${ag}_)`;

/** Tells the runtime the line of a write to a variable from outside the function. */
function noteWrite(c: Conversion, node: t.Node, target: t.Node): void {
  const binding = c.bindings.of(unwrap(target));
  const within = binding && [...c.tree.ancestorsOf(node)].find(isFunction);
  if (!within || (contains(within, binding.owner) && binding.owner !== c.tree.program)) return;
  c.edit.wrap(node, `${c.ag}.wrote("${binding.name}", `, ")");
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
    if (binary && isHome(c, c.bindings.of(target))) {
      edit.rewrite(node, `${referenceTo(c, name)}.read().update(${ag}.${binary}, `, right, ")");
    } else if (binary) edit.rewrite(node, `${name} = ${ag}.${binary}(${name}, `, right, ")");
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
  const update = `.read().${node.prefix ? "update" : "updateAfter"}(${step})`;
  if (target.type === "Identifier") {
    const { name } = target;
    const assignment = `${name} = ${step}(${name})`;
    if (isHome(c, c.bindings.of(target))) edit.rewrite(node, referenceTo(c, name) + update);
    else if (demandOn(c, node) === "none" && c.tree.parentOf(node).type.endsWith("Statement")) {
      edit.rewrite(node, assignment);
    } else if (node.prefix) edit.rewrite(node, `${ag}.read(${assignment})`);
    else edit.rewrite(node, `${ag}.before(${name}, ${assignment})`);
    return true;
  }
  if (!isReferable(target)) return false;
  convertReference(c, target, context);
  edit.rewrite(node, target, update);
  return true;
}

function convertIdentifier(c: Conversion, node: t.Identifier): void {
  const { ag, tree } = c;
  const { name } = node;
  const [, user] = tree.useOf(node);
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
      if (!name || node.left.type === "PrivateName") return false;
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
      if (!convertAssignment(c, node, context)) c.visitChildren(node, context);
      noteWrite(c, node, node.left);
      return true;
    case "UpdateExpression":
      if (!convertUpdate(c, node, context)) c.visitChildren(node, context);
      noteWrite(c, node, node.argument);
      return true;
    case "ObjectProperty":
      if (!node.computed) return false;
      c.visitChildren(node, context);
      edit.rewrite(node.key, `${ag}.plainValue(`, node.key, ")");
      return true;
    case "SpreadElement":
      if (c.tree.parentOf(node).type !== "ObjectExpression") return false;
      edit.rewrite(node.argument, `${ag}.spread(`, c.part(node.argument, context), ")");
      return true;
    case "TaggedTemplateExpression":
      c.visitChildren(node, context);
      edit.wrap(node, `${ag}.after(${ag}.willCall(), `, ")");
      return true;
    case "TemplateLiteral":
      return convertTemplate(c, node, context);
    case "CallExpression":
    case "OptionalCallExpression":
    case "NewExpression":
      return convertCall(c, node, context);
    case "AwaitExpression":
      edit.rewrite(node, `await ${ag}.awaited(`, c.part(node.argument, context), ")");
      return true;
    default:
      return false;
  }
}

// Calls. The runtime is shown each function first, since a built-in would misread a tensor, and
// since any other may change what a branch or a loop can reach.
import type * as t from "@babel/types";
import type { Context, Conversion } from "./conversion.js";
import { callOn, isReferable, keyOf, rootOf } from "./members.js";
import { isMember, unwrap } from "./tree.js";

type Call = t.CallExpression | t.OptionalCallExpression | t.NewExpression;

/** Whether JavaScript or a bundler knows the call by its spelling. */
function isSpecial(c: Conversion, { callee, arguments: args }: Call): boolean {
  const root = rootOf(callee);
  const namesFile = (node: t.Node): boolean =>
    node.type === "NewExpression"
      ? node.arguments.some(namesFile)
      : rootOf(node).type === "MetaProperty";
  if (root.type === "Import" || [callee, ...args].some(namesFile)) return true;
  return c.bindings.isGlobal(root) && /^(eval|require)$/.test(root.name);
}

/** A bundler can drop what a namespace is not seen to use. */
function isOfNamespace(c: Conversion, node: t.Node): boolean {
  const binding = node.type === "MemberExpression" && c.bindings.of(node.object);
  return Boolean(binding && binding.declaration.type === "ImportNamespaceSpecifier");
}

/**
 * Converts the call of a name or of a named property, as in `f(` or `x.f(`, and gives false for any
 * other. A stack points at the parenthesis, so that is rewritten with the name, and maps to it.
 */
function convertNamed(c: Conversion, { callee }: Call, context: Context): boolean {
  const { ag, edit } = c;
  const id = callee.type === "MemberExpression" && !callee.computed ? callee.property : callee;
  if (id.type !== "Identifier" || edit.source[id.end!] !== "(") return false;
  const opening = { start: id.start, end: id.end! + 1 };
  if (callee.type === "MemberExpression" && !isOfNamespace(c, callee)) {
    if (!isReferable(callee)) return false;
    const head = { start: callee.start, end: id.start };
    edit.rewrite(head, `${ag}.method(`, c.part(callee.object, context), ", ");
    edit.rewrite(opening, `"${id.name}", ${context.scope})(`);
    return true;
  }
  // The runtime must check a read of a name that is assigned.
  const binding = c.bindings.of(id);
  if (binding && (binding.writes.length > 0 || c.hoisted.has(binding))) return false;
  edit.rewrite(opening, `${id.name})(`);
  edit.wrap(callee, `${ag}.callee(`, "");
  return true;
}

export function convertCall(c: Conversion, node: Call, context: Context): boolean {
  const { ag, edit } = c;
  if (isSpecial(c, node)) return false;
  for (const argument of node.arguments) c.visit(argument, context);
  if (node.type === "CallExpression" && convertNamed(c, node, context)) return true;
  const callee = unwrap(node.callee);
  const mayBeAbsent = node.type === "OptionalCallExpression" && node.optional ? ", true" : "";
  const isMethod = isMember(callee) && !isOfNamespace(c, callee);
  if (node.type === "NewExpression") {
    edit.wrap(c.part(node.callee, context), `(${ag}.constructorOf(`, "))");
  } else if (isMethod && isReferable(callee) && callee.property.type !== "PrivateName") {
    callOn(
      c,
      callee,
      context,
      "method",
      keyOf(c, callee, context),
      `, ${context.scope}${mayBeAbsent}`,
    );
  } else if (isMethod || /^(Super|OptionalCallExpression)$/.test(callee.type)) {
    // These cannot be taken out of their call.
    c.visit(node.callee, context);
    const notice = `...${ag}.willCall()`;
    if (node.arguments.length > 0) edit.wrap(node.arguments[0], `${notice}, `, "");
    else edit.text.prependRight(node.end! - 1, notice);
  } else edit.wrap(c.part(node.callee, context), `${ag}.callee(`, `${mayBeAbsent})`);
  return true;
}

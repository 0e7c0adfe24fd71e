// Properties: `x[i]`, `x.length`, private fields, and whatever is assigned.
import type * as t from "@babel/types";
import type { Context, Conversion } from "./conversion.js";
import type { Part } from "./editor.js";
import { isMember, type Member, unwrap } from "./tree.js";

export const isReferable = (node: t.Node): node is Member =>
  isMember(node) && node.object.type !== "Super";

/** The `a` of `a.b[c]`. */
export function rootOf(node: t.Node): t.Node {
  const inner = unwrap(node);
  return isMember(inner) ? rootOf(inner.object) : inner;
}

export const keyOf = (c: Conversion, { computed, property }: Member, context: Context): Part =>
  computed ? c.part(property, context) : `"${(property as t.Identifier).name}"`;

const startOf = (node: t.Node): t.Node =>
  node.type === "OptionalMemberExpression" ? startOf(node.object) : node;

const isShape = (node: t.Node): node is t.MemberExpression =>
  node.type === "MemberExpression" &&
  isReferable(node) &&
  !node.computed &&
  (node.property as t.Identifier).name === "shape";

/** The `x[i]` of a target `x[i][j]`. */
function convertRow(c: Conversion, node: t.Node, context: Context): t.Node {
  if (node.type !== "MemberExpression" || !node.computed || !isReferable(node))
    return c.part(node, context);
  const parts = [convertRow(c, node.object, context), ", ", c.part(node.property, context)];
  c.edit.rewrite(node, `${c.ag}.row(`, ...parts, ")");
  return node;
}

/** Converts a property into an object of the runtime that reads and writes it. */
export function convertReference(c: Conversion, node: Member, context: Context): void {
  const { ag, edit } = c;
  const { property } = node;
  const object = node.computed ? convertRow(c, node.object, context) : c.part(node.object, context);
  if (property.type === "PrivateName") {
    const name = `#${property.id.name}`;
    const access = `o => o.${name}, (o, value) => o.${name} = value`;
    edit.rewrite(node, `${ag}.privateField(`, object, `, "${name}", ${access})`);
  } else {
    edit.rewrite(node, `${ag}.field(`, object, ", ", keyOf(c, node, context), ")");
  }
}

/** Calls a function of the runtime on the object of `node`, unless an optional chain ends there. */
export function callOn(
  c: Conversion,
  node: Member,
  context: Context,
  name: string,
  ...rest: Part[]
): void {
  const object = c.part(node.object, context);
  if (node.type === "OptionalMemberExpression") {
    c.edit.rewrite(node, `${c.ag}.optional(`, object, `)?.${name}(`, ...rest, ")");
  } else
    c.edit.rewrite(node, `${c.ag}.${name}(`, object, rest.length > 0 ? ", " : "", ...rest, ")");
}

export function convertMember(c: Conversion, node: Member, context: Context): boolean {
  const { tree, edit } = c;
  const { property, computed } = node;
  const [, user] = tree.useOf(node);
  if (!isReferable(node)) return false;

  const isDeleted = user.type === "UnaryExpression" && user.operator === "delete";
  // Node and bundlers find `exports.name = ...` by its spelling.
  const isAssigned = tree.isTarget(node) && (computed || !c.bindings.isGlobal(rootOf(node)));
  if (isDeleted || tree.isCallee(node)) {
    c.visitChildren(node, context);
    if (computed) edit.rewrite(property, `${c.ag}.plainValue(`, property, ")");
    if (!isDeleted) return true;
    // An optional chain cannot be cut, so there the runtime sees where it starts.
    const changed = node.type === "MemberExpression" ? node.object : startOf(node);
    if (changed.type !== "Super") edit.rewrite(changed, `${c.ag}.changed(`, changed, ")");
  } else if (property.type === "PrivateName" || isAssigned) {
    if (node.type === "OptionalMemberExpression") return false;
    convertReference(c, node, context);
    edit.wrap(node, "", ".value");
  } else if (computed && node.type === "MemberExpression" && isShape(node.object)) {
    const parts = [c.part(node.object.object, context), ", ", c.part(property, context)];
    edit.rewrite(node, `${c.ag}.sizeAt(`, ...parts, ")");
  } else if (computed) {
    callOn(c, node, context, "at", c.part(property, context));
  } else if ((property as t.Identifier).name === "length" && !tree.isTarget(node)) {
    callOn(c, node, context, "length");
  } else return false;
  return true;
}

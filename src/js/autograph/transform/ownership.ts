// Which variables hold objects that no other code can have.
import type * as t from "@babel/types";
import type { Binding } from "./bindings.js";
import { isFunction, isMember, type Tree, unwrap } from "./tree.js";

function isLiteral(value: t.Node | null | undefined): boolean {
  const node = value && unwrap(value);
  if (node?.type === "ConditionalExpression")
    return isLiteral(node.consequent) && isLiteral(node.alternate);
  return node?.type === "ObjectExpression" || node?.type === "ArrayExpression";
}

/** Whether a use gives the variable a new object, looks inside its object, or is its last. */
function keepsObject(tree: Tree, id: t.Node, { owner }: Binding): boolean {
  const [whole, user] = tree.useOf(id);
  if (isMember(user)) return user.object === whole && !tree.isCallee(user);
  switch (user.type) {
    case "AssignmentExpression":
      return (
        user.left === whole &&
        isLiteral(user.right) &&
        tree.useOf(user)[1].type === "ExpressionStatement"
      );
    case "VariableDeclarator":
      return user.id === whole ? isLiteral(user.init) : user.id.type.endsWith("Pattern");
    case "ReturnStatement":
      return [...tree.ancestorsOf(user)].find(isFunction) === owner;
    default:
      return user.type === "SpreadElement";
  }
}

/** If so, a merged copy of its objects may be changed, since nothing can tell it from them. */
export function isSoleOwner(tree: Tree, binding: Binding): boolean {
  const { declaration, name, references } = binding;
  if (declaration.type !== "VariableDeclarator" || !isLiteral(declaration.init)) return false;
  const isNamed = declaration.id.type === "Identifier" && declaration.id.name === name;
  return isNamed && references.every((id) => keepsObject(tree, id, binding));
}

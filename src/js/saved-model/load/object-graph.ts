// The objects of a TensorFlow 2 model, as its file lists them: each names its children by number.
import { CALL, OWN_PREFIX } from "../format/names.js";
import { blank, type Message } from "../format/protobuf.js";

type Child = Message<"Child">;
interface Parent {
  readonly children: readonly Child[];
}

export const childOf = (node: Parent, name: string): number | undefined =>
  node.children.find((child) => child.name === name)?.id;

/** Keras's export has a second copy of each weight here, which no function uses. */
const KERAS_COPIES = "_all_variables";

/** The children that become properties: not defun's own, nor Keras's copies. */
export function propertiesOf(node: Parent): Child[] {
  const hasCopies = childOf(node, "variables") !== undefined;
  return node.children.filter(
    ({ name }) =>
      name !== CALL && !name.startsWith(OWN_PREFIX) && !(hasCopies && name === KERAS_COPIES),
  );
}

/** The numbers of the objects that properties lead to from `first`, depth first. */
export function descendants(nodes: readonly Parent[], first: number): Set<number> {
  const found = new Set<number>();
  const stack = [first];
  for (let id = stack.pop(); id !== undefined; id = stack.pop()) {
    if (found.has(id) || !nodes[id]) continue;
    found.add(id);
    for (const child of propertiesOf(nodes[id]).reverse()) stack.push(child.id);
  }
  return found;
}

/** Gives a function from an object to its value, if the object is a constant. */
export function constantsIn(meta: Message<"MetaGraph">) {
  const hasAny = meta.objects?.nodes.some(({ constant }) => constant);
  const nodes = new Map(hasAny ? meta.graph!.nodes.map((node) => [node.name, node]) : []);
  return ({ constant }: Message<"SavedObject">): Message<"Tensor"> | undefined =>
    constant && (nodes.get(constant.node)?.attrs.get("value")?.tensor ?? blank("Tensor"));
}

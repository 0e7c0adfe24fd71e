// The values that a model holds, in the tree of their paths.
import { DefunError } from "../../index.js";
import type { EagerTensor } from "../../internal.js";
import type { ModelFiles } from "../files/files.js";
import { Checkpoint } from "../format/checkpoint.js";
import { parsing } from "../format/limits.js";
import { RANDOM_STATE } from "../format/names.js";
import { tensorOf } from "../format/tensors.js";
import { canRead, readConstant } from "../format/values.js";
import { readMetaGraph } from "../load/model.js";
import { childOf, constantsIn, descendants, propertiesOf } from "../load/object-graph.js";

export interface SavedNode {
  /** The value of a variable. */
  value?: EagerTensor;
  /** A tensor that was a property. */
  constant?: EagerTensor;
  readonly children: Map<string, SavedNode>;
  /** Whether it is a variable, or leads to one. */
  hasState: boolean;
}

export interface Snapshot {
  root: SavedNode;
  randomState: EagerTensor | undefined;
}

function markState(all: Iterable<SavedNode>): void {
  const parents = new Map(Array.from(all, (saved) => [saved, [] as SavedNode[]]));
  for (const saved of parents.keys()) {
    for (const child of saved.children.values()) parents.get(child)!.push(saved);
  }
  const marked = new Set([...parents.keys()].filter((saved) => saved.value));
  for (const saved of marked) {
    saved.hasState = true;
    for (const parent of parents.get(saved)!) marked.add(parent);
  }
}

export async function readSnapshot(files: ModelFiles): Promise<Snapshot> {
  const file = files.describe(files.main);
  const meta = await readMetaGraph(files);
  const nodes = meta.objects?.nodes ?? [];
  if (nodes.length === 0) {
    const message = `restore: ${file} is a TensorFlow 1 model, whose variables have no paths; use load`;
    throw new DefunError("Unimplemented", message);
  }
  const checkpoint = await Checkpoint.open(files);
  const objects = await checkpoint.objects();
  const valueAt = async (id: number) => {
    const { variable } = nodes[id] ?? {};
    return variable && tensorOf(await checkpoint.variable(objects?.[id], variable.name));
  };

  const constantOf = parsing(file, () => constantsIn(meta));
  const all = new Map<number, SavedNode>();
  for (const id of descendants(nodes, 0)) {
    const message = constantOf(nodes[id]);
    const read = () =>
      message && canRead(message.dtype) ? tensorOf(readConstant(message)) : undefined;
    const constant = parsing(file, read);
    all.set(id, { value: await valueAt(id), constant, children: new Map(), hasState: false });
  }
  for (const [id, { children }] of all) {
    for (const child of propertiesOf(nodes[id])) {
      if (all.has(child.id)) children.set(child.name, all.get(child.id)!);
    }
  }
  markState(all.values());
  const randomState = await valueAt(childOf(nodes[0], RANDOM_STATE) ?? -1);
  await checkpoint.verifyRest();
  return { root: all.get(0)!, randomState };
}

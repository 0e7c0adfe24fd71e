// The one builder of Keras's three formats: from a configuration and weights to a module.
import * as df from "../../index.js";
import { DefunError } from "../../index.js";
import { invalid, sizeOf } from "../../internal.js";
import * as nn from "../../nn/index.js";
import { damaged, Malformed } from "../../saved-model/internal.js";
import type { Reading } from "../reader.js";
import { type Context, type Json, naming, unwrapped } from "./config.js";
import type { KerasModel } from "./model.js";
import { childrenOf, isPart, type Part, partsIn, type Slot, type Weights } from "./part.js";
import { tfjsMasks } from "./tfjs-masks.js";
import { Builder, refusalOf } from "./topology.js";
import type { Matcher, Matches, Stored } from "./weights.js";

/** What a file says of its model. */
export interface Description {
  config: unknown;
  version: unknown;
  backend?: unknown;
}

export const EXPORT =
  'In Python, run keras.saving.load_model(path).export("folder"), and load that folder.';

/** Blames `file` for what goes wrong while its configuration, which may hold anything, is followed. */
function following<T>(file: string, { userErrors }: Context, follow: () => T): T {
  try {
    return naming(file, follow);
  } catch (error) {
    if (error instanceof Malformed || (error instanceof TypeError && !userErrors.has(error)))
      throw damaged(file, error.message);
    throw error;
  }
}

function dialectOf(file: string, { version, backend, config }: Description) {
  const text = String(version ?? "");
  const isTfjs = text.startsWith("tfjs-layers");
  const [major, minor] = isTfjs
    ? [2, 0]
    : text.split(".").map((number) => Number.parseInt(number, 10));
  if (major < 2 || major > 3) {
    throw new DefunError(
      "Unimplemented",
      `${file} is from Keras ${text}, and defun reads versions 2 and 3. Save it again with one of those.`,
    );
  }
  // Without a version, what only Keras 3 writes tells.
  const isKeras3 = major
    ? major === 3
    : /"(batch_shape|__keras_tensor__)"/.test(JSON.stringify(config));
  const isStandalone = major === 2 && minor < 4 && !text.endsWith("-tf");
  const writer = isTfjs ? "tfjs" : isStandalone ? "standalone" : "keras";
  return { major: isKeras3 ? 3 : 2, minor, writer, backend } as const;
}

function unsupported(file: string, refused: ReadonlySet<string>): DefunError {
  const all = [...refused];
  const listed =
    all.slice(0, 10).join("; ") + (all.length > 10 ? `; and ${all.length - 10} more` : "");
  return new DefunError(
    "Unimplemented",
    `${file} needs what defun does not have: ${listed}. No code in a file is run. For a layer with no ` +
      `weights, give load a function in customLayers. Or else, ${EXPORT.replace("In", "in")}`,
  );
}

/**
 * A layer of a frozen model may have been thawed again, and is then trained. In a frozen wrapper, Keras 2
 * leaves its weights alone, but has it act as in training.
 */
function freeze(weights: Weights, built: ReadonlySet<Part>, isInFrozen = false): void {
  if (!isPart(weights)) return;
  const { config, module } = weights;
  const isFrozen = config.json.trainable === false;
  if (isFrozen || isInFrozen) module.trainable = !isFrozen;
  for (const child of childrenOf(weights)) freeze(child, built, isFrozen || isInFrozen);
  if (!isFrozen || weights.kind === "model" || config.context.major === 3) return;
  const layers = partsIn(weights).filter((part) => part.kind === "layer" && built.has(part));
  for (const variable of layers.flatMap((part) => part.module.variables))
    variable.trainable = false;
}

const tensorOf = (stored: Stored, shape: readonly number[], dtype: df.DType) =>
  df.tensor(stored.read(), { shape: [...shape], copy: false }).cast(dtype);

/** Each slot of a layer, but not those of the layers inside it. */
const slotsOf = (weights: Weights): Slot[] => [
  ...(weights.slots ?? []),
  ...(weights.inner ?? []).flatMap(({ of }) => (isPart(of) ? [] : slotsOf(of))),
];

function storedFor(part: Part, slot: Slot, matches: Matches): Stored {
  const stored = matches.get(slot);
  if (stored) return stored;
  throw new Malformed(`it has no ${slot.names[0]} for ${part.config}`);
}

function assign(part: Part, slot: Slot, stored: Stored): void {
  const variable = slot.variable!();
  if (!variable) throw new Malformed(`no output comes from ${part.config}`);
  const shape = slot.shape?.(variable, stored.shape) ?? variable.shape;
  if (String(shape) !== String(stored.shape)) {
    throw new Malformed(
      `its ${stored.name} is [${stored.shape}], and ${part.config} takes [${shape}]`,
    );
  }
  variable.assign(tensorOf(stored, variable.shape, variable.dtype));
  if (slot.regularizer) nn.regularize(variable, slot.regularizer);
}

/** Layers make their variables at their first call, so the model is called once in a graph that never runs. */
function callOnce(model: KerasModel): void {
  const specs = Object.entries(model.inputSpecs);
  if (specs.some(([, spec]) => !spec)) {
    throw invalid("the model has no input shape, so it was saved before it was built");
  }
  const graph = new df.Graph();
  try {
    graph.build(() =>
      model.call(Object.fromEntries(specs.map(([name, spec]) => [name, df.placeholder(spec!)])), {
        training: false,
      }),
    );
  } finally {
    graph.dispose();
  }
}

/** The layers that `model` runs, at any depth. */
function usedBy(model: KerasModel, parts: readonly Part[]): Part[] {
  const byModule = new Map<unknown, Part>(parts.map((part) => [part.module, part]));
  const inside = (weights: Weights): Part[] => {
    if (!isPart(weights)) return [];
    const inner =
      weights.kind === "model"
        ? layersOf(weights.module as KerasModel)
        : childrenOf(weights).flatMap(inside);
    return [...inner, weights];
  };
  const layersOf = ({ layers }: KerasModel) => layers.flatMap((one) => inside(byModule.get(one)!));
  return [...new Set(layersOf(model))];
}

function fill(model: KerasModel, parts: readonly Part[], matches: Matches): void {
  const slots = parts.flatMap((part) =>
    slotsOf(part).map((slot) => [part, slot, storedFor(part, slot, matches)] as const),
  );
  for (const [part, slot, stored] of slots) {
    if (!slot.adopt) continue;
    const variable = df.variable(tensorOf(stored, stored.shape, part.dtype), {
      name: slot.names[0],
    });
    slot.adopt(nn.regularize(variable, slot.regularizer));
  }
  callOnce(model);
  for (const [part, slot, stored] of slots) if (slot.variable) assign(part, slot, stored);
  for (const part of parts) part.afterBuild?.();
}

/** `readWeights` is called only if all the layers that are needed are supported. */
export async function buildModel(
  { files, options, keep }: Reading,
  description: Description,
  readWeights: () => Promise<Matcher>,
): Promise<KerasModel> {
  const file = files.describe(files.main);
  if (options.tags !== undefined) {
    throw invalid(`load: tags choose among the graphs of a SavedModel, and ${file} is none`);
  }
  let largest = 0;
  const context: Context = {
    ...dialectOf(file, description),
    customLayers: { ...options.customLayers },
    refused: new Set(),
    userErrors: new WeakSet(),
    initializer(shape, { dtype }) {
      if (sizeOf(shape) <= largest) return df.zeros(shape, dtype);
      throw new Malformed(`a layer takes a kernel of [${shape}], and it has none so large`);
    },
  };
  const { parts, partOf } = new Builder(
    context,
    context.writer === "tfjs" ? tfjsMasks(description.config) : undefined,
  );
  keep({ dispose: () => parts.forEach(({ module }) => void module.dispose()) });
  const root = following(file, context, () => partOf(unwrapped(description.config) as Json));
  // A whole layer that is refused does no harm if it is not needed.
  const refused = parts.filter(({ kind }) => kind === "refused");
  const refusals = new Set(refused.map(({ config }) => refusalOf(config)));
  const isHopeless = () => context.refused.size > refusals.size;
  if (isHopeless() || root.kind === "refused") throw unsupported(file, context.refused);
  if (root.kind !== "model") throw invalid(`${file} holds the layer ${root.config}, and no model`);

  const whole = root.module as KerasModel;
  const { inputs, outputs } = options;
  const isCut = inputs !== undefined || outputs !== undefined;
  const cut = () => (isCut ? whole.cut({ inputs, outputs }) : whole);
  const needed = usedBy(cut(), parts).filter(({ kind }) => kind === "refused");
  if (needed.length > 0)
    throw unsupported(file, new Set(needed.map(({ config }) => refusalOf(config))));

  // The layers before `inputs` are built too, since they tell the shapes.
  const built = outputs === undefined ? whole : whole.cut({ outputs });
  const used = usedBy(built, parts);
  const match = await readWeights();
  try {
    following(file, context, () => {
      const matches = match(root);
      for (const { shape } of matches.values()) largest = Math.max(largest, sizeOf(shape));
      fill(built, used, matches);
      freeze(root, new Set(used));
    });
  } catch (error) {
    // What a refused layer holds and gives is only assumed, so it is the likely cause.
    if (context.refused.size === 0 || context.userErrors.has(Object(error))) throw error;
    throw unsupported(file, context.refused);
  }
  if (isHopeless()) throw unsupported(file, context.refused);
  const part = cut();
  const kept = new Set(part.variables);
  for (const variable of built.variables) if (!kept.has(variable)) variable.dispose();
  return part;
}

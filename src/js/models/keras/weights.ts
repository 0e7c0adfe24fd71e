// Which of a file's weights belongs to which layer. Each of the three formats has its own rule.
import { DefunError } from "../../index.js";
import { Malformed, type Numbers } from "../../saved-model/internal.js";
import type { Hdf5Group } from "./hdf5.js";
import { childrenOf, isPart, type Part, partsIn, type Slot, type Weights } from "./part.js";

/** A weight in a file. */
export interface Stored {
  readonly name: string;
  readonly shape: readonly number[];
  read(): Numbers;
}

export type Matches = Map<Slot, Stored>;
/** Finds a weight for each slot of a model. */
export type Matcher = (model: Part) => Matches;

const isTrainable = (weights: Weights) =>
  !isPart(weights) || weights.config.json.trainable !== false;
const ownSlots = (weights: Weights, isTrained: boolean) =>
  (weights.slots ?? []).filter((slot) => slot.isTrained === isTrained);
const allSlots = (weights: Weights): Slot[] => [
  ...(weights.slots ?? []),
  ...childrenOf(weights).flatMap(allSlots),
];
const lastName = ({ name }: Stored) => name.replace(/^.*\/|:\d+$/g, "");

/** The error for weights that nothing takes: they are those of a custom layer among `layers`, if any is. */
function surplus(layers: readonly Part[], message: string): Error {
  const suspects = layers.flatMap(partsIn).filter(({ kind }) => kind === "custom");
  // A Lambda may have weights, but seldom does.
  const classes = suspects.filter(({ config }) => config.className !== "Lambda");
  const names = (classes.length > 0 ? classes : suspects).map(({ config }) => config);
  if (names.length === 0) return new Malformed(message);
  return new DefunError(
    "Unimplemented",
    `${names.join(" or ")} has weights, so no function of customLayers can stand for it`,
  );
}

/** The error for a layer whose weights are not those of the file. */
const mismatch = (layer: Part, count: number, stored: number): Error =>
  surplus(
    stored > count ? [layer] : [],
    `it has ${stored} weights for ${layer.config}, and it takes ${count}`,
  );

/** A layer that is not supported may be one that the outputs do not need. Its weights are left. */
const isRefused = ({ kind }: Part) => kind === "refused";

/** Keras 2's `trainable_weights` and `non_trainable_weights`. */
function listsOfKeras2(weights: Weights): [Slot[], Slot[]] {
  const inner = childrenOf(weights).map(listsOfKeras2);
  const [trained, rest] = [true, false].map((isTrained, i) => [
    ...ownSlots(weights, isTrained),
    ...inner.flatMap((lists) => lists[i]),
  ]);
  return isTrainable(weights) ? [trained, rest] : [[], [...trained, ...rest]];
}

/** In Keras 3 a weight goes by its own layer, and not by the models around that. */
const trainedInKeras3 = (weights: Weights, isOn = true): Slot[] => {
  const isOwnOn = isPart(weights) ? isTrainable(weights) : isOn;
  return [
    ...(isOwnOn ? ownSlots(weights, true) : []),
    ...childrenOf(weights).flatMap((child) => trainedInKeras3(child, isOwnOn)),
  ];
};

/** An `.h5` file lists the weights of each of a model's layers: first those that were being trained. */
export const byOrder =
  (root: Hdf5Group): Matcher =>
  (model) => {
    const matches: Matches = new Map();
    const saved = new Set(root.list("layer_names"));
    const known = new Set(allSlots(model).flatMap(({ names }) => names));
    for (const layer of model.layers!) {
      const { name, context } = layer.config;
      if (isRefused(layer)) continue;
      const first =
        context.major === 2
          ? listsOfKeras2(layer).flat()
          : isTrainable(layer)
            ? trainedInKeras3(layer)
            : [];
      const slots = [...new Set([...first, ...allSlots(layer)])];
      const group = saved.has(name) ? root.group(name) : undefined;
      const stored = group?.list("weight_names").map((path) => group.dataset(path)) ?? [];
      if (stored.length !== slots.length) throw mismatch(layer, slots.length, stored.length);
      for (const [i, slot] of slots.entries()) {
        const role = lastName(stored[i]);
        if (known.has(role) && !slot.names.includes(role)) {
          throw new Malformed(
            `it has ${stored[i].name} where ${layer.config} has a ${slot.names[0]}`,
          );
        }
        matches.set(slot, stored[i]);
      }
    }
    // The configuration of a user's class may lack the name that its weights are under.
    const unnamed = model.layers!.filter(({ config }) => !saved.has(config.name));
    for (const { config } of model.layers!) saved.delete(config.name);
    const left = [...saved].filter((name) => root.group(name).list("weight_names").length > 0);
    if (left.length > unnamed.filter(isRefused).length)
      throw surplus(unnamed, `no layer takes its weights for ${JSON.stringify(left[0])}`);
    return matches;
  };

/** The datasets below a group, as a tree. */
interface Tree {
  readonly groups: Map<string, Tree>;
  stored?: Stored;
}

function treeOf(datasets: Map<string, Stored>): Tree {
  const root: Tree = { groups: new Map() };
  for (const [path, stored] of datasets) {
    if (path.includes("seed_generator")) continue;
    let tree = root;
    // Keras 2 joins names as the system does, and starts some with an underscore.
    for (const name of path.replace(/^_/, "").split(/[\\/]_?/)) {
      if (!tree.groups.has(name)) tree.groups.set(name, { groups: new Map() });
      tree = tree.groups.get(name)!;
    }
    tree.stored = stored;
  }
  return root;
}

const countOf = (tree?: Tree): number =>
  [...(tree?.groups.values() ?? [])].reduce(
    (sum, inner) => sum + countOf(inner),
    tree?.stored ? 1 : 0,
  );

/** Keras may write a shared layer twice and its weights once, and then cannot read the file itself. */
function checkNoCopies(model: Part): void {
  const seen = new Set<string>();
  for (const part of new Set(partsIn(model))) {
    const { config } = part;
    if (allSlots(part).length > 0 && seen.has(String(config))) {
      throw new DefunError(
        "Unimplemented",
        `${config} is in several models, and the file does not mark it as shared. Save it as .h5.`,
      );
    }
    seen.add(String(config));
  }
}

/**
 * A `.keras` file has a group for each layer, named by its class and a number. Versions number them
 * differently, but always in the model's order. A layer that two models share is in the first.
 */
export const byPath =
  (datasets: Map<string, Stored>): Matcher =>
  (model) => {
    const matches: Matches = new Map();
    const hasUnmatched = (weights: Weights) => allSlots(weights).some((slot) => !matches.has(slot));

    function match(weights: Weights, tree: Tree | undefined, layer: Part): void {
      const [slots, vars] = [weights.slots ?? [], tree?.groups.get("vars")];
      if (!vars && slots.length > 0) checkNoCopies(model);
      if (countOf(vars) !== slots.length) throw mismatch(layer, slots.length, countOf(vars));
      for (const [i, slot] of slots.entries()) {
        const stored = vars!.groups.get(String(i))?.stored;
        if (stored) matches.set(slot, stored);
      }
      for (const { attribute, of } of weights.inner ?? []) {
        if (hasUnmatched(of)) match(of, tree?.groups.get(attribute), layer);
      }
      if (isPart(weights) && weights.layers) matchLayers(weights.layers, tree);
    }

    function matchLayers(layers: readonly Part[], tree: Tree | undefined): void {
      const container =
        tree?.groups.get("layers") ?? tree?.groups.get("layer_checkpoint_dependencies");
      const classOf = (name: string) => name.replace(/_\d+$/, "").replaceAll("_", "").toLowerCase();
      const numberOf = (name: string) => Number(/_(\d+)$/.exec(name)?.[1] ?? 0);
      const queues = new Map<string, Tree[]>();
      for (const [name, group] of [...(container?.groups ?? [])].sort(
        ([a], [b]) => numberOf(b) - numberOf(a),
      )) {
        if (!queues.has(classOf(name))) queues.set(classOf(name), []);
        queues.get(classOf(name))!.push(group);
      }
      for (const layer of layers) {
        if (hasUnmatched(layer))
          match(layer, queues.get(classOf(layer.config.className))?.pop(), layer);
      }
      for (const [left, groups] of queues) {
        const alike = layers.filter(({ config }) => classOf(config.className) === left);
        if (groups.length === 0 || (alike.length > 0 && alike.every(isRefused))) continue;
        throw surplus(alike, `it has weights for one more ${left} layer than takes any`);
      }
    }

    match(model, treeOf(datasets), model);
    return matches;
  };

/**
 * TensorFlow.js has only the weights' names. One ends in its role, such as "kernel", and has before that
 * the name of its layer, and perhaps those of the layers around and inside that one.
 */
export const byName =
  (all: readonly Stored[]): Matcher =>
  (model) => {
    const matches: Matches = new Map();
    const unused = new Set(all);
    const index = new Map<string, Stored[]>();
    for (const stored of all) {
      for (const word of stored.name.split("/")) {
        if (!index.has(word)) index.set(word, []);
        index.get(word)!.push(stored);
      }
    }

    /** `owners` may each have named the weights, and `scopes` are all the layers on the way to them. */
    function match(weights: Weights, owners: string[], scopes: string[], markers: RegExp[]): void {
      const rank = ({ name }: Stored) => {
        const rest = scopes.reduce((path, scope) => path.replace(`/${scope}/`, "/"), `/${name}`);
        return rest.split("/").length * 1000 - name.split("/").length;
      };
      for (const slot of (weights.slots ?? []).filter((slot) => !matches.has(slot))) {
        const fits = (stored: Stored) =>
          unused.has(stored) &&
          slot.names.includes(lastName(stored)) &&
          owners.some((owner) => `/${stored.name}`.includes(`/${owner}/`)) &&
          markers.every((marker) => marker.test(`/${stored.name}`));
        const named = new Set(owners.flatMap((owner) => index.get(owner.split("/")[0]) ?? []));
        const [best, next] = [...named].filter(fits).sort((a, b) => rank(a) - rank(b));
        if (!best || (next && rank(next) === rank(best))) {
          throw new Malformed(
            `it has ${best ? "more than one" : "no"} weight ${owners[0]}/${slot.names[0]}`,
          );
        }
        matches.set(slot, best);
        unused.delete(best);
      }
      for (const { marker, of } of weights.inner ?? []) {
        const own = isPart(of) ? [of.config.name] : [];
        match(
          of,
          [...owners, ...own],
          [...scopes, ...own],
          marker ? [...markers, marker] : markers,
        );
      }
      for (const layer of (isPart(weights) && weights.layers) || []) {
        const { name } = layer.config;
        if (layer.kind === "custom" && index.has(name)) throw mismatch(layer, 0, 1);
        if (isRefused(layer)) for (const stored of index.get(name) ?? []) unused.delete(stored);
        match(layer, [name], [...scopes, name], markers);
      }
    }

    match(model, [], [model.config.name], []);
    const [left] = unused;
    if (left) throw surplus([model], `no layer takes its weight ${left.name}`);
    return matches;
  };

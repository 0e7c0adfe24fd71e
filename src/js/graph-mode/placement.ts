// Scopes that say when and where the nodes made in them run.
import { withBuilder } from "../build.js";
import { checkFunction, describe, invalid, precondition } from "../errors.js";
import { flatten } from "../nest.js";
import { Node, SymbolicTensor } from "../node.js";
import { type Scope, scope } from "../scope.js";
import { Tensor } from "../tensor.js";
import { check, core } from "../wasm/runtime.js";
import { stageString } from "../wasm/staging.js";

/** The nodes in a structure of tensors and nodes. An eager tensor has none: it exists already. */
export function nodesIn(value: unknown, label: string): Node[] {
  return flatten(value, "leaves", label, "the dependencies").leaves.flatMap((leaf) => {
    if (leaf instanceof Node) return leaf;
    if (leaf instanceof Tensor) return leaf instanceof SymbolicTensor ? leaf.node : [];
    throw invalid(`${label}: expected tensors or nodes, got ${describe(leaf)}`);
  });
}

function setControl(open: Scope, nodes: readonly Node[]): void {
  withBuilder((builder) => {
    for (const node of nodes) check(core.stageNode(node.pointer));
    check(core.setControl(builder));
  });
  open.control = nodes;
}

/** Calls `callback` so that its nodes wait for `nodes` and no others. */
export function withControl<T>(nodes: readonly Node[], callback: () => T): T {
  const open = scope!;
  const before = open.control;
  setControl(open, nodes);
  try {
    return callback();
  } finally {
    setControl(open, before);
  }
}

export const waitingFor = <T>(nodes: readonly Node[], callback: () => T): T =>
  withControl([...new Set([...scope!.control, ...nodes])], callback);

/**
 * Calls `callback`, and makes each node that it adds wait for `dependencies`: tensors and nodes of
 * the same graph. Eagerly, those have been computed already.
 */
export function controlDependencies<T>(dependencies: unknown, callback: () => T): T {
  checkFunction("controlDependencies", "the callback", callback);
  const nodes = nodesIn(dependencies, "controlDependencies");
  const stranger = nodes.find((node) => node.graph !== scope?.graph);
  if (stranger) {
    throw precondition(
      `controlDependencies: ${stranger.name} is a node of ${stranger.graph.name}, which is not ` +
        "the graph that is being built",
    );
  }
  return scope ? waitingFor(nodes, callback) : callback();
}

function setDevice(open: Scope, name: string): void {
  withBuilder((builder) => core.setDevice(builder, stageString(name)));
  open.device = name;
}

/** Calls `callback` so that its nodes are on the device `name`, or on none if that is "". */
export function onDevice<T>(name: string, callback: () => T): T {
  const open = scope!;
  const before = open.device;
  setDevice(open, name);
  try {
    return callback();
  } finally {
    setDevice(open, before);
  }
}

/** Such as "cpu:1", which TensorFlow writes "/device:CPU:1". */
export function deviceName(label: string, name: unknown): string {
  const index = typeof name === "string" && /^\/?(?:device:)?cpu:(\d{1,4})$/i.exec(name)?.[1];
  if (index) return `cpu:${Number(index)}`;
  throw invalid(`${label}: a device is "cpu:0", "cpu:1" and so on, got ${describe(name)}`);
}

/** Calls `callback`, and places each node that it adds on the device `name`, such as "cpu:1". */
export function device<T>(name: string, callback: () => T): T {
  const place = deviceName("device", name);
  checkFunction("device", "the callback", callback);
  return scope ? onDevice(place, callback) : callback();
}

// Scopes that say when and where the nodes made in them run.
import { traceGraph, withBuilder } from "../graph/build.js";
import { checkFunction, DefunError, describe, invalid, precondition } from "../base/errors.js";
import { flatten } from "../values/nest.js";
import { Node, SymbolicTensor } from "../graph/node.js";
import { runGraph } from "../run/run.js";
import { type Scope, scope } from "../graph/scope.js";
import { Tensor } from "../values/tensor.js";
import { check, core, coreError } from "../wasm/runtime.js";
import { marshalString } from "../values/marshal.js";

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
    for (const node of nodes) check(core.marshalNode(node.pointer));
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
  withBuilder((builder) => core.setDevice(builder, marshalString(name)));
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

/** The name of a device that exists now. */
export function existingDevice(label: string, name: unknown): string {
  const place = deviceName(label, name);
  if (core.checkDevice(deviceNumber(place)) === 0) return place;
  const { code, message } = coreError();
  throw new DefunError(code, `${label}: ${message}`);
}

export const deviceNumber = (name: string): number => Number(name.slice("cpu:".length));

/** The same for a list, in which none may come twice. */
export function existingDevices(label: string, names: unknown): string[] {
  if (!Array.isArray(names) || names.length === 0) {
    throw invalid(`${label}: expected an array of one or more devices, got ${describe(names)}`);
  }
  const places = Array.from(names, (name) => existingDevice(label, name));
  const repeated = places.find((place, i) => places.indexOf(place) !== i);
  if (repeated) throw invalid(`${label}: ${repeated} is given twice`);
  return places;
}

/** Where eager ops and calls run; "" is here. */
export let eagerDevice = "";

function onEagerDevice<T>(name: string, callback: () => T): T {
  const before = eagerDevice;
  eagerDevice = name;
  try {
    return callback();
  } finally {
    eagerDevice = before;
  }
}

/** Runs the nodes that `add` makes of `inputs`, now, as a function of no name on the eager device. */
export function runNodes(
  inputs: readonly Tensor[],
  add: (parameters: Tensor[]) => Tensor[],
): Tensor[] {
  const place = eagerDevice;
  // The ops of a callback that it asks for are not on the device.
  return onEagerDevice("", () => {
    const graph = traceGraph(
      "",
      inputs,
      (parameters) => onDevice(place, () => add(parameters)),
      "",
    );
    try {
      return runGraph(graph, inputs);
    } finally {
      graph.release();
    }
  });
}

/** Calls `callback`, and runs its ops, or places its nodes, on the device `name`, such as "cpu:1". */
export function device<T>(name: string, callback: () => T): T {
  const place = deviceName("device", name);
  checkFunction("device", "the callback", callback);
  return scope
    ? onDevice(place, callback)
    : onEagerDevice(place === "cpu:0" ? "" : place, callback);
}

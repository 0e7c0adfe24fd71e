// What the nodes that are added to the open graph wait for, and which device they are on.
import { marshalString } from "../wasm/marshal.js";
import { check, core } from "../wasm/runtime.js";
import { withBuilder } from "./build.js";
import type { Node } from "./node.js";
import { type Scope, scope } from "./scope.js";

function setControl(open: Scope, nodes: readonly Node[]): void {
  withBuilder((builder) => {
    for (const node of nodes) {
      node.isUsed = true;
      check(core.marshalNode(node.pointer));
    }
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

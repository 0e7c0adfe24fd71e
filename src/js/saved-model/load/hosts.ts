// HostBinding the host ops of a model to the callbacks that `load` was given.
import { DefunError, type HostOptions } from "../../index.js";
import {
  CallbackHost,
  checkFunction,
  checkOptions,
  gradientHost,
  isPlainObject,
  maxHostOrder,
} from "../../internal.js";
import { Malformed } from "../format/limits.js";
import type { Message } from "../format/protobuf.js";
import { StructureReader } from "./structure.js";

type Callback = (...inputs: never[]) => unknown;
type HostBinding = { callback: Callback } & Pick<HostOptions, "gradient">;

/** The callbacks of a model's host ops by their names, each with its gradient if that is needed. */
export type Hosts = Readonly<Record<string, Callback | HostBinding>>;

type HostOp = Message<"HostOp">;

function bindingOf({ name, autoGradient }: HostOp, hosts: Hosts): Partial<HostBinding> {
  const given = Object.hasOwn(hosts, name) ? hosts[name] : undefined;
  const binding = isPlainObject(given) ? given : { callback: given };
  return { gradient: autoGradient ? "auto" : undefined, ...binding } as Partial<HostBinding>;
}

export function checkHosts(file: string, hostOps: readonly HostOp[], hosts: Hosts): void {
  const missing = new Set<string>();
  for (const op of hostOps) {
    const binding = bindingOf(op, hosts);
    const { callback, gradient = "auto" } = binding;
    checkOptions(`load: hosts.${op.name}`, binding, ["callback", "gradient"]);
    if (callback === undefined) missing.add(op.name);
    else checkFunction("load", `hosts.${op.name}`, callback);
    if (gradient !== "auto") checkFunction("load", `hosts.${op.name}.gradient`, gradient);
    if (op.order > 0 && !binding.gradient) missing.add(`the gradient of ${op.name}`);
  }
  if (missing.size === 0) return;
  throw new DefunError(
    "NotFound",
    `${file} has host ops whose callbacks were not given: ${[...missing].join(", ")}. Give each ` +
      "by its name, as in load(source, {hosts: {log: callback, mine: {callback, gradient}}}).",
  );
}

export function bindHost(op: HostOp, hosts: Hosts): CallbackHost {
  const { callback, gradient: rule } = bindingOf(op, hosts);
  const { structure, leaves: inputs } = new StructureReader().signature(op.inputs);
  const outputs = new StructureReader().signature(op.outputs);
  const differentiation = rule && { rule, inputs, derive: gradientHost };
  let host = new CallbackHost(callback!, op.name, structure, outputs, differentiation);
  for (let order = 0; order < op.order; order++) {
    if (order === maxHostOrder) throw new Malformed("a host op is differentiated too many times");
    host = host.gradient;
  }
  return host;
}

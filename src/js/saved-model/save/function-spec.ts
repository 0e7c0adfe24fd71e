// Writing how a function is called: the structures of each trace, and parameters for Python.
import type { Structure, Trace } from "../../internal.js";
import { canHold, dtypeOf, typeNumber } from "../format/dtypes.js";
import type { Message, MessageInit } from "../format/protobuf.js";
import { LoadedTrace } from "../load/trace.js";
import { Namer } from "./nodes.js";
import { type Identities, list, NONE, tuple, writeStructure } from "./structure.js";

type Value = MessageInit<"Value">;

const NO_KEYWORDS: Value = { dict: {} };

export const argumentsOf = ({ inputs: { structure } }: Trace): readonly Structure[] =>
  "items" in structure ? structure.items : [];

/** The arguments as Python has them: the positional ones, and the keywords. */
export function writeInputs(trace: Trace, identities: Identities, isSignature: boolean): Value {
  const { leaves } = trace.inputs;
  const values = argumentsOf(trace).map((structure) =>
    writeStructure({ structure, leaves }, identities),
  );
  const hasKeywords = isSignature || (trace instanceof LoadedTrace && trace.saved.keywords);
  const keywords = hasKeywords ? values.pop()! : NO_KEYWORDS;
  return tuple([tuple(values), keywords]);
}

/** The structures of a function with no arguments and no result. */
export const NOTHING = { inputs: tuple([tuple([]), NO_KEYWORDS]), outputs: NONE };

/** An input signature from a file, with the dtypes that defun holds its tensors in. */
function widened(value: Message<"Value"> | undefined): Value | undefined {
  if (!value) return undefined;
  const carrier = (type: number) => (canHold(type) ? typeNumber(dtypeOf(type)) : type);
  const each = (items?: Message<"Values">) =>
    items && { values: items.values.map((x) => widened(x)!) };
  const { dtype, spec, typeSpec, dict, namedTuple } = value;
  return {
    ...value,
    dtype: dtype && carrier(dtype),
    spec: spec && { ...spec, dtype: carrier(spec.dtype) },
    typeSpec: typeSpec && { ...typeSpec, state: widened(typeSpec.state) },
    list: each(value.list),
    tuple: each(value.tuple),
    dict: dict && { fields: Array.from(dict.fields, ([key, x]) => [key, widened(x)!] as const) },
    namedTuple: namedTuple && {
      ...namedTuple,
      fields: namedTuple.fields.map(({ key, value }) => ({ key, value: widened(value) })),
    },
  };
}

/**
 * Python's argspec: the parameters common to all traces by name, and any further ones as
 * `*varargs`.
 */
export function functionSpec(traces: readonly Trace[]): MessageInit<"FunctionSpec"> {
  const [first] = traces;
  const loaded = first instanceof LoadedTrace && first.saved.convention.spec;
  if (loaded) return { ...loaded, inputSignature: widened(loaded.inputSignature) };
  const counts = traces.map((trace) => argumentsOf(trace).length);
  const length = first ? Math.min(...counts) : 0;
  const namer = new Namer();
  const names = Array.from({ length }, (_, i) => ({ string: namer.take(first.nameOf(i)) }));
  const fields = {
    args: list(names),
    varargs: counts.some((count) => count > length) ? { string: namer.take("varargs") } : NONE,
    varkw: NONE,
    defaults: NONE,
    kwonlyargs: list([]),
    kwonlydefaults: NONE,
    annotations: NO_KEYWORDS,
  };
  const pairs = Object.entries(fields).map(([key, value]) => ({ key, value }));
  const argspec = { namedTuple: { name: "FullArgSpec", fields: pairs } };
  return { argspec, inputSignature: NONE, fromJavaScript: true };
}

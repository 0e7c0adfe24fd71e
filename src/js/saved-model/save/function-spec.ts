// Writing how a function is called: the structures of each trace, and parameters for Python.
import type { Structure, Trace } from "../../internal.js";
import type { MessageInit } from "../format/protobuf.js";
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

/**
 * Python's argspec: the parameters common to all traces by name, and any further ones as
 * `*varargs`.
 */
export function functionSpec(traces: readonly Trace[]): MessageInit<"FunctionSpec"> {
  const [first] = traces;
  if (first instanceof LoadedTrace && first.saved.convention.spec)
    return first.saved.convention.spec;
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

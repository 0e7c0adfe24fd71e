// The signatures of a TensorFlow 1 model, which name tensors of its graph.
import { type DType, sparse, Spec, type Tensor } from "../../index.js";
import { CODES, join, type Structure } from "../../internal.js";
import { canHold, dtypeOf, typeName } from "../format/dtypes.js";
import { RAGGED_SPEC, SPARSE_SPEC } from "../format/names.js";
import type { Message } from "../format/protobuf.js";
import { specIn } from "../format/tensors.js";
import type { Definition } from "../graphs/definition.js";
import type { Library } from "../graphs/library.js";
import { CallingConvention } from "./calling-convention.js";
import type { RaggedLeaves } from "./ragged.js";
import { edgesOf, type SessionGraph } from "./session-graph.js";
import { sparseStructure } from "./structure.js";
import { asSignature, type Inputs, LoadedTrace } from "./trace.js";

type Info = Message<"TensorInfo">;
type Named = readonly (readonly [key: string, info: Info])[];

/** What signatures need of a loaded session. */
export interface Runnable {
  readonly graph: SessionGraph;
  readonly library: Library;
  /** The variables, tables and assets, which a definition takes after what is `fed`. */
  readonly captures: readonly Tensor[];
  /** What is unsupported in restoring and initializing it. */
  readonly unsupported: readonly string[];
  definition(name: string, fed: readonly string[], results: readonly string[]): Definition;
  own(trace: LoadedTrace): LoadedTrace;
}

const ANY_SHAPE = { dims: [], unknownRank: true };

const sorted = (infos: Map<string, Info>): Named => [...infos].sort(([a], [b]) => (a < b ? -1 : 1));
const isSparse = (info: Info) => info.sparse || info.composite?.spec?.kind === SPARSE_SPEC;

/** The inputs or the outputs of a signature, as an object of tensors and composites. */
class Ends {
  readonly leaves: Spec[] = [];
  readonly edges: string[] = [];
  readonly ragged: RaggedLeaves[] = [];
  readonly unsupported: string[] = [];
  readonly structure: Structure;

  constructor(
    readonly graph: SessionGraph,
    named: Named,
  ) {
    const keys = named.map(([key]) => key);
    const items = named.map(([key, info]) => this.#read(key, info));
    this.structure = { kind: "object", keys, items, order: keys };
  }

  /** A signature may give no shape, or less than its placeholder takes. */
  #spec(key: string, { name = "", dtype, shape }: Info): Spec {
    const specOf = (given: Message<"Shape"> | undefined) =>
      specIn(dtype, this.graph.dims(given) ? given : ANY_SHAPE, key);
    const declared = specOf(shape);
    const node = this.graph.node(name);
    if (!node?.op.startsWith("Placeholder")) return declared;
    const taken = specOf(node.attrs.get("shape")?.shape);
    if (!taken.dims) return declared.dims?.length ? declared : taken;
    if (taken.dims.length !== declared.dims?.length) return taken;
    return new Spec(taken.code, join(taken, declared).dims, 0, key);
  }

  #leaf(edge: string, spec: Spec): Structure {
    this.edges.push(edge);
    return { kind: "leaf", index: this.leaves.push(spec) - 1 };
  }

  #read(key: string, info: Info): Structure {
    const { dtype, sparse: edges, composite } = info;
    if (composite) {
      const items = composite.components.map((part, i) =>
        this.#read(`${key}_component_${i}`, part),
      );
      const leaves = items.flatMap((item) => (item.kind === "leaf" ? item.index : []));
      if (composite.spec?.kind === RAGGED_SPEC && leaves.length > 1) this.ragged.push(leaves);
      return isSparse(info) ? sparseStructure(items, null) : { kind: "array", items };
    }
    if (!canHold(dtype)) {
      this.unsupported.push(`tensors of ${typeName(dtype)}`);
      return { kind: "constant", value: null };
    }
    const dense = this.#spec(key, info);
    if (!edges) return this.#leaf(edgesOf(info)[0], dense);
    const rank = dense.dims?.length ?? -1;
    const parts = [
      this.#leaf(edges.indices, new Spec(CODES.int64, [-1, rank], 0, `${key}_indices`)),
      this.#leaf(edges.values, new Spec(dense.code, [-1], 0, `${key}_values`)),
      this.#leaf(edges.denseShape, new Spec(CODES.int64, [rank], 0, `${key}_dense_shape`)),
    ];
    return sparseStructure(parts, dense.dims);
  }
}

function traceOf(session: Runnable, name: string, inputs: Named, outputs: Named): LoadedTrace {
  const [fed, fetched] = [inputs, outputs].map((named) => new Ends(session.graph, named));
  return session.own(
    new LoadedTrace({
      name,
      library: session.library,
      definition: session.definition(name, fed.edges, fetched.edges),
      captures: session.captures,
      unsupported: [...session.unsupported, ...fed.unsupported, ...fetched.unsupported],
      positional: [],
      keywords: fed.structure,
      leaves: fed.leaves,
      ragged: fed.ragged,
      outputs: { structure: fetched.structure, leaves: fetched.leaves },
      convention: new CallingConvention(undefined),
    }),
  );
}

function sparseOf(parts: unknown[], info: Info): unknown {
  const [indices, values, shape] = parts as Tensor[];
  const dtype = dtypeOf(info.composite?.components[1]?.dtype ?? info.dtype) as DType;
  return sparse.tensor({ indices, values, shape }, { dtype });
}

/** tf.saved_model.load takes a composite as an input for each component, and so may a call here. */
function assembled(given: Inputs, inputs: Named): Inputs {
  const whole = { ...given };
  for (const [key, info] of inputs) {
    const suffixes = isSparse(info)
      ? ["indices", "values", "dense_shape"]
      : info.composite?.components.map((_, i) => `component_${i}`);
    const keys = suffixes?.map((suffix) => `${key}_${suffix}`);
    if (whole[key] !== undefined || !keys?.every((part) => Object.hasOwn(whole, part))) continue;
    const parts = keys.map((part) => whole[part]);
    for (const part of keys) delete whole[part];
    whole[key] = isSparse(info) ? sparseOf(parts, info) : parts;
  }
  return whole;
}

export function signatureOf(
  session: Runnable,
  name: string,
  def: Message<"SignatureDef">,
): LoadedTrace {
  const inputs = sorted(def.inputs);
  const hasDefault = ([, info]: Named[number]) =>
    session.graph.node(info.name ?? "")?.op === "PlaceholderWithDefault";
  // A default may be computed from other inputs, so each set of them has a function of the rest.
  const computers = new Map<string, LoadedTrace>();
  const complete = (args: Inputs): Inputs => {
    const given = assembled(args, inputs);
    const omitted = inputs.filter((input) => hasDefault(input) && given[input[0]] === undefined);
    if (omitted.length === 0) return given;
    const key = JSON.stringify(omitted.map(([key]) => key));
    const others = inputs.filter((input) => !omitted.includes(input));
    if (!computers.has(key))
      computers.set(key, asSignature(traceOf(session, name, others, omitted)));
    for (const [key] of omitted) delete given[key];
    const computer = computers.get(key)!;
    return { ...given, ...(computer.invoke(computer.leavesOf([given])) as Inputs) };
  };
  const optional = inputs.filter(hasDefault).map(([key]) => key);
  return asSignature(traceOf(session, name, inputs, sorted(def.outputs)), { optional, complete });
}

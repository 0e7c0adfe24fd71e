// Hosted ops: ops of TensorFlow's whose kernel is JavaScript, either since a library does the work, or
// since the algorithm is too rare to be worth its size in the main entry. The node is a host op that
// keeps TensorFlow's name and attributes, so saving transcribes it.
import { customGradient, DefunError, type Spec, Tensor } from "../../../index.js";
import {
  fits,
  Host,
  invalid,
  newHostId,
  ops,
  type Shaped,
  shapesAgree,
  specText,
} from "../../../internal.js";
import { Malformed } from "../../format/limits.js";
import type { MessageInit } from "../../format/protobuf.js";
import { rawTensorOf, tensorOf } from "../../format/tensors.js";
import type { RawTensor } from "../../format/values.js";
import type { NodeDef } from "../definition.js";
import type { ImportedNode, Outputs } from "../imported-node.js";

/** What a hosted op does at one node. */
export interface HostedNode {
  /** What saving writes in place of some of the node's attributes. */
  attrs?: Record<string, MessageInit<"Attr">>;
  /**
   * The dtype that TensorFlow must see for the sole input or output, of an op whose answer depends on
   * its width. Any other op on a narrow dtype is saved as one on the carrier.
   */
  narrowInput?: string;
  narrowOutput?: string;
  /** What each input must fit, which is checked at load and again before each run of `kernel`. */
  inputs: readonly Spec[];
  /** By TensorFlow's names, and in its order. */
  outputs: Record<string, Spec | readonly Spec[]>;
  /**
   * A pure function that gives all the outputs in one list, and leaves its inputs unchanged. It
   * refuses bad data by throwing a `DefunError` or `Malformed`, which need not name the op.
   */
  kernel(...inputs: RawTensor[]): (RawTensor | Tensor)[];
  /** Builds a gradient for each input, or null, from one for each float output. */
  gradient?(upstream: Tensor[], outputs: Tensor[]): (Tensor | null)[];
}

/** Called once for each node, so it is the place to read attributes and to compile them. */
export type HostedOp = (node: ImportedNode, ...inputs: Tensor[]) => HostedNode;
export type HostedOps = Record<string, HostedOp>;

function checkInputs(inputs: readonly Shaped[], specs: readonly Spec[]): void {
  if (inputs.length !== specs.length) {
    throw invalid(`expected ${specs.length} inputs, got ${inputs.length}`);
  }
  inputs.forEach((x, i) => {
    if (x.code === specs[i].code && shapesAgree(x.dims, specs[i].dims)) return;
    throw invalid(`input ${i} must be ${specs[i]}, got ${specText(x)}`);
  });
}

/** Runs `action`, and puts the op's name and `location` into its error. */
function naming<T>(op: string, location: string, action: () => T): T {
  try {
    return action();
  } catch (error) {
    if (!(error instanceof DefunError || error instanceof Malformed)) throw error;
    const code = error instanceof DefunError ? error.code : "InvalidArgument";
    throw new DefunError(code, `${op}: ${error.message}${location}`);
  }
}

export class HostedKernel extends Host {
  override readonly isKernel = true;
  readonly isDifferentiable = false;
  readonly specs: readonly Spec[];
  /** How a function's body refers to each output, such as "sparse_values:1". */
  readonly outputNames: readonly string[];

  constructor(
    readonly def: NodeDef,
    readonly file: string,
    readonly hosted: HostedNode,
  ) {
    super(newHostId(), 0, def.op);
    const groups = Object.entries(hosted.outputs).map(([name, s]) => [name, [s].flat()] as const);
    this.specs = groups.flatMap(([, specs]) => specs);
    this.outputNames = groups.flatMap(([name, specs]) => specs.map((_, i) => `${name}:${i}`));
  }

  get title(): string {
    return this.def.op;
  }

  override get label(): string {
    return this.def.op;
  }

  get gradient(): Host {
    return this;
  }

  call(inputs: readonly Tensor[]): Tensor[] {
    const { def, file, hosted, specs } = this;
    return naming(def.op, `\n  at node ${def.name} in ${file}`, () => {
      checkInputs(inputs, hosted.inputs);
      const results = hosted
        .kernel(...inputs.map(rawTensorOf))
        .map((y) => (y instanceof Tensor ? y : tensorOf(y)));
      // Compiled code relies on the declared shapes.
      const odd = results.findIndex((y, i) => !fits(y, specs[i]));
      if (odd < 0) return results;
      throw invalid(`output ${odd} must be ${specs[odd]}, got ${specText(results[odd])}`);
    });
  }

  results(returned: unknown): Tensor[] {
    return returned as Tensor[];
  }
}

export function lowerHosted(op: HostedOp, node: ImportedNode, inputs: Tensor[]): Outputs {
  const hosted = naming(node.def.op, "", () => {
    const made = op(node, ...inputs);
    checkInputs(inputs, made.inputs);
    return made;
  });
  const token = new HostedKernel(node.def, node.library.model.file, hosted);
  const add = (...xs: Tensor[]) =>
    node.lowerTo(ops.PyFuncStateless, xs, { token, Tout: token.specs });
  const withGradient = customGradient((...xs: Tensor[]) => {
    const ys = add(...xs);
    return [ys, (upstream) => hosted.gradient!(upstream, ys)];
  });
  const results = hosted.gradient ? withGradient(...inputs) : add(...inputs);

  let end = 0;
  const take = (count: number) => results.slice(end, (end += count));
  return Object.fromEntries(
    Object.entries(hosted.outputs).map(([name, specs]) => [
      name,
      Array.isArray(specs) ? take(specs.length) : take(1)[0],
    ]),
  );
}

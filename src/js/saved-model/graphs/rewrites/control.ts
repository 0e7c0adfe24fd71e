// Calls, branches and loops, and the ops that only pass values on.
import { type Graph, type Tensor, Variable, zeros } from "../../../index.js";
import {
  addCustomGradient,
  apply,
  isHandle,
  ops,
  scope,
  shapesAgree,
  toIndices,
  widenState,
} from "../../../internal.js";
import { dimsOf } from "../../format/dtypes.js";
import { GRADIENT_OF } from "../../format/names.js";
import type { ImportedNode, Rewrite, Rewrites } from "../imported-node.js";

const calleeOf = (node: ImportedNode, attr: string) => node.attr(attr).func?.name ?? "";

function branch({ library }: ImportedNode, name: string, inputs: readonly Tensor[]): Graph {
  return library.graph(name, library.parameterSpecs(name, inputs));
}

/** A call of the function `name`. Eagerly its nodes run one by one. */
export function call(node: ImportedNode, name: string, inputs: readonly Tensor[]): Tensor[] {
  const { library } = node;
  if (!scope) return library.inline(library.definition(name), inputs);
  const specs = library.parameterSpecs(name, inputs);
  const f = library.graph(name, specs, () => node.specs("Tout", "_output_shapes"));
  return node.lowerTo(ops.StatefulPartitionedCall, inputs, { f });
}

const partitionedCall: Rewrite = (node, ...inputs) => call(node, calleeOf(node, "f"), inputs);

const cond: Rewrite = (node, predicate, ...inputs) =>
  node.lowerTo(ops.If, [predicate, ...inputs], {
    then_branch: branch(node, calleeOf(node, "then_branch"), inputs),
    else_branch: branch(node, calleeOf(node, "else_branch"), inputs),
  });

const switchCase: Rewrite = (node, index, ...inputs) =>
  node.lowerTo(ops.Case, [index, ...inputs], {
    branches: node.attr("branches").list?.func.map(({ name }) => branch(node, name, inputs)),
  });

/**
 * Loop variables with no declared shape are widened until their shapes are invariant under the
 * body.
 */
const loop: Rewrite = (node, ...inputs) => {
  const { library } = node;
  const name = calleeOf(node, "body");
  const declared = library.declaredShapes(name);
  const specs = library.parameterSpecs(name, inputs);
  for (;;) {
    const body = library.graph(name, specs);
    const { results } = body;
    const isPromised = (i: number) =>
      !isHandle(specs[i].code) && declared[i] && shapesAgree(specs[i].dims, results[i].dims);
    if (widenState(specs, results, isPromised)) continue;
    const test = library.graph(calleeOf(node, "cond"), specs);
    return node.lowerTo(ops.While, inputs, { cond: test, body });
  }
};

/** The builder keeps effects in order by itself, so these need no node. */
const pass: Rewrite = (_, ...inputs) => inputs.map((x) => (x instanceof Variable ? x.read() : x));

/**
 * In TensorFlow 1 the Identity of a variable shares its memory, so a node sees the assignments that it
 * waits for.
 */
const alias: Rewrite = (_, x) => x;

/** An IdentityN with a `_gradient` attribute is how defun saves a custom gradient. */
const identities: Rewrite = (node, ...inputs) => {
  const name = node.attr("_gradient").func?.name;
  if (name === undefined || !scope) return pass(node, ...inputs);
  const definition = node.library.definition(name);
  const count = node.int(GRADIENT_OF, 0);
  const end = count + definition.results.length;
  const captures = inputs.slice(end);
  const rule = (upstream: readonly Tensor[]) =>
    node.library.inline(definition, [...upstream, ...captures]);
  const { outputs } = addCustomGradient(inputs.slice(0, end), count, rule, "");
  return [...outputs.slice(0, end), ...captures];
};

// TensorFlow's gradient of a branch passes on values that only one side has as optionals. Here an
// optional is a list of its values.
const anyShape = () => toIndices(-1, "optional");
const emptyList = (dtype: string) =>
  apply(ops.EmptyTensorList, [anyShape(), anyShape()], { element_dtype: dtype });

export const control: Rewrites = {
  StatefulPartitionedCall: partitionedCall,
  PartitionedCall: partitionedCall,
  If: cond,
  StatelessIf: cond,
  Case: switchCase,
  StatelessCase: switchCase,
  While: loop,
  StatelessWhile: loop,
  PyFunc: (node, ...inputs) =>
    node.lowerTo(ops.PyFunc, inputs, node.library.model.hostAttrs(node.def)),
  PyFuncStateless: (node, ...inputs) =>
    node.lowerTo(ops.PyFuncStateless, inputs, node.library.model.hostAttrs(node.def)),

  NoOp: () => [],
  Identity: alias,
  RefIdentity: alias,
  IdentityN: identities,
  Snapshot: pass,
  DeepCopy: pass,
  GuaranteeConst: pass,
  PlaceholderWithDefault: pass,
  PreventGradient: pass,

  OptionalNone: () => emptyList("float32"),
  OptionalFromValue: (_, x) => apply(ops.TensorListPushBack, [emptyList(x.dtype), x]),
  OptionalGetValue: (node, optional) =>
    node.specs("output_types", "output_shapes").map(({ dtype, dims }, i) => {
      const inputs = [optional, toIndices(i, "optional"), toIndices(dims ?? -1, "optional")];
      return apply(ops.TensorListGetItem, inputs, { element_dtype: dtype });
    }),
  FakeParam(node) {
    const dtype = node.dtype("dtype");
    const dims = dimsOf(node.attr("shape").shape)?.map((size) => Math.max(size, 0));
    return (dtype as string) === "variant" ? emptyList("float32") : zeros(dims ?? [], dtype);
  },
};

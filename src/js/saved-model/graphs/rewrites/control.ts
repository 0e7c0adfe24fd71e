// Calls, branches and loops, and the ops that only pass values on.
import {
  type Graph,
  switchCase as tracedCase,
  type Tensor,
  Variable,
  vjp,
  zeros,
  zerosLike,
} from "../../../index.js";
import {
  addCall,
  addCustomGradient,
  addIf,
  addLoop,
  apply,
  isHandle,
  isInexact,
  ops,
  scope,
  shapesAgree,
  toIndices,
  traceGraph,
  widenState,
} from "../../../internal.js";
import { dimsOf } from "../../format/dtypes.js";
import { GRADIENT_OF } from "../../format/names.js";
import { variantOf } from "../definition.js";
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

/** The gradient of a TensorFlow 1 function. It takes the arguments, then a gradient for each result. */
const symbolicGradient: Rewrite = (node, ...inputs) => {
  const name = calleeOf(node, "f");
  const { library, def } = node;
  const own = library.model.savedGradient?.(variantOf(def, { op: name }));
  if (own) return call(node, own.name, inputs);
  const args = inputs.slice(0, library.definition(name).parameters.length).map((x) => x.operand());
  const upstream = inputs.slice(args.length);
  const f = (floats: Tensor[]) => {
    const rest = [...floats];
    const given = args.map((x) => (isInexact(x) ? rest.shift()! : x));
    return call(node, name, given).filter(isInexact);
  };
  const [, pullback] = vjp(f, args.filter(isInexact));
  const [gradients] = pullback(upstream.filter(isInexact)) as Tensor[][];
  return args.map((x) => (isInexact(x) ? gradients.shift()! : zerosLike(x)));
};

// A node passes the same inputs to each of its functions. Where one of them captures a table or a
// variable, they are called from new functions, as in a trace, which can be given more.
const captures = (graph: Graph) => graph.captures.length > 0;
const calling = (graph: Graph, inputs: readonly Tensor[]) => () => addCall(graph, inputs).outputs;

const cond: Rewrite = (node, predicate, ...inputs) => {
  const branches = ["then_branch", "else_branch"].map((attr) =>
    branch(node, calleeOf(node, attr), inputs),
  );
  const [then_branch, else_branch] = branches;
  if (!scope || !branches.some(captures))
    return node.lowerTo(ops.If, [predicate, ...inputs], { then_branch, else_branch });
  return addIf(
    predicate,
    branches.map((graph) => traceGraph(graph.name, [], calling(graph, inputs))),
    "",
  );
};

const switchCase: Rewrite = (node, index, ...inputs) => {
  const branches = node.attr("branches").list?.func.map(({ name }) => branch(node, name, inputs));
  if (!scope || !branches?.some(captures))
    return node.lowerTo(ops.Case, [index, ...inputs], { branches });
  return tracedCase(
    index,
    branches.map((graph) => calling(graph, inputs)),
  );
};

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
    if (!scope || ![test, body].some(captures))
      return node.lowerTo(ops.While, inputs, { cond: test, body });
    // An invariant must be seen to be one, or the gradient would carry it from step to step.
    const step = (state: Tensor[]) =>
      calling(body, state)().map((x, i) => (results[i] === body.parameters[i] ? state[i] : x));
    const again = (state: Tensor[]) => calling(test, state)()[0];
    return addLoop(traceGraph(body.name, specs, step), again, () => inputs, "");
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
  SymbolicGradient: symbolicGradient,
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

  OptionalNone: () => emptyList("float32"),
  OptionalFromValue: (_, x, ...rest) =>
    [x, ...rest].reduce((list, y) => apply(ops.TensorListPushBack, [list, y]), emptyList(x.dtype)),
  OptionalHasValue: (_, optional) => apply(ops.TensorListLength, [optional]).greater(0),
  TensorListScatter: (node, x, indices, shape) =>
    node.lowerTo(ops.TensorListScatterV2, [x, indices, shape, toIndices(-1, "scatter")]),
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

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
import type { Rewrite, Rewrites, Step } from "../step.js";

const calleeOf = (step: Step, attr: string) => step.attr(attr).func?.name ?? "";

function branch({ library }: Step, name: string, inputs: readonly Tensor[]): Graph {
  return library.graph(name, library.parameterSpecs(name, inputs));
}

/** A call of the function `name`. Eagerly its nodes run one by one. */
export function call(step: Step, name: string, inputs: readonly Tensor[]): Tensor[] {
  const { library } = step;
  if (!scope) return library.inline(library.definition(name), inputs);
  const specs = library.parameterSpecs(name, inputs);
  const f = library.graph(name, specs, () => step.specs("Tout", "_output_shapes"));
  return step.as(ops.StatefulPartitionedCall, inputs, { f });
}

const partitionedCall: Rewrite = (step, ...inputs) => call(step, calleeOf(step, "f"), inputs);

const cond: Rewrite = (step, predicate, ...inputs) =>
  step.as(ops.If, [predicate, ...inputs], {
    then_branch: branch(step, calleeOf(step, "then_branch"), inputs),
    else_branch: branch(step, calleeOf(step, "else_branch"), inputs),
  });

const switchCase: Rewrite = (step, index, ...inputs) =>
  step.as(ops.Case, [index, ...inputs], {
    branches: step.attr("branches").list?.func.map(({ name }) => branch(step, name, inputs)),
  });

/** What the file does not say of the state is widened until the body keeps it. */
const loop: Rewrite = (step, ...inputs) => {
  const { library } = step;
  const name = calleeOf(step, "body");
  const declared = library.declaredShapes(name);
  const specs = library.parameterSpecs(name, inputs);
  for (;;) {
    const body = library.graph(name, specs);
    const { results } = body;
    const isPromised = (i: number) =>
      !isHandle(specs[i].code) && declared[i] && shapesAgree(specs[i].dims, results[i].dims);
    if (widenState(specs, results, isPromised)) continue;
    const test = library.graph(calleeOf(step, "cond"), specs);
    return step.as(ops.While, inputs, { cond: test, body });
  }
};

/** The builder keeps effects in order by itself, so these need no node. */
const pass: Rewrite = (_, ...inputs) => inputs.map((x) => (x instanceof Variable ? x.read() : x));

/** defun marks a custom gradient so: see the op. */
const identities: Rewrite = (step, ...inputs) => {
  const name = step.attr("_gradient").func?.name;
  if (name === undefined || !scope) return pass(step, ...inputs);
  const definition = step.library.definition(name);
  const count = step.int(GRADIENT_OF, 0);
  const end = count + definition.results.length;
  const captures = inputs.slice(end);
  const rule = (upstream: readonly Tensor[]) =>
    step.library.inline(definition, [...upstream, ...captures]);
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
  PyFunc: (step, ...inputs) => step.as(ops.PyFunc, inputs, step.library.model.hostAttrs(step.def)),
  PyFuncStateless: (step, ...inputs) =>
    step.as(ops.PyFuncStateless, inputs, step.library.model.hostAttrs(step.def)),

  NoOp: () => [],
  Identity: pass,
  IdentityN: identities,
  Snapshot: pass,
  DeepCopy: pass,
  GuaranteeConst: pass,
  PlaceholderWithDefault: pass,
  PreventGradient: pass,

  OptionalNone: () => emptyList("float32"),
  OptionalFromValue: (_, x) => apply(ops.TensorListPushBack, [emptyList(x.dtype), x]),
  OptionalGetValue: (step, optional) =>
    step.specs("output_types", "output_shapes").map(({ dtype, dims }, i) => {
      const inputs = [optional, toIndices(i, "optional"), toIndices(dims ?? -1, "optional")];
      return apply(ops.TensorListGetItem, inputs, { element_dtype: dtype });
    }),
  FakeParam(step) {
    const dtype = step.dtype("dtype");
    const dims = dimsOf(step.attr("shape").shape)?.map((size) => Math.max(size, 0));
    return (dtype as string) === "variant" ? emptyList("float32") : zeros(dims ?? [], dtype);
  },
};

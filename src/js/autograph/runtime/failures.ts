// Which nodes may raise an error when they run. One may, unless something here shows that it cannot.
import { df, ops } from "./defun.js";

const isConstant = (x: df.Tensor) => x.node!.op === "Const";

const numberOf = (x: df.Tensor) =>
  isConstant(x) && x.dims?.length === 0
    ? Number((x.node!.attrs.value as df.Tensor).item())
    : undefined;

/** Whether a node is an `x[i]`. */
export const takesRow = ({ op, inputs }: df.Node): boolean =>
  op === "GatherV2" && numberOf(inputs[2]) === 0;

/** Whether the index of such a node is in range; undefined if only the run can tell. */
export function isInside({ inputs: [table, index] }: df.Node): boolean | undefined {
  const [position, size] = [numberOf(index), table.dims?.[0] ?? -1];
  return position === undefined || size < 0 ? undefined : position >= 0 && position < size;
}

const isOpen = (x: df.Tensor) => !x.dims || x.dims.includes(-1);

const isLateInteger = (x: df.Tensor) => x.dtype.includes("int") && !isConstant(x);

// They take any elements, of any shape.
const TOTAL =
  /^(Identity|StopGradient|ZerosLike|OnesLike|ReadVariableOp|PrintV2|StringFormat|AsString|StringJoin|NoOp|_ReadAndAddVariable)$/;

// They reject some elements, unlike others of their kind.
const PARTIAL =
  /^(StringToNumber|Substr|Stateless(RandomUniformInt|Multinomial)|SparseTensorDenseMatMul)$/;

export function mayFail(node: df.Node): boolean {
  const { op, inputs, outputs } = node;
  if (TOTAL.test(op)) return false;
  if (PARTIAL.test(op)) return true;
  const hasOpenShape = [...inputs, ...outputs].some(isOpen);
  switch (ops[op as keyof typeof ops].info.kind) {
    case "constant":
    case "placeholder":
    case "shape":
      return false;
    case "elementwise": {
      const divisor = /Div|Mod|Pow/.test(op) ? inputs[1] : undefined;
      if (divisor?.dtype.includes("int") && !((numberOf(divisor) ?? 0) > 0)) return true;
      return hasOpenShape && inputs.filter((x) => x.dims?.length !== 0).length > 1;
    }
    case "gather":
      return !(takesRow(node) && isInside(node));
    case "assign":
    case "random":
      return hasOpenShape;
    case "identity":
    case "view":
    case "movement":
    case "reduction":
    case "scan":
    case "rowwise":
    case "product":
    case "convolution":
    case "image":
      // After the first input, integers are positions, axes or sizes.
      return hasOpenShape || (!/^(Pack|ConcatV2)$/.test(op) && inputs.slice(1).some(isLateInteger));
    case "update":
      return hasOpenShape || op.includes("Scatter");
    case "call":
    case "branch":
    case "loop":
      return calleesOf(node).some((callee) => callee.level >= 0 || failsItself(callee));
    default:
      return true;
  }
}

const calleesOf = (node: df.Node) =>
  Object.values(node.attrs)
    .flat()
    .filter((value) => value instanceof df.Graph);

/** Goes over each function once, since one may call itself. */
const failsItself = (callee: df.Graph) =>
  [callee, ...callee.functions].some(({ nodes }) =>
    nodes.some((node) => calleesOf(node).length === 0 && mayFail(node)),
  );

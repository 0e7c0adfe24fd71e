// Jacobians: `vmap` of `jvp` over the columns, or of a pullback over the rows.
import { checkFunction, checkOptions, DefunError, type ErrorCode } from "../../base/errors.js";
import type { Signature } from "../../dispatch/signature.js";
import { scope } from "../../graph/scope.js";
import { choice } from "../../ops/arguments.js";
import { zeros } from "../../ops/creation.js";
import { concat } from "../../ops/joining.js";
import { reshape, transpose } from "../../ops/layout.js";
import { flatten, unflatten } from "../../values/nest.js";
import type { Structure } from "../../values/structure.js";
import type { Tensor } from "../../values/tensor.js";
import {
  type Body,
  type Callback,
  callBody,
  consuming,
  derivedFrom,
  staged,
  traceCallback,
} from "../callbacks.js";
import { type Argnums, ChosenArguments, readArgnums } from "../grad/arguments.js";
import type { Chosen, Given } from "../grad/grad.js";
import { Recording } from "../grad/recording.js";
import { addJvp, directionsOf } from "../jvp/jvp.js";
import { Basis, knownCount, type Unit } from "./basis.js";

type Mode = "forward" | "reverse";

export interface JacobianOptions<N extends Argnums = 0> {
  /** Which argument to differentiate by, the first by default. An array gives an array of Jacobians. */
  argnums?: N;
  /** By default the cheaper: "forward" if the arguments have fewer elements than the value. */
  mode?: Mode;
}

/** The structure of `Value`, with `Block` in the place of each tensor. */
type Blocks<Value, Block> = Value extends Tensor | number
  ? Block
  : Value extends ReadonlyMap<infer K, infer V>
    ? Map<K, Blocks<V, Block>>
    : { -readonly [K in keyof Value]: Blocks<Value[K], Block> };

interface Request {
  readonly label: string;
  readonly f: Callback;
  readonly argnums: Argnums;
  readonly mode: Mode | undefined;
  /** The mode to take if both cost the same. */
  readonly usual: Mode;
}

/**
 * For each leaf of the value, its blocks in the structure of the arguments. `matrix` gives the block
 * of two floats, by their indices.
 */
function assemble(
  value: Basis,
  args: Basis,
  { structure }: Signature,
  matrix: (y: number, x: number) => Tensor,
): unknown[][] {
  return value.parts.map((y, i) => {
    const blocks = args.parts.map((x, j) => {
      const sizes = concat([y.shape, x.shape]);
      return x.dtype && y.dtype
        ? reshape(matrix(i, j), sizes)
        : zeros(sizes, x.dtype ?? y.dtype ?? "float32");
    });
    return unflatten(structure, blocks) as unknown[];
  });
}

const hasCode = (error: unknown, code: ErrorCode) =>
  error instanceof DefunError && error.code === code;

type Assembled = [value: Structure, blocks: unknown[][]];

function byRows(chosen: ChosenArguments, call: () => unknown): Assembled {
  const { label, f } = chosen;
  const recording = new Recording(chosen);
  return recording.once(() => {
    recording.run(call);
    const { structure, leaves } = recording.value;
    const { signature } = chosen;
    const [value, args] = [Basis.of(label, leaves), Basis.of(label, signature.leaves)];
    const pullBack = (unit: Unit) =>
      flatten(recording.pullBack(unit, "zeros"), "constants", label, "gradients")
        .leaves as Tensor[];
    const rows = value.map(f.name, pullBack);
    return [structure, assemble(value, args, signature, (y, x) => value.rowsFor(y, rows[x]))];
  });
}

function byColumns(
  { label, f, signature }: ChosenArguments,
  { graph, structure }: Body,
): Assembled {
  const args = Basis.of(label, signature.leaves);
  const columns = args.map(f.name, (unit) => addJvp(graph, directionsOf(signature, unit))[1]);
  const value = Basis.ofRows(label, columns);
  return [
    structure,
    assemble(value, args, signature, (y, x) => transpose(args.rowsFor(x, columns[y]))),
  ];
}

function cheaperMode({ signature }: ChosenArguments, { graph }: Body, usual: Mode): Mode {
  // The gradient of a host op is seldom differentiable itself, as forward mode needs.
  if (graph.dependencies.hasHosts) return "reverse";
  const [inputs, outputs] = [signature.leaves, graph.results].map(knownCount);
  if (inputs === outputs) return inputs === Infinity ? "reverse" : usual;
  return inputs < outputs ? "forward" : "reverse";
}

/** Traces the function once, which tells the size of its value. */
function addJacobian(
  chosen: ChosenArguments,
  receiver: unknown,
  { mode, usual }: Request,
): Assembled {
  const body = traceCallback(chosen.label, chosen.f.name, [], () => chosen.call(receiver));
  return consuming(body, () => {
    try {
      if ((mode ?? cheaperMode(chosen, body, usual)) === "forward") return byColumns(chosen, body);
    } catch (error) {
      if (mode || !hasCode(error, "Unimplemented")) throw error;
    }
    return byRows(chosen, () => callBody(body, []));
  });
}

function differentiate(request: Request, suffix: string): Callback {
  const { label, f, argnums, mode } = request;
  const list = readArgnums(label, argnums);
  const toResult = ([structure, blocks]: Assembled) =>
    unflatten(structure, Array.isArray(argnums) ? blocks : blocks.map(([sole]) => sole));
  return derivedFrom(f, label, suffix, (receiver, args) => {
    const choose = () => new ChosenArguments(label, f, args, list);
    const reverse = () => {
      const chosen = choose();
      return toResult(byRows(chosen, () => chosen.call(receiver)));
    };
    if (mode === "reverse") return reverse();
    let run = reverse;
    try {
      run = staged(label, [], () => toResult(addJacobian(choose(), receiver, request)));
    } catch (error) {
      // That is the error of a function that needs real values, which eager reverse mode gives it.
      if (mode || scope || !hasCode(error, "FailedPrecondition")) throw error;
    }
    return run();
  });
}

/**
 * The function that gives the derivative of each element of the value of `f` by each element of an
 * argument, in the shape `[...y.shape, ...x.shape]`. For structures it gives that of the value, with
 * that of the argument in each leaf.
 */
export function jacobian<
  Args extends unknown[] = Tensor[],
  Value = Tensor,
  const N extends Argnums = 0,
>(
  f: (...args: Args) => Value,
  options: JacobianOptions<N> = {},
): (...args: Given<Args, N>) => Blocks<Value, Chosen<Args, N>> {
  const label = "jacobian";
  checkFunction(label, "the function", f);
  checkOptions(label, options, ["argnums", "mode"]);
  const { argnums = 0 } = options;
  const mode =
    options.mode === undefined
      ? undefined
      : choice(label, "mode", options.mode, ["forward", "reverse"]);
  return differentiate({ label, f, argnums, mode, usual: "reverse" }, label) as never;
}

/** The function that gives the second derivatives of `f`: the Jacobian of its Jacobian. */
export function hessian<
  Args extends unknown[] = Tensor[],
  Value = Tensor,
  const N extends Argnums = 0,
>(
  f: (...args: Args) => Value,
  options: Pick<JacobianOptions<N>, "argnums"> = {},
): (...args: Given<Args, N>) => Blocks<Blocks<Value, Chosen<Args, N>>, Chosen<Args, N>> {
  const label = "hessian";
  checkFunction(label, "the function", f);
  checkOptions(label, options, ["argnums"]);
  const { argnums = 0 } = options;
  const first = differentiate({ label, f, argnums, mode: "reverse", usual: "reverse" }, "jacobian");
  return differentiate(
    { label, f: first, argnums, mode: undefined, usual: "forward" },
    label,
  ) as never;
}

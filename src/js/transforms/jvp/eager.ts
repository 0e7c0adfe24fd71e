// Forward mode on eager ops. Each op or call that has an input with a tangent is replaced by its
// pushforward, so the function sees real values, and nothing is kept of the steps before.
import { DefunError, invalid, precondition } from "../../base/errors.js";
import { unproxied } from "../../base/proxies.js";
import { userLine } from "../../base/source.js";
import { applyAll, applyGraph } from "../../dispatch/apply.js";
import { traceEagerOp } from "../../dispatch/graph-builder.js";
import { withInterceptor } from "../../dispatch/interceptors.js";
import type { Attrs } from "../../graph/attrs.js";
import { addNode } from "../../graph/build.js";
import type { Graph } from "../../graph/graph.js";
import { zerosLike } from "../../ops/like.js";
import { List } from "../../values/handles.js";
import type { Tensor } from "../../values/tensor.js";
import type { Op } from "../../wasm/op.js";
import { consuming } from "../callbacks.js";
import { addCustomGradient } from "../grad/custom-gradient.js";
import { Differentiator, type Rule, type Step } from "../grad/differentiator.js";
import { Pushforward, type Tangent } from "./pushforward.js";

// A loop repeats its ops, so their pushforwards are kept, up to this many.
const MOST_KEPT = 1000;

const isRefusal = (tangent: unknown) => tangent instanceof DefunError;

const isPlain = (value: unknown): boolean =>
  Array.isArray(value) ? value.every(isPlain) : Object(value) !== value;

const overwrittenError = () =>
  precondition(
    "a variable is read after it was assigned a value that depends on the input, and no " +
      "derivative passes through an assignment; use that value itself, or assign stopGradient(value)",
  );

const closureError = () =>
  invalid(
    "customGradient: the function closes over a tensor or variable that needs a gradient; make " +
      "that an argument, or pass it through stopGradient",
  );

/** Gives the pushforward of one function, for the inputs that vary. */
type Derive = (varies: readonly boolean[]) => Pushforward;

export class ForwardMode extends Differentiator {
  readonly #tangents = new WeakMap<Tensor, Tangent>();
  readonly #overwritten = new Set<Tensor>();
  /** What each tensor that is made inside a `customGradient` got its tangent from. */
  readonly #parents = new WeakMap<Tensor, readonly Tensor[]>();
  readonly #kept = new Map<unknown, Map<string, Pushforward>>();
  #keptCount = 0;

  tangentOf(x: Tensor): Tangent {
    if (this.#overwritten.has(x)) return overwrittenError();
    return x instanceof List ? this.#tangentOfList(x) : this.#tangents.get(x);
  }

  /** An eager tensor array is written and read without ops, so it is its items that have tangents. */
  #tangentOfList(list: List): Tangent {
    const items = Array.from(list.items);
    const tangents = items.map((item) => item && this.tangentOf(item));
    if (!tangents.some(Boolean)) return undefined;
    const zeros = (item?: Tensor) => item && withInterceptor(this.outer, () => zerosLike(item));
    const each = tangents.map((tangent, i) => (tangent as Tensor) ?? zeros(items[i]));
    return tangents.find(isRefusal) ?? new List(list, each, list.limit);
  }

  setTangent(x: Tensor, tangent: Tangent, parents: readonly Tensor[] = []): void {
    if (!tangent) return;
    if (this.allowsCoercion) this.#parents.set(x, parents);
    if (!(x instanceof List)) return void this.#tangents.set(x, tangent);
    for (const [i, item] of x.items.entries()) {
      if (item)
        this.setTangent(item, tangent instanceof List ? tangent.items[i] : tangent, parents);
    }
  }

  forbidsCoercion(x: Tensor): boolean {
    return !this.allowsCoercion && this.#tangents.has(x);
  }

  /** `derive`, with its results kept under `owner` and `key`. */
  #keeping(owner: unknown, key: string, derive: Derive): Derive {
    return (varies) => {
      const name = key + varies.map(Number).join("");
      let found = this.#kept.get(owner)?.get(name);
      if (found) return found;
      if (this.#keptCount >= MOST_KEPT) this.release();
      found = derive(varies);
      this.#kept.set(owner, (this.#kept.get(owner) ?? new Map()).set(name, found));
      this.#keptCount++;
      return found;
    };
  }

  #push(inputs: readonly Tensor[], tangents: readonly Tangent[], derive: Derive): Tensor[] {
    const refusal = tangents.find(isRefusal);
    // Only the results that would vary with a refused tangent are refused in turn.
    const tainted = refusal && derive(tangents.map(isRefusal));
    const given = tangents.map((t) => (isRefusal(t) ? undefined : t));
    const pushforward = derive(given.map(Boolean));
    const [outputs, found] = withInterceptor(this.outer, () => pushforward.call(inputs, given));
    const parents = inputs.filter((_, i) => tangents[i]);
    for (const [i, y] of outputs.entries())
      this.setTangent(y, tainted?.results[i] ? refusal : found[i], parents);
    for (const [i, x] of inputs.entries()) {
      if (pushforward.overwritten[i] || tainted?.overwritten[i]) this.#overwritten.add(x);
    }
    return outputs;
  }

  apply(op: Op, given: readonly Tensor[], attrs?: Attrs): Tensor[] {
    const inputs = given.map((x) => x.operand());
    if (op.info.kind === "assign") this.#overwritten.delete(inputs[0]);
    const tangents = inputs.map((x) => this.tangentOf(x));
    if (!tangents.some(Boolean))
      return withInterceptor(this.outer, () => applyAll(op, inputs, attrs));
    const derive: Derive = (varies) => {
      // Finding the line is slow, so it is done only where an error may need it.
      const source = op.info.differentiable && !op.info.awaited ? "" : userLine();
      const graph = traceEagerOp(
        inputs,
        (parameters) => addNode(op, parameters, attrs, { source }).outputs,
      );
      return consuming({ graph }, () => new Pushforward(graph, varies));
    };
    const settings = Object.entries(attrs ?? {});
    const specs = inputs.map(({ code, held, dims }) => `${code} ${held} ${dims}`);
    // Attributes that are objects go by identity.
    const owner = isPlain(settings) ? op : attrs;
    return this.#push(
      inputs,
      tangents,
      this.#keeping(
        owner,
        `${op.name};${owner === op ? settings.join(";") : ""};${specs.join(";")};`,
        derive,
      ),
    );
  }

  call(graph: Graph, feeds: readonly Tensor[]): Tensor[] {
    const inputs = [...feeds.map(unproxied), ...graph.capturedTensors];
    const tangents = inputs.map((x) => this.tangentOf(x));
    if (!tangents.some(Boolean)) return withInterceptor(this.outer, () => applyGraph(graph, feeds));
    return this.#push(
      inputs,
      tangents,
      this.#keeping(graph, "", (varies) => new Pushforward(graph, varies)),
    );
  }

  /** Whether a result got a tangent by another way than through `args`. */
  #closesOverTangent(results: readonly Tensor[], args: readonly Tensor[]): boolean {
    const reached = new Set(results.filter((y) => this.tangentOf(y)));
    for (const x of reached) {
      if (args.includes(x)) continue;
      const parents = this.#parents.get(x);
      if (!parents) return true;
      for (const parent of parents) reached.add(parent);
    }
    return false;
  }

  #tangentsByRule({ inputs, outputs, source = "" }: Step, rule: Rule): Tangent[] {
    const count = outputs.length;
    const tangents = inputs.map((x, i) => (i < count ? undefined : this.tangentOf(x)));
    const refusal = this.#closesOverTangent(inputs.slice(0, count), inputs.slice(count))
      ? closureError()
      : tangents.find(isRefusal);
    if (refusal || !tangents.some(Boolean)) return outputs.map(() => refusal);
    return withInterceptor(this.outer, () => {
      const graph = traceEagerOp(inputs, (parameters) =>
        addCustomGradient(parameters, count, rule, source).outputs.slice(0, count),
      );
      return consuming({ graph }, () => {
        const all = [...inputs, ...graph.capturedTensors];
        const pushforward = new Pushforward(
          graph,
          all.map((_, i) => tangents[i] !== undefined),
        );
        return consuming(pushforward, () => pushforward.call(all, tangents as Tensor[])[1]);
      });
    });
  }

  noteAlias(step: Step, rule?: Rule): void {
    const { inputs, outputs } = step;
    const tangents = rule ? this.#tangentsByRule(step, rule) : [this.tangentOf(inputs[0])];
    const parents = (rule ? inputs.slice(outputs.length) : inputs).filter((x) => this.tangentOf(x));
    for (const [i, y] of outputs.entries()) this.setTangent(y, tangents[i], parents);
  }

  release(): void {
    for (const kept of this.#kept.values()) for (const { graph } of kept.values()) graph.release();
    this.#kept.clear();
    this.#keptCount = 0;
  }
}

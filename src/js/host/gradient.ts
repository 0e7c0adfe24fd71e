// The callback behind the host op that is the gradient of another; see `df_host_rule`.
import { ignore, invalid, isPromise } from "../base/errors.js";
import { isInexact } from "../base/spec.js";
import { CallbackHost } from "../dispatch/host.js";
import { ChosenArguments } from "../transforms/grad/arguments.js";
import { argumentGradients, replaceFloats } from "../transforms/grad/cotangents.js";
import { Recording } from "../transforms/grad/recording.js";
import { isDifferentiating } from "../transforms/grad/differentiator.js";
import { flatten, unflatten } from "../values/nest.js";
import { Tensor } from "../values/tensor.js";

const arrayOf = (leaves: readonly unknown[]) => flatten(leaves, "leaves", "host", "").structure;

/** The error for a result computed in plain JavaScript, whose gradient would silently be zero. */
const refusePlain = (host: CallbackHost) =>
  invalid(
    `${host.label}: to be differentiated, the callback must compute its results with ops, and ` +
      "return them as tensors at once; otherwise give a function as its gradient",
  );

const isPlain = (value: unknown) =>
  flatten(value, "leaves", "host", "the gradients").leaves.some((x) => !(x instanceof Tensor));

function automatic(host: CallbackHost, inputs: Tensor[], upstream: Tensor[]): Tensor[] {
  const run = (floats: Tensor[]) => {
    const returned = host.call(replaceFloats(inputs, floats, (x) => x));
    if (isPromise(returned)) {
      ignore(returned);
      throw refusePlain(host);
    }
    const given = new Set(flatten(returned, "leaves", host.label, "the result").leaves);
    const results = host.results(returned).filter(isInexact);
    if (results.some((y) => !given.has(y))) throw refusePlain(host);
    return results;
  };
  const chosen = new ChosenArguments(host.label, run, [inputs.filter(isInexact)], [0]);
  const recording = new Recording(chosen);
  return recording.once(() => {
    recording.run(() => chosen.call(undefined));
    return recording.pullBack(upstream, "zeros")[0] as Tensor[];
  });
}

export function gradientHost(host: CallbackHost): CallbackHost {
  const { rule, inputs: specs } = host.differentiation!;
  const { structure, leaves } = host.outputs;
  const callback = (...tensors: Tensor[]) => {
    const [inputs, upstream] = [tensors.slice(0, specs.length), tensors.slice(specs.length)];
    if (rule === "auto") return automatic(host, inputs, upstream);
    const args = [
      unflatten(
        structure,
        replaceFloats(leaves, upstream, () => null),
      ),
      ...(unflatten(host.inputs, inputs) as unknown[]),
    ];
    const read = (given: unknown) =>
      argumentGradients(given, { structure: host.inputs, leaves: inputs }, host.label);
    const returned: unknown = Reflect.apply(rule, undefined, args);
    if (isPromise(returned)) return returned.then(read);
    if (isDifferentiating() && isPlain(returned)) throw refusePlain(host);
    return read(returned);
  };
  const inputs = [...specs, ...leaves.filter(isInexact)];
  const outputs = specs.filter(isInexact);
  return new CallbackHost(
    callback,
    host.name && `${host.name}_gradient`,
    arrayOf(inputs),
    { structure: arrayOf(outputs), leaves: outputs },
    { rule: "auto", inputs, derive: gradientHost },
    host,
  );
}

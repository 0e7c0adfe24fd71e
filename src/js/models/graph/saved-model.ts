// A SavedModel, with `serving_default` between other nodes if the caller names some.
import { DefunError, prune } from "../../index.js";
import { traceOf } from "../../internal.js";
import type { LoadedModel } from "../../saved-model/index.js";
import {
  asSignature,
  DEFAULT_SIGNATURE,
  type Message,
  type Model,
  parsing,
  readSavedModel,
  type Session,
} from "../../saved-model/internal.js";
import type { Ends, Named } from "../options.js";
import type { Reader } from "../reader.js";
import { GraphEnds } from "./ends.js";

function edgesIn(infos: ReadonlyMap<string, Message<"TensorInfo">> | undefined): Named | undefined {
  return infos && new Map([...infos].flatMap(([key, { name }]) => (name ? [[key, name]] : [])));
}

/** A model of TensorFlow 1 has one graph, of which any part can be run. */
function sessionBetween(model: Model, session: Session, given: Ends) {
  const { graph, signatures } = model.meta;
  const def = signatures.get(DEFAULT_SIGNATURE);
  const ends = new GraphEnds(model.file, graph!);
  const own = { inputs: edgesIn(def?.inputs), outputs: edgesIn(def?.outputs) };
  return ends.signature(session, ends.choose(given, own));
}

function prunedSignature(model: Model, { signatures }: LoadedModel, { inputs, outputs }: Ends) {
  const whole = signatures[DEFAULT_SIGNATURE];
  if (!whole) {
    throw new DefunError(
      "NotFound",
      `${model.file} has no signature ${DEFAULT_SIGNATURE} to find the inputs and outputs in. ` +
        "Load it without those options, and give one of its concrete functions to prune.",
    );
  }
  const names = {
    inputs: inputs && Object.fromEntries(inputs),
    outputs: outputs && Object.fromEntries(outputs),
  };
  const trace = traceOf(prune(whole, names))!;
  return inputs ? asSignature(trace) : trace;
}

export const readSavedModelBetween: Reader = async ({ files, options, ends, keep }) => {
  const { root, model, session } = await readSavedModel(files, options, keep);
  if (!ends.inputs && !ends.outputs) return root;
  const trace = session
    ? parsing(model.file, () => sessionBetween(model, session, ends))
    : prunedSignature(model, root, ends);
  Object.assign(root.signatures, { [DEFAULT_SIGNATURE]: model.own(trace).concrete });
  return root;
};

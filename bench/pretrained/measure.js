// One model on one engine, in a process or a page. Both engines fetch it from the same server, and a
// call goes from typed arrays to a typed array for each output, in the order of their keys.
import { measureProgram } from "../measure.js";

/** By this call a large model has been compiled. */
const WARM_CALL = 4;

const engines = {
  async defun() {
    const df = await import("../../dist/index.js");
    const { load } = await import("../../dist/models/index.js");
    df.memory();
    return async ({ url, inputs }) => {
      const f = (await load(url)).signatures.serving_default;
      const feed = ([key, { dtype }]) => {
        const { values, shape } = inputs[key.replace(/:0$/, "")];
        return [key, df.tensor(values, { shape, copy: false }).cast(dtype)];
      };
      const keys = Object.keys(f.outputs).sort();
      return () => {
        const results = f(Object.fromEntries(Object.entries(f.inputs).map(feed)));
        return keys.map((key) => results[key].view());
      };
    };
  },

  async tfjs() {
    const tf = await import("@tensorflow/tfjs");
    await (await import("../engines/tfjs.js")).start();
    return async ({ url, inputs, isDynamic }) => {
      const model = await tf.loadGraphModel(url);
      const { outputs } = model.modelSignature;
      const nodes = Object.keys(outputs)
        .sort()
        .map((key) => outputs[key].name);
      const feed = ([node, { values, shape }]) => [node, tf.tensor(values, shape)];
      return async () => {
        const fed = Object.fromEntries(Object.entries(inputs).map(feed));
        const results = [
          isDynamic ? await model.executeAsync(fed, nodes) : model.execute(fed, nodes),
        ].flat();
        const values = results.map((x) => x.dataSync());
        tf.dispose([fed, results]);
        return values;
      };
    };
  },
};

const joined = (outputs) => outputs.flatMap((values) => Array.from(values, Number));

export default async function measureModel({ engine, name, origin }, pass) {
  const { inputs, isDynamic } = await (await fetch(`${origin}/problem/${name}`)).json();
  for (const input of Object.values(inputs)) {
    input.values = (input.isInteger ? Int32Array : Float32Array).from(input.values);
  }
  const problem = { url: `${origin}/${name}.json`, inputs, isDynamic };
  const subject = { load: engines[engine], problem, checkedCall: WARM_CALL, comparable: joined };
  return measureProgram(subject, { budget: 700, pass });
}

// Running a test in one tier.
import * as df from "defun";

/** Calls `callback` with `configure({compile})` set. Gives its result, and what was compiled. */
export function inTier(compile, callback) {
  const before = df.configure({ compile });
  const events = [];
  const stop = df.observe((event) => event.type === "compile" && events.push(event));
  try {
    return { result: callback(), events };
  } finally {
    stop();
    df.configure(before);
  }
}

/** Calls `callback` as a compiled function. Gives its result, its plan, and the op of each step. */
export function compiledCall(callback, ...args) {
  const f = df.fn(callback);
  const { result, events } = inTier("always", () => f(...args));
  const { plan } = events[0];
  return { result, plan, ops: plan.steps.map(({ op }) => op).filter((op) => op !== "Const") };
}

/** Gives the module and the instance of all the code that is installed while `callback` runs. */
export function emittedBy(callback) {
  df.memory();
  const { Instance } = WebAssembly;
  const emitted = [];
  WebAssembly.Instance = class extends Instance {
    constructor(module, imports) {
      super(module, imports);
      emitted.push({ module, instance: this });
    }
  };
  try {
    callback();
  } finally {
    WebAssembly.Instance = Instance;
  }
  return emitted;
}

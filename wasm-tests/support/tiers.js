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

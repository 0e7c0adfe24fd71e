// State that a callback can see without being passed it, and that its traces are therefore keyed by.

/** Whether the enclosing call of a module is one of training. */
export let training = false;

export function withTraining<T>(value: boolean, callback: () => T): T {
  const before = training;
  training = value;
  try {
    return callback();
  } finally {
    training = before;
  }
}

// Lets measurements in several processes take turns, so that only one runs at a time and a slow
// spell of the machine falls on all of them.

/** Runs each `task(pass)` alone. One that awaits `pass()` goes to the back of the queue. */
export function inTurns(tasks) {
  const waiting = [];
  const wait = () => new Promise((resolve) => waiting.push(resolve));
  const next = () => waiting.shift()?.();
  const pass = () => {
    const turn = wait();
    next();
    return turn;
  };
  const results = tasks.map((task) =>
    wait()
      .then(() => task(pass))
      .finally(next),
  );
  next();
  return Promise.all(results);
}

// Sharing the event loop with the rest of the program.

const YIELD_EVERY_MS = 8;

/** Lets timers and input be handled. A browser delays a timer by 4 ms, and a message not at all. */
function yieldToEventLoop(): Promise<unknown> {
  const { setImmediate } = globalThis as { setImmediate?: (callback: unknown) => void };
  return new Promise((resolve) => {
    if (setImmediate) return setImmediate(resolve);
    // Jest's jsdom has neither.
    if (typeof MessageChannel !== "function") return setTimeout(resolve);
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = () => resolve(port1.close());
    port2.postMessage(0);
  });
}

/**
 * A function to call often in a long loop. When a yield is due it gives a promise, which resolves to
 * the milliseconds that the event loop took.
 */
export function periodicYield(): () => Promise<number> | undefined {
  let resumed = performance.now();
  return () => {
    const paused = performance.now();
    if (paused - resumed <= YIELD_EVERY_MS) return undefined;
    return yieldToEventLoop().then(() => (resumed = performance.now()) - paused);
  };
}

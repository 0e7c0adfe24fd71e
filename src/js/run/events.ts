// Passing events to listeners. tracing/observe.ts has the public side, and the other kinds of event.

export interface Timed {
  /** By `performance.now()`. */
  readonly start: number;
  /** In milliseconds. */
  readonly duration: number;
}

/** A host callback has returned. */
export interface HostEvent extends Timed {
  readonly type: "host";
  readonly name: string;
}

type Listener = (event: never) => void;

const listeners = new Set<Listener>();

/** Whether anybody listens. An event is not worth making otherwise. */
export let observed = false;

let emitting = false;

/** Gives a function that removes the listener. */
export function addListener(listener: Listener): () => void {
  listeners.add(listener);
  observed = true;
  return () => {
    listeners.delete(listener);
    observed = listeners.size > 0;
  };
}

/** The start and duration of something that ends now. */
export const since = (start: number): Timed => ({ start, duration: performance.now() - start });

/** What a listener does itself is not reported, or one that calls a function would never end. */
export function emit<Event extends { readonly type: string }>(event: Event): void {
  if (emitting || !observed) return;
  emitting = true;
  try {
    for (const listener of [...listeners]) listener(event as never);
  } finally {
    emitting = false;
  }
}

// Guards: the values about JavaScript objects that a trace has relied on, such as that a layer is
// trainable. When one stops holding, the trace is stale.

export interface Guard {
  /** What a reason for a retrace calls it, such as "Dense.trainable". */
  readonly name: string;
  /** The fact as it is now. It runs none of the user's code. */
  read(): unknown;
  /** Whether it may change with no call of `announceChange`, so that each use must check it. */
  readonly isPolled?: boolean;
  /** Called if the trace itself has changed the fact, after it read it. */
  onOwnWrite?(before: unknown, after: unknown): void;
}

/** A guard on `key` of `owner`, and the value that a trace saw. */
export interface GuardedValue {
  readonly owner: object;
  readonly key: unknown;
  readonly guard: Guard;
  readonly value: unknown;
}

const holds = ({ guard, value }: GuardedValue): boolean => Object.is(guard.read(), value);

// Counts the announced changes, so that a trace checks its guards only after one.
let changes = 0;

/** The guards of one trace. */
export class Guards {
  readonly #polled: readonly GuardedValue[];
  #checkedAt = changes;

  constructor(readonly values: readonly GuardedValue[]) {
    this.#polled = values.filter(({ guard }) => guard.isPolled);
  }

  /** One that no longer holds. */
  get broken(): GuardedValue | undefined {
    for (const fact of this.#checkedAt === changes ? this.#polled : this.values) {
      if (!holds(fact)) return fact;
    }
    this.#checkedAt = changes;
    return undefined;
  }

  /** For a call of the trace inside another, which then relies on the same. */
  propagateToCaller(): void {
    for (const { owner, key, guard } of this.values) addGuard(owner, key, () => guard);
  }
}

/** By owner and key, what an open trace has read; undefined where it wrote before it read. */
type Log = Map<object, Map<unknown, GuardedValue | undefined>>;

const logs: Log[] = [];

/** Whether a trace is open, so that reads matter. */
export const isGuarding = (): boolean => logs.length > 0;

function note(owner: object, key: unknown, fact: () => GuardedValue | undefined): void {
  for (const log of logs) {
    const own = log.get(owner) ?? new Map<unknown, GuardedValue | undefined>();
    if (!own.has(key)) log.set(owner, own.set(key, fact()));
  }
}

/** Notes that the open traces depend on `key` of `owner`. */
export function addGuard(owner: object, key: unknown, makeGuard: () => Guard): void {
  note(owner, key, () => {
    const guard = makeGuard();
    return { owner, key, guard, value: guard.read() };
  });
}

/** Call after `key` of `owner` has been written. */
export function announceChange(owner: object, key: unknown): void {
  changes++;
  note(owner, key, () => undefined);
}

/**
 * A fact that the trace itself has changed, such as a counter, would make it stale at once, and is
 * dropped. One that it has filled in, as with `??=`, is kept as it is now.
 */
function finalize(fact: GuardedValue | undefined): GuardedValue[] {
  if (!fact || holds(fact)) return fact ? [fact] : [];
  const value = fact.guard.read();
  fact.guard.onOwnWrite?.(fact.value, value);
  return fact.value == null ? [{ ...fact, value }] : [];
}

/** Notes what a trace relies on, until `stop`. */
export class GuardCollector {
  readonly #log: Log = new Map();

  constructor() {
    logs.push(this.#log);
  }

  stop(): void {
    logs.pop();
  }

  /** Undefined if it has relied on nothing. */
  get guards(): Guards | undefined {
    const values = [...this.#log.values()].flatMap((own) => [...own.values()].flatMap(finalize));
    return values.length > 0 ? new Guards(values) : undefined;
  }
}

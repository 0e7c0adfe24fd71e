// Guards: the facts about JavaScript objects that a trace has relied on, such as that a layer is
// trainable. When one stops holding, the trace is stale.

export interface Guard {
  /** What a reason for a retrace calls it, such as "Dense.trainable". */
  readonly name: string;
  /** The fact as it is now. It runs none of the user's code. */
  read(): unknown;
  /** By default `Object.is`. */
  equals?(a: never, b: never): boolean;
  /** Whether it may change with no call of `announceChange`, so that each use must check it. */
  readonly isPolled?: boolean;
}

/** A guard, and the value that a trace saw. */
export interface Assumption {
  readonly guard: Guard;
  readonly value: unknown;
}

const holds = ({ guard, value }: Assumption): boolean =>
  (guard.equals ?? Object.is)(guard.read() as never, value as never);

// Counts the announced changes, so that a trace checks its guards only after one.
let changes = 0;

/** What one trace assumes. */
export class Assumptions {
  readonly #polled: readonly Fact[];
  #checkedAt = changes;

  constructor(readonly facts: readonly Fact[]) {
    this.#polled = facts.filter(({ guard }) => guard.isPolled);
  }

  /** One that no longer holds. */
  get broken(): Assumption | undefined {
    for (const fact of this.#checkedAt === changes ? this.#polled : this.facts) {
      if (!holds(fact)) return fact;
    }
    this.#checkedAt = changes;
    return undefined;
  }

  /** For a call of the trace inside another, which then relies on the same. */
  passOn(): void {
    for (const { owner, key, guard } of this.facts) relyOn(owner, key, () => guard);
  }
}

interface Fact extends Assumption {
  readonly owner: object;
  readonly key: unknown;
}

/** By owner and key, what an open trace has read; undefined where it wrote before it read. */
type Log = Map<object, Map<unknown, Fact | undefined>>;

const logs: Log[] = [];

/** Whether a trace is open, so that reads matter. */
export const isGuarding = (): boolean => logs.length > 0;

function note(owner: object, key: unknown, fact: () => Fact | undefined): void {
  for (const log of logs) {
    const own = log.get(owner) ?? new Map<unknown, Fact | undefined>();
    if (!own.has(key)) log.set(owner, own.set(key, fact()));
  }
}

/** Notes that the open traces depend on `key` of `owner`. */
export function relyOn(owner: object, key: unknown, makeGuard: () => Guard): void {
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
function settle(fact: Fact | undefined): Fact[] {
  if (!fact || holds(fact)) return fact ? [fact] : [];
  return fact.value == null ? [{ ...fact, value: fact.guard.read() }] : [];
}

/** Notes what a trace relies on, until `stop`. */
export class AssumptionRecorder {
  readonly #log: Log = new Map();

  constructor() {
    logs.push(this.#log);
  }

  stop(): void {
    logs.pop();
  }

  /** Undefined if it has relied on nothing. */
  get assumptions(): Assumptions | undefined {
    const facts = [...this.#log.values()].flatMap((own) => [...own.values()].flatMap(settle));
    return facts.length > 0 ? new Assumptions(facts) : undefined;
  }
}

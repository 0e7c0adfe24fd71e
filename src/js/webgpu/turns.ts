// Calls that write variables take turns. Each reads its variables, waits for the device and then
// assigns them, so two at once would lose an update. Other runs use variables between turns.

export interface Turn {
  /** Resolves when all earlier turns have ended; undefined if they have. */
  ready: Promise<void> | undefined;
  /** It may be called before the turn has come, and more than once. */
  end(): void;
}

export class Turns {
  #last: Promise<void> | undefined;
  #open = 0;

  get isBusy(): boolean {
    return this.#open > 0;
  }

  take(): Turn {
    const ready = this.#open++ > 0 ? this.#last : undefined;
    let finish: (() => void) | undefined;
    this.#last = new Promise((resolve) => {
      finish = () => resolve(ready);
    });
    const end = () => {
      if (finish) this.#open--;
      finish?.();
      finish = undefined;
    };
    const turn = { ready, end };
    ready?.then(() => {
      turn.ready = undefined;
    });
    return turn;
  }

  /** Calls `work` in a turn of its own. */
  async during<T>(work: () => Promise<T> | T): Promise<T> {
    const turn = this.take();
    try {
      await turn.ready;
      return await work();
    } finally {
      turn.end();
    }
  }
}

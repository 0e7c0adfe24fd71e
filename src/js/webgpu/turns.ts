// The order of async runs that use variables. A call on the GPU reads its variables, waits for the
// device and only then assigns them, so a later run that needs one of them waits for its turn.
import { CODES, checked, core, type Pointer, type Run, tensorSpec } from "../internal.js";
import { hasLoop, hasTasks, writesVariables } from "./facts.js";
import { compiler } from "./module.js";
import { GpuRun } from "./run.js";

// As in src/core/gpu/run/turn.h.
const Access = { unused: 0, onlyRead: 1, written: 2 } as const;
const State = { idle: 0, pending: 1, active: 2 } as const;
const ANY_VARIABLE = 0;

abstract class Place {
  /** Whether it has had its turn, since it last joined the queue. */
  hasBegun = false;
  #waiting: (() => void)[] = [];

  abstract waitsFor(earlier: Place): boolean;

  /** Resolves when it next leaves the queue. */
  departure(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  wakeOthers(): void {
    for (const wake of this.#waiting.splice(0)) wake();
  }
}

/** Work on all variables, such as bringing them back. */
class Barrier extends Place {
  waitsFor(earlier: Place): boolean {
    return !(earlier instanceof Turn) || (earlier.writes && !earlier.isUnordered);
  }
}

export class Turn extends Place {
  readonly isOnGpu: boolean;
  readonly usesVariables: boolean;
  readonly writes: boolean;
  /** Whether a callback of the run is on the stack. */
  isCalling = false;
  /** Whether it is on the CPU and began with no wait. Such runs overlap, as they do with no GPU. */
  isUnordered = false;
  /** Whether it has begun, and its caller has yielded since. */
  #isUnderWay = false;
  readonly #pointer: Pointer;

  /** Whoever makes one must `dispose` of it. */
  constructor(readonly run: Run) {
    super();
    this.isOnGpu = run instanceof GpuRun;
    this.#pointer = checked(
      this.isOnGpu
        ? compiler.turnOfVersion(run.pointer)
        : compiler.turnOfRun(run.pointer, writesVariables(run.graph)),
    );
    const access = this.accessTo(ANY_VARIABLE);
    this.usesVariables = access !== Access.unused;
    this.writes = access === Access.written;
  }

  accessTo(handle: Pointer): number {
    return compiler.accessOf(this.#pointer, handle);
  }

  waitsFor(earlier: Place): boolean {
    if (!(earlier instanceof Turn)) return this.writes || earlier.hasBegun;
    if (!(this.writes || earlier.writes) || (earlier.isUnordered && !this.isOnGpu)) return false;
    return compiler.turnsConflict(earlier.#pointer, this.#pointer) !== 0;
  }

  /** From now on nobody else may touch what it writes. */
  reserve(): void {
    compiler.setTurnState(this.#pointer, State.pending);
  }

  /** From now on its variables may be used, although later calls have reserved them. */
  borrow(): void {
    compiler.setTurnState(this.#pointer, State.active);
  }

  /** For the time between two resumptions. A run on the CPU has no write in the air then. */
  pause(): void {
    const state = this.isOnGpu ? State.pending : State.idle;
    const keepsLoans = this.run.waiter || (!this.isOnGpu && hasTasks(this.run.graph));
    compiler.setTurnState(this.#pointer, keepsLoans ? State.active : state);
  }

  /** Calls a callback of the run, which may use its variables. */
  calling<T>(callback: () => T): T {
    this.borrow();
    this.isCalling = true;
    try {
      return callback();
    } finally {
      this.isCalling = false;
      this.pause();
    }
  }

  begin(hasWaited: boolean): void {
    this.hasBegun = true;
    this.isUnordered = !this.isOnGpu && !hasWaited;
    queueMicrotask(() => (this.#isUnderWay = this.hasBegun));
  }

  /** Lets go of its variables, and will find in them whatever others have left. */
  stepAside(): void {
    this.hasBegun = this.isUnordered = this.#isUnderWay = false;
    compiler.setTurnState(this.#pointer, State.idle);
    this.dropShadow(ANY_VARIABLE);
  }

  /** Whether an eager write of that variable reaches the run, and does not come after it. */
  seesWrite(handle: Pointer): boolean {
    if (this.isCalling || (this.hasBegun && !this.isOnGpu)) return true;
    // A loop may be polling it. A number, such as a learning rate, is meant for the next call.
    const isFlag =
      tensorSpec(handle).held === CODES.bool && this.accessTo(handle) !== Access.written;
    return isFlag && this.#isUnderWay && hasLoop(this.run.graph);
  }

  useShadow(handle: Pointer, shadow: Pointer): void {
    compiler.useShadow(this.#pointer, this.run.pointer, handle, shadow);
  }

  dropShadow(handle: Pointer): void {
    compiler.dropShadow(this.#pointer, this.run.pointer, handle);
  }

  dispose(): void {
    core.release(this.#pointer);
  }
}

export class Turns {
  /** In their order. */
  readonly #queue = new Set<Place>();
  #isAheadOfWaiting = false;

  get isEmpty(): boolean {
    return this.#queue.size === 0;
  }

  get #turns(): Turn[] {
    return [...this.#queue].filter((place) => place instanceof Turn);
  }

  /** The last of those that `place` must wait for, or would have to if it joined now. */
  #ahead(place: Place): Place | undefined {
    const all = [...this.#queue];
    for (let at = this.#queue.has(place) ? all.indexOf(place) : all.length; at-- > 0; ) {
      if (place.waitsFor(all[at])) return all[at];
    }
    return undefined;
  }

  /** Puts `place` last. Gives a promise if it must wait; that resolves too if it leaves meanwhile. */
  join(place: Place): Promise<void> | undefined {
    this.#queue.add(place);
    let ahead = this.#ahead(place);
    const wait = async () => {
      while (ahead) {
        await ahead.departure();
        ahead = this.#queue.has(place) ? this.#ahead(place) : undefined;
      }
    };
    return ahead && wait();
  }

  leave(place: Place): void {
    this.#queue.delete(place);
    place.wakeOthers();
  }

  /** Whether `afterWriters` would have to wait. */
  get hasWriters(): boolean {
    return this.#ahead(new Barrier()) !== undefined;
  }

  /** Calls `work` after the calls so far that write variables, and before later ones. */
  async afterWriters<T>(work: () => Promise<T>): Promise<T> {
    const barrier = new Barrier();
    try {
      await this.join(barrier);
      barrier.hasBegun = true;
      return await work();
    } finally {
      this.leave(barrier);
    }
  }

  /** Calls `use` with no regard to the variables that waiting calls have reserved. */
  aheadOfWaiting<T>(use: () => T): T {
    const waiting = this.#turns.filter((turn) => !turn.hasBegun);
    for (const turn of waiting) turn.borrow();
    this.#isAheadOfWaiting = true;
    try {
      return use();
    } finally {
      this.#isAheadOfWaiting = false;
      for (const turn of waiting) turn.reserve();
    }
  }

  /** Calls `write`, an eager write of a variable, so that it comes after the calls made so far. */
  afterCalls<T>(handle: Pointer, write: () => T): T {
    const [seeing, earlier]: Turn[][] = [[], []];
    // A callback is a part of its own call, and so comes before those that wait behind that.
    let comesFirst = this.#isAheadOfWaiting;
    for (const turn of this.#turns) {
      comesFirst ||= turn.isCalling;
      if (turn.accessTo(handle) === Access.unused) continue;
      if (turn.seesWrite(handle)) seeing.push(turn);
      else if (turn.hasBegun || !comesFirst) earlier.push(turn);
    }
    const shadow = earlier.length > 0 ? checked(compiler.shadowOf(handle)) : 0;
    try {
      const result = write();
      for (const turn of seeing) turn.dropShadow(handle);
      for (const turn of earlier) turn.useShadow(handle, shadow);
      return result;
    } finally {
      core.release(shadow);
    }
  }
}

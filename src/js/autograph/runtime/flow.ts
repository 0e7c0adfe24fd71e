// Whether a function's code is still running, or is on its way out by a jump. Under a tensor
// condition both may be so, and then tensors tell which.
import type { Truth } from "./conditions.js";
import { df, Tensor } from "./defun.js";
import { NOTHING } from "./forms.js";
import { type Holder, variablesOf } from "./holders.js";
import { assign } from "./places.js";
import { ByExit } from "./unset.js";
import type { Place } from "./watch.js";

/** The codes of two exits. Each `break` and `continue` target has a higher one. */
export const RUNNING = 0;
export const RETURN = 1;

const ONLY_RUNNING = [RUNNING];

export class Flow {
  /** The exits that some path has taken. */
  exits: readonly number[] = ONLY_RUNNING;
  running: Truth = true;
  /** Where it is not running, the code of the jump. */
  jump: unknown = NOTHING;
  /** Where that is a return, the value. */
  result: unknown = NOTHING;
  /** The line of the last `return` under a tensor condition. */
  returnedAt: string | undefined;
  /** The places that may hold a `ByExit`. */
  divided: Set<Place> | undefined;
  #jumps: string[] | undefined;

  codeOf(kind: "break" | "continue", label: string): number {
    const jumps = (this.#jumps ??= []);
    const name = kind + label;
    return RETURN + (jumps.indexOf(name) + 1 || jumps.push(name));
  }

  /** Takes one exit on every path. */
  exit(code: number, result?: unknown): void {
    this.exits = code === RUNNING ? ONLY_RUNNING : [code];
    this.running = code === RUNNING;
    this.jump = code === RUNNING ? NOTHING : code;
    this.result = code === RETURN ? result : NOTHING;
  }

  /** Takes an exit where a condition is false. */
  exitUnless(condition: Tensor, code: number): void {
    this.exits = [RUNNING, code];
    this.running = condition;
    this.jump = code;
  }

  /** Whether the exit is `code`, which is one of several. */
  took(code: number): Tensor {
    const { running, jump } = this;
    const stopped = running instanceof Tensor ? running.logicalNot() : undefined;
    const matches = jump instanceof Tensor ? jump.equal(code) : undefined;
    return stopped && matches ? df.logicalAnd(stopped, matches) : (stopped ?? matches)!;
  }

  /** The places whose value depends on the exit. */
  dividedPlaces(): [Place, ByExit][] {
    return [...(this.divided ?? [])].flatMap((place) => {
      const value = place.owner.holder.get(place.key);
      return value instanceof ByExit ? [[place, value]] : [];
    });
  }

  /** On the path that is being traced, only these exits can have been taken. */
  narrow(exits: readonly number[]): void {
    for (const [place, { name, values }] of this.dividedPlaces()) {
      assign(place, exits.length === 1 ? values.get(exits[0]) : new ByExit(name, values));
    }
    const jumps = exits.filter((code) => code !== RUNNING);
    this.exits = exits;
    if (jumps.length === 0 || jumps.length === exits.length) this.running = jumps.length === 0;
    if (jumps.length < 2) this.jump = jumps[0] ?? NOTHING;
    if (!exits.includes(RETURN)) this.result = NOTHING;
  }

  /** Its tensors are state of a branch or a loop, as variables are. */
  holder(): Holder {
    const access = (key: "running" | "jump" | "result") =>
      [() => this[key], (value: unknown) => Reflect.set(this, key, value)] as const;
    const accessors = {
      running: access("running"),
      jump: access("jump"),
      result: access("result"),
    };
    return {
      ...variablesOf(accessors, "exit"),
      step: (key) => `the ${key}`,
      line: () => this.returnedAt,
    };
  }
}

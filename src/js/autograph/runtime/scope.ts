// What converted code holds for each of its scopes. Its methods are the statements.
import { branch, type Code, land, type Site, unlessJumped } from "./branch.js";
import { and, choose, or } from "./choices.js";
import { decide } from "./conditions.js";
import { df, userLine } from "./defun.js";
import { tryCatch } from "./exceptions.js";
import { Flow, RETURN, RUNNING } from "./flow.js";
import { type Accessors, type Holder, variablesOf } from "./holders.js";
import { forIn, forOf } from "./iteration.js";
import { watchTrace } from "./lasting.js";
import { loop } from "./loop.js";
import { refuse } from "./refusal.js";
import { type Case, runSwitch } from "./switch.js";
import { clock, isInGraphBody, type Variables, watchVariables, willReach } from "./watch.js";

/** Turns an item into the arguments of a loop's body. With none, the item is the argument. */
type Bind = ((item: unknown) => unknown[]) | null;
type Step = (...names: unknown[]) => unknown;

const bound = (bind: Bind, body: Step) => (bind ? (item: unknown) => body(...bind(item)) : body);

class Scope implements Site, Variables {
  readonly born = clock;
  readonly outlives = df.executingEagerly();

  constructor(
    readonly parent: Scope | undefined,
    readonly flow: Flow,
    readonly kind: "locals" | "variables",
    readonly accessors?: () => Accessors,
  ) {}

  get variables(): Variables {
    return this;
  }

  holder(): Holder | undefined {
    return this.accessors && variablesOf(this.accessors(), this.kind);
  }

  if(condition: unknown, onTrue?: Code, onFalse?: Code): void {
    branch(this, decide(condition), onTrue, onFalse);
  }

  choose(condition: unknown, onTrue: Code, onFalse: Code): unknown {
    return choose(this, condition, onTrue, onFalse);
  }

  and(left: unknown, right: Code): unknown {
    return and(this, left, right);
  }

  or(left: unknown, right: Code): unknown {
    return or(this, left, right);
  }

  switch(label: string, value: unknown, ...cases: Case[]): void {
    this.block(label, () => runSwitch(this, value, cases));
  }

  block(label: string, body: Code): void {
    body();
    land(this, this.flow.codeOf("break", label));
  }

  while(label: string, test: Code, body: Code): void {
    loop(this, { label, test, body });
  }

  doWhile(label: string, body: Code, test: Code): void {
    loop(this, { label, test, body, startsInBody: true });
  }

  for(label: string, test: Code | null, update: Code | null, body: Code): void {
    loop(this, { label, test, update, body });
  }

  forOf(label: string, bind: Bind, items: unknown, body: Step): void {
    forOf(this, label, items, bound(bind, body));
  }

  forIn(label: string, bind: Bind, object: unknown, body: Step): void {
    forIn(this, label, object, bound(bind, body));
  }

  try(block: Code, handler: ((error: unknown) => unknown) | null, finalizer?: Code): void {
    const { flow } = this;
    let failure: { error: unknown } | undefined;
    try {
      if (handler) tryCatch(block, handler);
      else block();
    } catch (error) {
      if (!finalizer) throw error;
      failure = { error };
    }
    if (!finalizer) return;
    // It runs on every path, and then each goes on to where it was going, unless it has jumped again.
    const { exits, running, jump, result, divided } = flow;
    flow.exit(RUNNING);
    flow.divided = undefined;
    finalizer();
    for (const place of divided ?? []) (flow.divided ??= new Set()).add(place);
    unlessJumped(this, () => {
      if (failure) throw failure.error;
      Object.assign(flow, { exits, running, jump, result });
    });
  }

  /** The statements after one that may jump. */
  rest(code: Code): void {
    unlessJumped(this, code);
  }

  break(label: string): void {
    this.flow.exit(this.flow.codeOf("break", label));
  }

  continue(label: string): void {
    this.flow.exit(this.flow.codeOf("continue", label));
  }

  return(value?: unknown): void {
    if (isInGraphBody()) this.flow.returnedAt = userLine();
    this.flow.exit(RETURN, value);
  }

  /** What the function returns. */
  result(): unknown {
    unlessJumped(this, () => this.flow.exit(RETURN));
    return this.flow.result;
  }
}

/** The scope of a block. */
export const scope = (parent: Scope, accessors: () => Accessors): Scope =>
  new Scope(parent, parent.flow, "locals", accessors);

/** The scope of a call of a converted function. */
export function enter(parent: Scope | undefined, accessors?: () => Accessors): Scope {
  watchVariables(parent);
  watchTrace(parent);
  return new Scope(parent, new Flow(), "locals", accessors);
}

/** A scope of code that is not converted, and that converted code reaches. */
export function outer(parent: Scope | undefined, accessors?: () => Accessors): Scope {
  willReach();
  watchVariables(parent);
  return new Scope(parent, new Flow(), "variables", accessors);
}

// A library may ship converted code. So raise this, and the transform's, with any change to
// exports.ts or to a scope's methods that would break code which was converted before it.
const ABI = 1;

/** The scope of a file, which was converted for version `abi` of the runtime. */
export function link(abi: number, accessors?: () => Accessors): Scope {
  if (abi !== ABI) {
    refuse(
      `this file was converted for version ${abi} of the runtime, and this defun has version ${ABI}; ` +
        "convert its source again with this defun, or install the one that converted it",
    );
  }
  return outer(undefined, accessors);
}

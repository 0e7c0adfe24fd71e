// What the code threw, as a message and a line.
import type { Expression } from "acorn";
import type { Failure } from "../protocol.ts";
import { type Edit, lineIn, withPlacesAsWritten } from "./places.ts";
import { describe } from "./preview.ts";
import { SourceError } from "./source.ts";

const LAST_THROWN = "defunPlaygroundThrown";

/** Only an error has a stack, so these make a `throw` note its line and its value. */
export function notingThrow({ start, end, loc }: Expression): Edit[] {
  const note = `(globalThis.${LAST_THROWN} = [${loc!.start.line}, (`;
  return [
    { start, end: start, at: loc!.start, text: note },
    { start: end, end, at: loc!.end, text: ")])[1]" },
  ];
}

export function toFailure(error: unknown): Failure {
  const [line, thrown] = Reflect.get(globalThis, LAST_THROWN) ?? [0];
  const thrownAt = Object.is(thrown, error) ? line : 0;
  if (!(error instanceof Error)) return { message: `Uncaught ${describe(error)}`, line: thrownAt };
  const own = withPlacesAsWritten(`${error.name}: ${error.message}`);
  const cause = "cause" in error ? `\nCaused by ${describe(error.cause)}` : "";
  const message = own + withPlacesAsWritten(cause);
  if (error instanceof SourceError) return { message, line: error.line };
  // An error of a run names the line that made the op, which says more than that of the call.
  return { message, line: lineIn(own) || lineIn(error.stack ?? "") || thrownAt };
}

// The user's line, which each node of a trace keeps, is found in the stack. That is most of what tracing costs.
import { scope, userLine, withSource } from "../internal.js";

/** Calls `addNodes`, which runs none of the user's code, and finds the line once for all its nodes. */
export const atUserLine = <T>(addNodes: () => T): T =>
  withSource(scope ? userLine() : "", addNodes);

// `throw` and `try`. A graph has no exceptions: it can stop the run, and nothing in it can catch that.
import { addNode, describe, df, openScope, ops, type Tensor, userLine } from "./defun.js";
import { mayFail } from "./failures.js";
import { isRefusal, refuse } from "./refusal.js";
import { withPlainText } from "./text.js";
import { isInGraphBody } from "./watch.js";

// The last value that a `throw` in converted code threw under a tensor condition.
let pending: { error: unknown; assert: () => void } | undefined;
// The last one that left a graph's body in any other way.
let escaped: { error: unknown } | undefined;

/** The operand of a `throw`. */
export function thrown(operand: () => unknown): unknown {
  if (df.executingEagerly()) return operand();
  if (!isInGraphBody()) return withPlainText(operand, false)[0];
  const [error, expand] = withPlainText(operand, true);
  const isText = error instanceof Error || Object(error) !== error;
  const text: Tensor = expand(isText ? String(error) : describe(error));
  const source = userLine();
  pending = { error, assert: () => addNode(ops.Assert, [df.tensor(false), text], {}, { source }) };
  return error;
}

/** Runs the code of a graph's body. A `throw` that leaves it becomes an assertion, and is returned. */
export function assertIfThrown(code: () => void): { error: unknown } | undefined {
  try {
    code();
    return undefined;
  } catch (error) {
    const last = pending;
    pending = undefined;
    if (!last || last.error !== error) {
      escaped = { error };
      throw error;
    }
    last.assert();
    return { error };
  }
}

const CURE = "test for the case with if, or catch the error around the call of the traced function";

/** Runs a `try` block and its `catch`, which must see while tracing whatever it would see at run time. */
export function tryCatch(block: () => unknown, handler: (error: unknown) => unknown): void {
  const graph = openScope?.graph;
  const count = graph?.nodeCount;
  const checkNodes = () => {
    const node = graph?.nodes.slice(count).find(mayFail);
    if (node)
      refuse(
        `this try cannot catch an error that the graph raises when it runs; ${CURE}`,
        node.source,
      );
  };
  try {
    block();
  } catch (error) {
    // These say that the code cannot be traced, so to catch them in the trace would change its meaning.
    const needsValue = error instanceof df.DefunError && error.code === "FailedPrecondition";
    if (graph && (isRefusal(error) || needsValue)) throw error;
    if (graph && escaped && escaped.error === error) {
      refuse(
        `this try cannot catch ${describe(error)}, which is thrown under a tensor condition; ${CURE}`,
      );
    }
    checkNodes();
    handler(error);
    return;
  }
  checkNodes();
}

/** The operand of an `await`. */
export function awaited(value: unknown): unknown {
  if (df.executingEagerly()) return value;
  refuse("a trace cannot await; await outside it, or in a df.host callback under runAsync");
}

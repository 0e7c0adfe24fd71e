import { goToLine, numberNow } from "../editor/editor.tsx";
import type { Failure } from "../protocol.ts";

/** An error, with the way to its line. */
export function Failed({ failure: { message, line } }: { failure: Failure }) {
  return (
    <pre class="failure" role="alert">
      {message}{" "}
      {line > 0 && (
        <button type="button" class="link" onClick={() => goToLine(line)}>
          Go to line {numberNow(line)}
        </button>
      )}
    </pre>
  );
}

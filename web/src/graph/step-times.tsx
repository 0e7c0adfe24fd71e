// Where the time of a profiled trace goes once it is compiled: its slowest steps, with their lines.
import { goToLine, numberNow } from "../editor/editor.tsx";
import { run, view } from "../state/session.ts";
import { counted, formatTime } from "../ui/format.ts";

const MAX_ROWS = 100;

export function StepTimes() {
  const { trace, steps = [] } = run.value.profile.value ?? {};
  if (trace !== view.value.trace.value?.id || steps.length === 0) return null;
  const total = steps.reduce((sum, { selfTime }) => sum + selfTime, 0);
  return (
    <section class="details step-times" aria-label="Compiled steps">
      <header>
        <h3>Compiled steps</h3>
        <span class="aside">
          {formatTime(total)} a call, in {counted(steps.length, "step")}
          {steps.length > MAX_ROWS && `; these are the slowest ${MAX_ROWS}`}
        </span>
      </header>
      <div class="scroll">
        <table>
          {steps.slice(0, MAX_ROWS).map(({ op, ops, lines, calls, selfTime }, i) => (
            <tr key={i}>
              <td>{formatTime(selfTime)}</td>
              <td>
                <meter value={selfTime} max={total} aria-label="Share of the time" />
              </td>
              <th scope="row">
                {op} {calls !== 1 && <span class="aside">{counted(calls, "run")}</span>}
              </th>
              <td class="aside">{ops.join(" ") !== op && ops.join(" ")}</td>
              <td>
                {lines.map((line) => (
                  <button type="button" key={line} class="link" onClick={() => goToLine(line)}>
                    line {numberNow(line)}
                  </button>
                ))}
              </td>
            </tr>
          ))}
        </table>
      </div>
    </section>
  );
}

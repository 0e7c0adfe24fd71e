// The controls of the debugger and the profiler. Both run the trace's latest call again.
import {
  ArrowDownToDot,
  ArrowUpFromDot,
  Download,
  FastForward,
  Footprints,
  RedoDot,
  Timer,
  X,
} from "lucide-preact";
import { Parts } from "../output/tensor.tsx";
import type { ReportOf, TraceView } from "../protocol.ts";
import { run } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { download } from "../ui/dom.ts";
import { counted } from "../ui/format.ts";

const STRIDES = [
  ["into", "Next", "Run the next node, going into calls", ArrowDownToDot],
  ["over", "Over", "Run the next node of this graph", RedoDot],
  ["out", "Out", "Finish this function", ArrowUpFromDot],
  ["end", "Finish", "Run to the end", FastForward],
] as const;

export function Stepping({ step }: { step: ReportOf<"stepped"> }) {
  return (
    <div class="bar stepping" role="toolbar" aria-label="Debugger">
      {step.result && (
        <div class="returned">
          Returned <Parts parts={step.result} />
        </div>
      )}
      {step.failure && <div class="returned">Failed</div>}
      {!step.result &&
        !step.failure &&
        STRIDES.map(([stride, text, hint, icon]) => (
          <Button
            key={stride}
            {...{ icon, text, hint }}
            onClick={() => run.value.inspect({ type: "step", stride })}
          />
        ))}
      <span class="spacer" />
      <span class="aside">{counted(step.count, "step")}</span>
      <Button icon={X} label="Leave the debugger" onClick={() => run.value.leave()} />
    </div>
  );
}

/** Why a trace cannot be run again now. */
export function obstacleTo(trace: TraceView | undefined): string | undefined {
  const { events, isAlive, isBusy } = run.value;
  if (!trace) return "This graph is not a trace of a function";
  if (!isAlive.value) return "The code was stopped. Run it again first";
  if (isBusy.value) return "The code is still running";
  if (events.count("trace", trace.id, "callStart") > 0) return undefined;
  return "This trace has not been called. If it is nested, choose its caller";
}

export function Inspect({ trace }: { trace: TraceView | undefined }) {
  const obstacle = obstacleTo(trace);
  const profile = run.value.profile.value;
  const ask = (type: "debug" | "profile") => () => run.value.inspect({ type, trace: trace!.id });
  return (
    <>
      <Button
        icon={Footprints}
        text="Step"
        hint={obstacle ?? "Run the latest call again, a node at a time"}
        disabled={!!obstacle}
        onClick={ask("debug")}
      />
      <Button
        icon={Timer}
        text="Profile"
        hint={obstacle ?? "Run the latest call again, and time each node and each compiled step"}
        disabled={!!obstacle}
        onClick={ask("profile")}
      />
      {profile && profile.trace === trace?.id && (
        <Button
          icon={Download}
          label="Export the profile in Chrome's trace format"
          onClick={() => download("profile.json", profile.chromeTrace, "application/json")}
        />
      )}
    </>
  );
}

// The worker that runs the user's code, once, and then answers questions about that run.
import { setGivenModel } from "../../examples/lib/given.js";
import { setQuick } from "../../examples/lib/quick.js";
import type { Answer, Command, Inspection } from "../protocol.ts";
import { toFailure } from "./failure.ts";
import { switchToGpu, syncGpu } from "./gpu.ts";
import { caveatsOf, compileTrace, profileTrace, Stepper } from "./inspect.ts";
import { connect, send, sendMemory } from "./outbox.ts";
import { actions, captureOutput, classifyDrawing, pickers } from "./output.ts";
import { prepare } from "./program.ts";
import { record } from "./recorder.ts";
import { setSite } from "./site.ts";

let stepper: Stepper | undefined;
/** How many parts of the user's code have yet to end: the module, and the actions of its buttons. */
let running = 0;

function fail(error: unknown): void {
  sendMemory();
  send({ type: "failed", ...toFailure(error) });
}

async function perform(action: () => unknown): Promise<void> {
  const start = performance.now();
  running++;
  try {
    await action();
  } finally {
    running--;
  }
  sendMemory();
  if (running === 0) send({ type: "finished", duration: performance.now() - start });
}

async function run(code: string, wantsGpu: boolean): Promise<void> {
  // Nothing may touch the core before this: it has threads only if defun/workers is imported first.
  const start = await prepare(code);
  if (wantsGpu) await switchToGpu();
  record(performance.now());
  await perform(start);
}

function leave(): void {
  stepper?.leave();
  stepper = undefined;
}

async function answer(command: Inspection & { ticket: number }): Promise<Answer> {
  if (command.type === "step") return stepper!.advance(command.stride);
  const { type, trace, ticket } = command;
  leave();
  send({ type: "rerunning", ticket, caveats: caveatsOf(trace, type) });
  await syncGpu();
  if (type !== "debug") return (type === "profile" ? profileTrace : compileTrace)(trace);
  stepper = new Stepper(trace);
  return stepper.advance("into");
}

async function inspect(command: Inspection & { ticket: number }): Promise<void> {
  const { ticket } = command;
  try {
    send({ ...(await answer(command)), ticket });
  } catch (error) {
    send({ type: "inspectionFailed", ...toFailure(error), ticket });
  }
  sendMemory();
}

function obey(command: Command): void {
  switch (command.type) {
    case "run":
      connect(command.port, command.ring);
      setQuick(command.quick);
      setGivenModel(command.model);
      setSite(command.site);
      // Not waited for: code that awaits for ever can still be inspected.
      run(command.code, command.wantsGpu).catch(fail);
      return;
    case "leave":
      leave();
      return;
    case "press":
      perform(actions.get(command.id)!).catch(fail);
      return;
    case "file":
      perform(() => pickers.get(command.id)!(command.file)).catch(fail);
      return;
    case "drawing":
      classifyDrawing(command.id, command.pixels);
      return;
    default:
      inspect(command).catch(fail);
  }
}

captureOutput();

self.addEventListener("message", ({ data }: MessageEvent<Command>) => obey(data));
self.addEventListener("error", (event) => {
  event.preventDefault();
  fail(event.error);
});
self.addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason);
});

// The worker that runs the user's code, once, and then answers questions about that run.
import { setGivenModel } from "../../examples/lib/given.js";
import { setQuick } from "../../examples/lib/quick.js";
import type { Command, Report } from "../protocol.ts";
import { setSite } from "./digits.ts";
import { toFailure } from "./failure.ts";
import { compileTrace, profileTrace, Stepper } from "./inspect.ts";
import { connect, send, sendMemory } from "./outbox.ts";
import { actions, captureOutput, classifyDrawing, setMuted } from "./output.ts";
import { prepare } from "./program.ts";
import { record } from "./recorder.ts";

let origin = 0;
let stopRecording = () => {};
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

async function run(code: string): Promise<void> {
  // Nothing may touch the core before this: it has threads only if defun/workers is imported first.
  const start = await prepare(code);
  origin = performance.now();
  stopRecording = record(origin);
  await perform(start);
}

async function leave(): Promise<void> {
  const left = stepper;
  stepper = undefined;
  await left?.leave();
}

/** A rerun is the page's doing, so it stays out of the counts and the timeline. */
async function inspect(action: () => Promise<Report>): Promise<void> {
  stopRecording();
  try {
    send(await action());
  } catch (error) {
    await leave();
    send({ type: "inspectionFailed", ...toFailure(error) });
  } finally {
    setMuted(false);
    stopRecording = record(origin);
    sendMemory();
  }
}

function obey(command: Command): void | Promise<void> {
  switch (command.type) {
    case "run":
      connect(command.port, command.ring);
      setQuick(command.quick);
      setGivenModel(command.model);
      setSite(command.site);
      // Not waited for: code that awaits for ever can still be inspected.
      run(command.code).catch(fail);
      return;
    case "debug":
      return inspect(async () => {
        await leave();
        stepper = new Stepper(command.trace);
        return stepper.advance("into");
      });
    case "step":
      return stepper && inspect(() => stepper!.advance(command.stride));
    case "leave":
      return leave();
    case "profile":
    case "compile":
      return inspect(async () => {
        await leave();
        setMuted(true);
        return (command.type === "profile" ? profileTrace : compileTrace)(command.trace);
      });
    case "press":
      perform(actions.get(command.id)!).catch(fail);
      return;
    case "drawing":
      return classifyDrawing(command.id, command.pixels);
  }
}

captureOutput();

let queue = Promise.resolve();
self.addEventListener("message", ({ data }: MessageEvent<Command>) => {
  queue = queue.then(() => obey(data)).catch(fail);
});
self.addEventListener("error", (event) => {
  event.preventDefault();
  fail(event.error);
});
self.addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  fail(event.reason);
});

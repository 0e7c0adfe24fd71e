// What the editor holds. Each document keeps a draft of its own, so choosing another loses nothing, and
// a tab never writes over a draft that it has not shown. Only an example that is not edited runs unasked.
import { batch, signal } from "@preact/signals";
import type { GivenModel } from "../protocol.ts";
import { CATALOGUE, sourceOf } from "./catalogue.ts";
import { type Device, restoreDevice, setDevice } from "./device.ts";
import {
  deleteDocument,
  drafts,
  exists,
  idForCopy,
  idForLink,
  isFromLink,
  originalOf,
  SCRATCH,
  saveDraft,
  titleOf,
} from "./drafts.ts";
import { notice, pane } from "./page.ts";
import { clearRun, run, startRun } from "./session.ts";
import { fromFragment } from "./share.ts";
import { load, store } from "./storage.ts";

const [FIRST_EXAMPLE] = CATALOGUE[0].examples[0];
const LINK_WARNING = "This code came from a link, and has not run. Read it before you press Run.";

export const current = signal(FIRST_EXAMPLE);
export const code = signal("");
/** Changes when another document is opened, but not when this one goes on as a copy. */
export const opened = signal(0);

/** The draft of the current document as this tab last read it, or wrote it. */
let seen: { draft: string | undefined; isOwn: boolean } = { draft: undefined, isOwn: false };
let model: GivenModel | undefined;
/** This example has a model of its own, and takes another only while it is open. */
const FINE_TUNE = "fine-tune";
let toFineTune: GivenModel | undefined;

const givenModel = () => (current.value === FINE_TUNE ? toFineTune : model);

function forgetLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

/** A tab comes back to its own document after a reload, and a new tab to the latest of any. */
function makeCurrent(id: string): void {
  current.value = id;
  store("current", id);
  store("current", id, "sessionStorage");
}

function show(id: string): void {
  seen = { draft: drafts.get(id), isOwn: false };
  const text = seen.draft ?? originalOf(id) ?? "";
  batch(() => {
    if (id !== current.value) opened.value++;
    makeCurrent(id);
    code.value = text;
    notice.value = isFromLink(id) ? LINK_WARNING : "";
    if (text === sourceOf(id)) startRun(text, givenModel());
    else clearRun();
  });
}

export function open(id: string): void {
  forgetLink();
  show(id);
}

const wasChangedElsewhere = () => drafts.get(current.value) !== seen.draft;

export function edit(text: string): void {
  const isForked = wasChangedElsewhere();
  const id = isForked ? idForCopy(current.value) : current.value;
  batch(() => {
    makeCurrent(id);
    code.value = text;
    if (isForked) notice.value = `Another tab changed this draft. Yours is now “${titleOf(id)}”.`;
    if (!saveDraft(id, text)) {
      notice.value = "This browser will not keep the draft. Use Share to keep it in a link.";
    }
  });
  seen = { draft: drafts.get(id), isOwn: true };
  forgetLink();
}

/** If another tab has gone on from what was written here, that is kept as a copy. */
export function keepOwnDraft(): void {
  if (seen.isOwn && seen.draft !== undefined && wasChangedElsewhere()) edit(code.value);
}

export function revert(): void {
  if (!confirm(`Discard your edits to “${titleOf(current.value)}”?`)) return;
  edit(originalOf(current.value)!);
  open(current.value);
}

export function deleteCurrent(): void {
  const id = current.value;
  if (drafts.get(id) !== undefined && !confirm(`Delete “${titleOf(id)}” and its edits?`)) return;
  open(SCRATCH);
  deleteDocument(id);
}

export function runCode(): void {
  notice.value = "";
  if (pane.value === "code") pane.value = "output";
  startRun(code.value, givenModel());
}

/** Code that has run as it stands runs again, on the other device. */
export async function switchDevice(wanted: Device): Promise<void> {
  if ((await setDevice(wanted)) && run.value.code.value === code.value) runCode();
}

export function openModel(given: GivenModel): void {
  const isToTune = current.value === FINE_TUNE;
  if (isToTune) toFineTune = given;
  else model = given;
  open(isToTune ? FINE_TUNE : "open-model");
  const isEdited = code.value !== sourceOf(current.value);
  if (isEdited) notice.value = "You have edited this example. Press Run to open the model with it.";
  pane.value = isEdited ? "code" : "output";
}

/** Shows the code in the page's address, or `resumed` if that came from it. Gives false if there is none. */
export async function followAddress(resumed?: string): Promise<boolean> {
  try {
    const text = await fromFragment(location.hash);
    if (text === undefined) return false;
    const isResumed = resumed !== undefined && isFromLink(resumed) && originalOf(resumed) === text;
    show(isResumed ? resumed : idForLink(text));
    if (seen.draft !== undefined) forgetLink();
    pane.value = "code";
    return true;
  } catch {
    notice.value = "The code in this link cannot be read. The link may have been cut short.";
    return false;
  }
}

export async function start(): Promise<void> {
  await restoreDevice();
  const own = load("current", "sessionStorage");
  const [navigation] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  // A reload just after the first edit may still have the link that the edit took from the address.
  if (await followAddress(navigation?.type === "reload" ? own : undefined)) return;
  const complaint = notice.value;
  const latest = [own, load("current")];
  open(latest.find((id) => id !== undefined && exists(id)) ?? FIRST_EXAMPLE);
  notice.value = `${complaint} ${notice.value}`.trim();
}

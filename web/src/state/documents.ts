// What the editor holds. Each example, the scratch file and code from a link keep a draft of their
// own, so choosing another loses nothing. Only an example that is not edited runs unasked.
import { batch, signal } from "@preact/signals";
import { CATALOGUE, sourceOf } from "./catalogue.ts";
import { notice, pane } from "./page.ts";
import { clearRun, startRun } from "./session.ts";
import { fromFragment } from "./share.ts";
import { load, store } from "./storage.ts";

export const SCRATCH = "scratch";
export const SHARED = "shared";

const EXAMPLES = CATALOGUE.flatMap(({ examples }) => examples.map(([id]) => id));
const BLANK = 'import * as df from "defun";\n\n';

export const current = signal(EXAMPLES[0]);
export const code = signal("");
/** By id, the code that differs from its original. */
export const drafts = signal<Record<string, string>>({});

let linked: string | undefined;
let model: Map<string, File> | undefined;

export const originalOf = (id: string): string | undefined =>
  id === SHARED ? linked : (sourceOf(id) ?? BLANK);

function forgetLink(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

function show(id: string, text: string): void {
  batch(() => {
    current.value = id;
    code.value = text;
    notice.value = "";
    if (text === sourceOf(id)) startRun(text, model);
    else clearRun();
  });
}

export function open(id: string): void {
  forgetLink();
  store("current", id);
  show(id, drafts.value[id] ?? originalOf(id)!);
}

export function edit(text: string): void {
  const id = current.value;
  const draft = text === originalOf(id) && id !== SHARED ? undefined : text;
  const { [id]: _, ...others } = drafts.value;
  drafts.value = draft === undefined ? others : { ...others, [id]: draft };
  code.value = text;
  forgetLink();
  if (!(store(`draft:${id}`, draft) && store("current", id))) {
    notice.value = "This browser will not keep the draft. Use Share to keep it in a link.";
  }
}

export function revert(): void {
  edit(originalOf(current.value)!);
  open(current.value);
}

export function runCode(): void {
  notice.value = "";
  if (pane.value === "code") pane.value = "output";
  startRun(code.value, model);
}

export function openModel(files: Map<string, File>): void {
  model = files;
  open("open-model");
  if (current.value in drafts.value) runCode();
}

/** Shows the code in the page's address. Gives false if there is none. */
export async function followAddress(): Promise<boolean> {
  try {
    const text = await fromFragment(location.hash);
    if (text === undefined) return false;
    show(SHARED, (linked = text));
    pane.value = "code";
    notice.value = "This code came from a link, and has not run. Read it before you press Run.";
    return true;
  } catch {
    notice.value = "The code in this link cannot be read. The link may have been cut short.";
    return false;
  }
}

export async function start(): Promise<void> {
  const saved = [...EXAMPLES, SCRATCH, SHARED].map((id) => [id, load(`draft:${id}`)]);
  drafts.value = Object.fromEntries(saved.filter(([, draft]) => draft !== undefined));
  if (await followAddress()) return;
  const complaint = notice.value;
  const known = [...EXAMPLES, SCRATCH, ...Object.keys(drafts.value)];
  open(known.find((id) => id === load("current")) ?? EXAMPLES[0]);
  notice.value = complaint;
}

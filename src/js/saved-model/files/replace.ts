// Writes a model into a folder so that, whenever the process dies, the folder holds the old model
// or the new one, whole.
//
// Node cannot swap two folders in one step. So the new files are written to a hidden folder inside
// the target, and renaming that to PENDING commits them. They are then moved into place one by one.
// `load` looks for each file in PENDING first, and the next save finishes the move. Other readers
// can tell that a move is under way, since saved_model.pb is the first to go and the last to arrive.
// Several processes may write their drafts at once; they commit and move under a lock.
import { DefunError } from "../../index.js";
import { assetFile, INDEX_FILE, isShard, MODEL_FILE, staysInside } from "../format/paths.js";
import { decode } from "../format/protobuf.js";
import { LOCK, withLock } from "./lock.js";
import { codeOf, namesIn, nodeSystem, statsOf, type System, systemError } from "./node.js";

export const PENDING = ".defun-pending";
export const SUBFOLDERS = ["variables", "assets"];
const DRAFT = ".defun-draft-";
/** How often a draft is written, if other saves take it for abandoned and remove it. */
const MOST_DRAFTS = 5;
/** Files that describe the old model, and would mislead TensorFlow about the new. */
const DERIVED = ["fingerprint.pb", "keras_metadata.pb", "debug/saved_model_debug_info.pb"];
/** A file manager leaves these in a folder that is otherwise empty. */
const HARMLESS = /^(\.DS_Store|Thumbs\.db|desktop\.ini|\.gitkeep|\.gitignore|lost\+found)$/;

/** The files of the model that is in `folder`. Anything else there is the user's. */
function oldFiles(system: System, folder: string): string[] {
  const { fs, path } = system;
  if (!fs.existsSync(path.join(folder, MODEL_FILE))) return [];
  const shards = namesIn(system, folder, "variables")
    .map((name) => `variables/${name}`)
    .filter(isShard);
  let assets: string[] = [];
  try {
    const { metaGraphs } = decode("SavedModel", fs.readFileSync(path.join(folder, MODEL_FILE)));
    assets = metaGraphs.flatMap((graph) => graph.assets.map((asset) => assetFile(asset.filename)));
  } catch {
    // A damaged model can be saved over; which assets were its own is then unknown.
  }
  return [MODEL_FILE, INDEX_FILE, ...DERIVED, ...shards, ...assets.filter(staysInside)];
}

function finishPending(system: System, folder: string): void {
  const { fs, path } = system;
  const pending = path.join(folder, PENDING);
  // Once saved_model.pb has moved, so has everything else.
  if (fs.existsSync(path.join(pending, MODEL_FILE))) {
    for (const file of oldFiles(system, folder))
      fs.rmSync(path.join(folder, file), { force: true });
    for (const part of SUBFOLDERS) {
      for (const name of namesIn(system, pending, part)) {
        fs.mkdirSync(path.join(folder, part), { recursive: true });
        fs.renameSync(path.join(pending, part, name), path.join(folder, part, name));
      }
    }
    fs.renameSync(path.join(pending, MODEL_FILE), path.join(folder, MODEL_FILE));
  }
  fs.rmSync(pending, { recursive: true, force: true });
}

function isRunning({ process }: System, pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

/** The start time tells this process from an earlier one with its pid, as each is in a container. */
const draftPrefix = ({ process }: System) =>
  `${DRAFT}${process.pid}-${Math.floor(performance.timeOrigin)}-`;

/** This may be wrong about a process in another container, whose save then writes its draft again. */
function isAbandonedDraft(system: System, name: string): boolean {
  if (!name.startsWith(DRAFT) || name.startsWith(draftPrefix(system))) return false;
  const pid = Number.parseInt(name.slice(DRAFT.length), 10);
  return pid === system.process.pid || !isRunning(system, pid);
}

/** Clears up after saves that were cut short. Call it with the lock held. */
function recover(system: System, folder: string): void {
  finishPending(system, folder);
  for (const name of namesIn(system, folder).filter((name) => isAbandonedDraft(system, name))) {
    try {
      system.fs.rmSync(system.path.join(folder, name), { recursive: true, force: true });
    } catch {
      // It is another user's, or is still being written. It is not in this save's way.
    }
  }
}

function refuseOtherContent(system: System, folder: string): void {
  const refuse = (what: string) =>
    new DefunError(
      "FailedPrecondition",
      `save: ${folder} ${what}, so nothing was written. Give a new or empty folder, or one that ` +
        "holds a SavedModel.",
    );
  if (statsOf(system, folder)?.isDirectory() === false) throw refuse("is a file");
  const others = namesIn(system, folder).filter(
    (name) => !name.startsWith(DRAFT) && !name.startsWith(LOCK) && !HARMLESS.test(name),
  );
  if (others.length > 0 && !others.includes(MODEL_FILE) && !others.includes(PENDING)) {
    throw refuse(`is not a SavedModel, and holds other files (${others.slice(0, 3).join(", ")})`);
  }
}

async function writeDurably({ fs, path }: System, file: string, bytes: Uint8Array): Promise<void> {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  const handle = await fs.promises.open(file, "wx");
  try {
    await handle.writeFile(bytes);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

type Files = Map<string, Uint8Array>;

/** Throws ENOENT, with nothing changed, if some of the draft is removed before its commit. */
async function draftAndCommit(system: System, folder: string, files: Files): Promise<void> {
  const { fs, path } = system;
  const draft = fs.mkdtempSync(path.join(folder, draftPrefix(system)));
  try {
    for (const [name, bytes] of files) await writeDurably(system, path.join(draft, name), bytes);
    await withLock(system, folder, () => {
      for (const name of files.keys()) fs.statSync(path.join(draft, name), { bigint: true });
      finishPending(system, folder);
      fs.renameSync(draft, path.join(folder, PENDING));
      finishPending(system, folder);
    });
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
}

async function write(place: string | URL, files: Files): Promise<void> {
  const system = await nodeSystem();
  const folder = system.pathOf(place);
  try {
    refuseOtherContent(system, folder);
    system.fs.mkdirSync(folder, { recursive: true });
    await withLock(system, folder, () => recover(system, folder));
    for (let drafts = 1; ; drafts++) {
      try {
        return await draftAndCommit(system, folder, files);
      } catch (error) {
        if (codeOf(error) !== "ENOENT" || drafts === MOST_DRAFTS) throw error;
      }
    }
  } catch (error) {
    throw systemError(`save: ${folder} could not be written`, error);
  }
}

let lastWrite: Promise<unknown> = Promise.resolve();

/** Writes follow each other in the order of the calls, so the last model saved is the one kept. */
export function replaceFolder(place: string | URL, files: Files): Promise<void> {
  const written = lastWrite.then(() => write(place, files));
  lastWrite = written.catch(() => {});
  return written;
}

// Writes a model into a folder so that, whenever the process dies, the folder holds the old model
// or the new one, whole.
//
// Node cannot swap two folders in one step. So the new files are written to a hidden folder inside
// the target, and renaming that to PENDING commits them. They are then moved into place one by one.
// `load` looks for each file in PENDING first, and the next save finishes the move. Other readers
// never see a mixture, since saved_model.pb is the first to go and the last to arrive.
import { DefunError } from "../../core.js";
import { assetFile, INDEX_FILE, MODEL_FILE, staysInside } from "../format/paths.js";
import { decode } from "../format/protobuf.js";
import { codeOf, nodeSystem, type System, systemError } from "./node.js";

export const PENDING = ".defun-pending";
const DRAFT = ".defun-draft-";
/** Files that describe the old model, and would mislead TensorFlow about the new. */
const DERIVED = ["fingerprint.pb", "keras_metadata.pb", "debug/saved_model_debug_info.pb"];
/** A file manager leaves these in a folder that is otherwise empty. */
const HARMLESS = /^(\.DS_Store|Thumbs\.db|desktop\.ini|\.gitkeep|\.gitignore|lost\+found)$/;

const namesIn = ({ fs, path }: System, ...parts: string[]) =>
  fs.existsSync(path.join(...parts)) ? fs.readdirSync(path.join(...parts)) : [];

/** The files of the model that is in `folder`. Anything else there is the user's. */
function oldFiles(system: System, folder: string): string[] {
  const { fs, path } = system;
  if (!fs.existsSync(path.join(folder, MODEL_FILE))) return [];
  const shards = namesIn(system, folder, "variables")
    .filter((name) => /^variables\.data-\d+-of-\d+$/.test(name))
    .map((name) => `variables/${name}`);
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
    for (const part of ["variables", "assets"]) {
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

/** Refuses a folder that holds something else, and clears up after saves that were cut short. */
function prepare(system: System, folder: string): void {
  const { fs, path } = system;
  const refuse = (what: string) =>
    new DefunError(
      "FailedPrecondition",
      `save: ${folder} ${what}, so nothing was written. Give a new or empty folder, or one that ` +
        "holds a SavedModel.",
    );
  if (fs.existsSync(folder) && !fs.statSync(folder).isDirectory()) throw refuse("is a file");
  finishPending(system, folder);
  const names = namesIn(system, folder);
  const others = names.filter((name) => !name.startsWith(DRAFT) && !HARMLESS.test(name));
  if (others.length > 0 && !others.includes(MODEL_FILE)) {
    throw refuse(`is not a SavedModel, and holds other files (${others.slice(0, 3).join(", ")})`);
  }
  for (const name of names.filter((name) => name.startsWith(DRAFT))) {
    if (isRunning(system, Number.parseInt(name.slice(DRAFT.length), 10))) continue;
    fs.rmSync(path.join(folder, name), { recursive: true, force: true });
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

async function write(place: string | URL, files: Map<string, Uint8Array>): Promise<void> {
  const system = await nodeSystem();
  const { fs, path } = system;
  const folder = system.pathOf(place);
  let draft: string | undefined;
  try {
    prepare(system, folder);
    fs.mkdirSync(folder, { recursive: true });
    draft = fs.mkdtempSync(path.join(folder, `${DRAFT}${system.process.pid}-`));
    for (const [name, bytes] of files) await writeDurably(system, path.join(draft, name), bytes);
    fs.renameSync(draft, path.join(folder, PENDING));
    finishPending(system, folder);
  } catch (error) {
    if (draft) fs.rmSync(draft, { recursive: true, force: true });
    throw systemError(`save: ${folder} could not be written`, error);
  }
}

let lastWrite: Promise<unknown> = Promise.resolve();

/** Writes follow each other in the order of the calls, so the last model saved is the one kept. */
export function replaceFolder(place: string | URL, files: Map<string, Uint8Array>): Promise<void> {
  const written = lastWrite.then(() => write(place, files));
  lastWrite = written.catch(() => {});
  return written;
}

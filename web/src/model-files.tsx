// Opening a model: from the file picker, from a drop on the page, or from an address.
import { Download, FolderOpen, Globe, X } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { openModel } from "./state/documents.ts";
import { notice, pane } from "./state/page.ts";
import { run } from "./state/session.ts";
import { Button } from "./ui/button.tsx";

// `load` could read the entries of a drop itself, but they cannot be posted to a worker.
async function* filesIn(entry: FileSystemEntry): AsyncIterable<[string, File]> {
  if (entry.isFile) {
    const file = new Promise<File>((ok, fail) => (entry as FileSystemFileEntry).file(ok, fail));
    yield [entry.fullPath.slice(1), await file];
    return;
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const next = () => new Promise<FileSystemEntry[]>((ok, fail) => reader.readEntries(ok, fail));
  for (let batch = await next(); batch.length > 0; batch = await next()) {
    for (const child of batch) yield* filesIn(child);
  }
}

const byName = (files: FileList) => new Map(Array.from(files, (file) => [file.name, file]));

async function readDrop({ items, files }: DataTransfer): Promise<Map<string, File>> {
  const entries = Array.from(items).flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (entries.length === 0) return byName(files);
  const found = new Map<string, File>();
  for (const entry of entries) {
    for await (const [path, file] of filesIn(entry)) found.set(path, file);
  }
  return found;
}

/** The files that are for a picker of the code that is running. */
const PICKED = [
  {
    kind: "picker",
    is: (file: File) => file.type.startsWith("image/"),
    otherwise: "takes no picture. The example that finds a pose does.",
  },
  {
    kind: "csv",
    is: (file: File) => /\.[ct]sv$/i.test(file.name),
    otherwise: "takes no CSV file. The example that trains on one does.",
  },
] as const;

/** A sole picture or table is for the code that is running. Anything else is taken for a model. */
function take(files: Map<string, File>): void {
  const [file] = files.values();
  const picked = files.size === 1 ? PICKED.find(({ is }) => is(file)) : undefined;
  const picker = picked && run.value.picker(picked.kind);
  if (!picked) {
    openModel(files);
  } else if (picker === undefined) {
    notice.value = `The code that is running ${picked.otherwise}`;
  } else {
    run.value.giveFile(picker, file);
    pane.value = "output";
  }
}

function onDrag(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  // The editor would paste the file as text.
  event.stopPropagation();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  readDrop(event.dataTransfer).then(take, (error: Error) => {
    notice.value = `The dropped files could not be read: ${error.message}`;
  });
}

function Address() {
  const dialog = useRef<HTMLDialogElement>(null);
  const form = useRef<HTMLFormElement>(null);
  function submit(): void {
    openModel(String(new FormData(form.current!).get("address")).trim());
  }
  return (
    <>
      <Button
        icon={Globe}
        text="Address"
        label="Open an address"
        hint="Open a model by its address"
        onClick={() => dialog.current!.showModal()}
      />
      <dialog ref={dialog} class="address" aria-label="Open a model by its address">
        <form ref={form} method="dialog" onSubmit={submit}>
          <label>
            The model's address
            <input
              name="address"
              type="url"
              required
              placeholder="https://example.com/model.json"
            />
          </label>
          <p>
            Of a SavedModel's folder, a Keras file, a TensorFlow.js model's JSON file, a frozen
            graph, or an archive of one. Its server must allow other origins to read it (CORS).
          </p>
          <footer>
            <Button icon={X} text="Cancel" onClick={() => dialog.current!.close()} />
            <Button
              icon={Download}
              text="Open"
              class="primary"
              onClick={() => form.current!.requestSubmit()}
            />
          </footer>
        </form>
      </dialog>
    </>
  );
}

export function OpenModel() {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      window.addEventListener(type, onDrag, { capture: true });
    }
  }, []);
  function pick(): void {
    const picker = input.current!;
    if (picker.files?.length) take(byName(picker.files));
    picker.value = "";
  }
  return (
    <>
      <input ref={input} type="file" multiple hidden onChange={pick} />
      <Button
        icon={FolderOpen}
        text="Open model"
        hint="Open a model's files or its archive, or drop its folder on the page"
        onClick={() => input.current!.click()}
      />
      <Address />
    </>
  );
}

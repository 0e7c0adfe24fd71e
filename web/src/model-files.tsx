// Opening a SavedModel: a zip from the file picker, or a zip or a folder dropped on the page.
import { FolderOpen } from "lucide-preact";
import { useEffect, useRef } from "preact/hooks";
import { openModel } from "./state/documents.ts";
import { notice } from "./state/page.ts";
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

function onDrag(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  // The editor would paste the file as text.
  event.stopPropagation();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type !== "drop") return;
  readDrop(event.dataTransfer).then(openModel, (error: Error) => {
    notice.value = `The dropped files could not be read: ${error.message}`;
  });
}

export function OpenModel() {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    for (const type of ["dragover", "dragleave", "drop"] as const) {
      window.addEventListener(type, onDrag, { capture: true });
    }
  }, []);
  function take(): void {
    const picker = input.current!;
    if (picker.files?.length) openModel(byName(picker.files));
    picker.value = "";
  }
  return (
    <>
      <input ref={input} type="file" multiple hidden onChange={take} />
      <Button
        icon={FolderOpen}
        text="Open model"
        hint="Open a SavedModel's zip, or drop its folder on the page"
        onClick={() => input.current!.click()}
      />
    </>
  );
}

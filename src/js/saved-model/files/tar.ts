// The files of a tar archive, with or without gzip, as the model hubs ship them.
import type { TarHeader } from "modern-tar";
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { checkLimit, damaged, LIMITS } from "../format/limits.js";
import { pathInArchive } from "../format/paths.js";
import { isGzip, isTar } from "./diagnose.js";
import { inMemory, type ModelFile } from "./files.js";
import { stopIfAborted } from "./progress.js";

/** A decompressor unpacks a whole chunk at once, which may grow a thousandfold. */
const CHUNK_BYTES = 2 ** 14;
const BLOCK_BYTES = 512;

function gunzipped(name: string, gzip: Uint8Array, signal: AbortSignal | undefined) {
  let read = 0;
  let unpacked = 0;
  const noTar = () => invalid(`${name} is compressed with gzip, and is no tar archive. Unpack it.`);
  const chunks = new ReadableStream<BufferSource>({
    pull(stream) {
      if (read >= gzip.length) stream.close();
      else stream.enqueue(gzip.slice(read, (read += CHUNK_BYTES)));
    },
  });
  const guard = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      stopIfAborted(signal);
      if (unpacked === 0 && chunk.length >= BLOCK_BYTES && !isTar(chunk)) throw noTar();
      checkLimit(`${name}, unpacked,`, (unpacked += chunk.length), LIMITS.bytes, "bytes or more");
      stream.enqueue(chunk);
    },
    flush() {
      if (unpacked < BLOCK_BYTES) throw noTar();
    },
  });
  return chunks.pipeThrough(new DecompressionStream("gzip")).pipeThrough(guard);
}

/** `name` is what messages call the archive. Symbolic links are left out. */
export async function filesInTar(
  name: string,
  archive: Uint8Array,
  signal: AbortSignal | undefined,
): Promise<Map<string, () => ModelFile>> {
  const { unpackTar } = await import("modern-tar");
  let count = 0;
  let declared = 0;
  function filter({ size, type }: TarHeader): boolean {
    checkLimit(name, ++count, LIMITS.files, "files or more");
    checkLimit(`${name}, unpacked,`, (declared += size), LIMITS.bytes, "bytes or more");
    return type === "file" || type === "link";
  }
  const tar = isGzip(archive) ? gunzipped(name, archive, signal) : archive;
  const entries = await unpackTar(tar, { strict: true, filter }).catch((error: Error) => {
    if (error instanceof DefunError) throw error;
    throw damaged(name, `its gzip or tar data is truncated or corrupt (${error.message})`);
  });

  const files = new Map<string, () => ModelFile>();
  for (const { header, data = new Uint8Array() } of entries) {
    const path = pathInArchive(name, header.name);
    // A hard link stands for an earlier file of the archive.
    const earlier = header.type === "link" && pathInArchive(name, header.linkname ?? "");
    const file = earlier === false ? () => inMemory(data) : files.get(earlier);
    if (file) files.set(path, file);
  }
  return files;
}

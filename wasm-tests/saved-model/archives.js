// Archives of a model's files.
import { gzipSync } from "node:zlib";
import { packTar } from "modern-tar";

/** `files` has bytes, or a tar header's further fields, by their paths. */
export const tar = (files) =>
  packTar(
    Array.from(files, ([name, body]) =>
      ArrayBuffer.isView(body)
        ? { header: { name, size: body.length, mtime: new Date(0) }, body }
        : { header: { name, size: 0, mtime: new Date(0), ...body } },
    ),
  );

export const tarGz = async (files) => new Uint8Array(gzipSync(await tar(files)));

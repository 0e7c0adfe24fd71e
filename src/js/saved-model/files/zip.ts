// Models in zip files.
import { unzipSync, zipSync } from "fflate";
import { invalid } from "../../internal.js";
import { crc32 } from "../format/crc.js";
import { checkLimit, damaged, decoding, LIMITS, parsing } from "../format/limits.js";
import { staysInside } from "../format/paths.js";
import { diagnose, diagnoseNames, isZip } from "./diagnose.js";
import { inMemory, type Store } from "./files.js";
import { locate } from "./locate.js";

const DIRECTORY_RECORD = 0x02014b50;
const END_RECORD = 0x06054b50;

export const normalizePath = (path: string): string =>
  path.replaceAll("\\", "/").replace(/^(\.\/)+/, "");

/** The checksum of each entry, in order, which fflate neither checks nor tells. */
function checksumsIn(zip: Uint8Array): number[] {
  const view = new DataView(zip.buffer, zip.byteOffset, zip.length);
  let end = zip.length - 22;
  while (view.getUint32(end, true) !== END_RECORD) end--;
  let at = view.getUint32(end + 16, true);
  // In the 64-bit form, a locator before the end record leads to the true offset.
  if (at === 0xffffffff) at = view.getUint32(view.getUint32(end - 12, true) + 48, true);
  const checksums = [];
  while (view.getUint32(at, true) === DIRECTORY_RECORD) {
    checksums.push(view.getUint32(at + 16, true));
    at += [28, 30, 32].reduce((size, field) => size + view.getUint16(at + field, true), 46);
  }
  return checksums;
}

/** `name` is what messages call the zip. Files are unpacked only when they are asked for. */
export function zipStore(name: string, zip: Uint8Array): Store {
  const describe = (path: string) => (path ? `${path} in ${name}` : name);
  const entries = new Map<string, { name: string; index: number; size: number }>();
  let count = 0;
  const readDirectory = () => {
    unzipSync(zip, {
      filter(entry) {
        checkLimit(name, ++count, LIMITS.files, "files or more");
        const path = normalizePath(entry.name);
        if (path === "" || path.endsWith("/")) return false;
        if (!staysInside(path)) {
          throw invalid(`${name} holds ${JSON.stringify(path)}, which leads outside its folder`);
        }
        entries.set(path, { name: entry.name, index: count - 1, size: entry.originalSize });
        return false;
      },
    });
    return checksumsIn(zip);
  };
  const checksums = parsing(name, () => decoding(readDirectory));

  let unpacked = 0;
  async function open(path: string) {
    const entry = entries.get(path);
    if (!entry) return undefined;
    const file = describe(path);
    checkLimit(file, entry.size, LIMITS.bytes);
    checkLimit(`${name}, unpacked,`, (unpacked += entry.size), LIMITS.bytes);
    let index = 0;
    const filter = () => index++ === entry.index;
    const bytes = parsing(file, () => decoding(() => unzipSync(zip, { filter })[entry.name]));
    if (crc32(bytes) !== checksums[entry.index]) {
      throw damaged(file, "it has the wrong checksum, or needs a password");
    }
    return inMemory(bytes);
  }
  return locate({ describe, open }, [...entries.keys()]);
}

/** The error for a single file that is no zip, given how it starts. */
export function refuseFile(name: string, head: Uint8Array): Error {
  return (
    diagnose(name, head) ??
    diagnoseNames([name], () => name) ??
    invalid(
      `${name} is ${head.length ? "not a zip" : "empty"}. Give a SavedModel's whole folder, ` +
        "with saved_model.pb and variables/, or a zip of it.",
    )
  );
}

/** A single file, which must be a zip. */
export function fileStore(name: string, bytes: Uint8Array): Store {
  if (!isZip(bytes)) throw refuseFile(name, bytes);
  return zipStore(name, bytes);
}

export function zipFiles(files: Map<string, Uint8Array>): Uint8Array {
  // Weights hardly shrink, and take long to try. A fixed date gives equal models equal bytes.
  const level = (path: string) => (path.includes(".data-") ? 0 : 6);
  const entries = Array.from(files, ([path, bytes]) => [path, [bytes, { level: level(path) }]]);
  return zipSync(Object.fromEntries(entries), { mtime: new Date(2000, 0, 1) });
}

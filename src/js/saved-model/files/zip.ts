// The files of a zip.
import { unzipSync, zipSync } from "fflate";
import { DefunError } from "../../index.js";
import { crc32 } from "../format/crc.js";
import { checkLimit, damaged, decoding, LIMITS, parsing } from "../format/limits.js";
import { pathInArchive } from "../format/paths.js";
import { inMemory, type ModelFile } from "./files.js";
import { viewOf } from "../format/protobuf.js";

const DIRECTORY_RECORD = 0x02014b50;
const END_RECORD = 0x06054b50;
/** Info-ZIP's extra field: a version, the checksum of the plain name, and the name in UTF-8. */
const UNICODE_PATH = 0x7075;

const ENCRYPTED = 1;
const [STORED, DEFLATED] = [0, 8];
const OTHER_METHODS: Record<number, string | undefined> = {
  9: "Deflate64",
  12: "bzip2",
  14: "LZMA",
  93: "Zstandard",
  95: "xz",
  98: "PPMd",
};

interface Entry {
  name: string;
  checksum: number;
  flags: number;
  method: number;
}

/** The upper half of code page 437. */
const CP437 =
  "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐" +
  "└┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u00a0";

/**
 * By the format, a name is in code page 437 unless a flag says UTF-8. But Info-ZIP and macOS write
 * UTF-8 and no flag, so a name that is valid UTF-8 is taken for that.
 */
function decodeName(plain: Uint8Array, extra: Uint8Array): string {
  const view = viewOf(extra);
  let name = plain;
  for (let at = 0, end = 0; at + 9 <= extra.length; at = end) {
    end = at + 4 + view.getUint16(at + 2, true);
    const isUnicode = view.getUint16(at, true) === UNICODE_PATH;
    if (isUnicode && view.getUint32(at + 5, true) === crc32(plain))
      name = extra.subarray(at + 9, end);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(name);
  } catch {
    return Array.from(name, (byte) => CP437[byte - 128] ?? String.fromCharCode(byte)).join("");
  }
}

/** What fflate does not tell of each entry: its checksum, its flags, and its name in any encoding. */
function directoryOf(zip: Uint8Array): Entry[] {
  const view = viewOf(zip);
  let end = zip.length - 22;
  while (view.getUint32(end, true) !== END_RECORD) end--;
  let at = view.getUint32(end + 16, true);
  // In the 64-bit form, a locator before the end record leads to the true offset.
  if (at === 0xffffffff) at = view.getUint32(view.getUint32(end - 12, true) + 48, true);
  const records = [];
  while (view.getUint32(at, true) === DIRECTORY_RECORD && records.length <= LIMITS.files) {
    const checksum = view.getUint32(at + 16, true);
    const fields = [8, 10, 28, 30, 32].map((field) => view.getUint16(at + field, true));
    const [flags, method, ...lengths] = fields;
    at += 46;
    const [name, extra] = lengths.map((length) => zip.subarray(at, (at += length)));
    records.push({ name: decodeName(name, extra), checksum, flags, method });
  }
  return records;
}

function checkReadable(file: string, { flags, method }: Entry): void {
  const refusal = (what: string) =>
    new DefunError(
      "Unimplemented",
      `${file} is ${what}, which defun does not read. Unpack the zip, and load the folder.`,
    );
  if (flags & ENCRYPTED) throw refusal("encrypted with a password");
  if (method === STORED || method === DEFLATED) return;
  throw refusal(`compressed with ${OTHER_METHODS[method] ?? `method ${method}`}`);
}

/** `name` is what messages call the zip. Files are unpacked only when they are asked for. */
export function filesInZip(name: string, zip: Uint8Array): Map<string, () => ModelFile> {
  let unpacked = 0;
  function unpack(file: string, index: number, size: number, entry: Entry): ModelFile {
    checkReadable(file, entry);
    checkLimit(file, size, LIMITS.bytes);
    checkLimit(`${name}, unpacked,`, (unpacked += size), LIMITS.bytes);
    let seen = 0;
    const filter = () => seen++ === index;
    const [bytes] = parsing(file, () => decoding(() => Object.values(unzipSync(zip, { filter }))));
    if (bytes && crc32(bytes) === entry.checksum) return inMemory(bytes);
    throw damaged(file, "it has the wrong checksum");
  }

  const files = new Map<string, () => ModelFile>();
  function list(): void {
    const directory = directoryOf(zip);
    let count = 0;
    unzipSync(zip, {
      filter({ originalSize }) {
        const index = count++;
        checkLimit(name, count, LIMITS.files, "files or more");
        const record = directory[index];
        if (/(^|[/\\])$/.test(record.name)) return false;
        const path = pathInArchive(name, record.name);
        files.set(path, () => unpack(`${path} in ${name}`, index, originalSize, record));
        return false;
      },
    });
  }
  parsing(name, () => decoding(list));
  return files;
}

export function zipFiles(files: Map<string, Uint8Array>): Uint8Array {
  // Weights hardly shrink, and take long to try. A fixed date gives equal models equal bytes.
  const level = (path: string) => (path.includes(".data-") ? 0 : 6);
  const entries = Array.from(files, ([path, bytes]) => [path, [bytes, { level: level(path) }]]);
  return zipSync(Object.fromEntries(entries), { mtime: new Date(2000, 0, 1) });
}

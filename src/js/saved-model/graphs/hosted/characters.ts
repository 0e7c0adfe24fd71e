// Unicode's encodings. `TextDecoder` does not say where a character starts, nor which were malformed.
import { DefunError } from "../../../index.js";
import { bytesOf } from "../../format/protobuf.js";

export const MALFORMED = -1;

/** The code point that starts at `at`, or `MALFORMED`, and how many bytes it has. */
export type CharacterReader = (bytes: Uint8Array, at: number) => [code: number, length: number];

export const isSurrogate = (code: number): boolean => code >> 11 === 0xd800 >> 11;

/** A malformed character is the longest start of a good one, as Unicode recommends. */
export const readUtf8: CharacterReader = (bytes, at) => {
  const lead = bytes[at];
  if (lead < 0x80) return [lead, 1];
  if (lead < 0xc2 || lead > 0xf4) return [MALFORMED, 1];
  const length = Math.clz32(~lead << 24);
  // These bounds rule out overlong forms, surrogates, and what lies past the last code point.
  let least = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let most = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  let code = lead & (0x7f >> length);
  for (let i = 1; i < length; i++, least = 0x80, most = 0xbf) {
    if (!(bytes[at + i] >= least && bytes[at + i] <= most)) return [MALFORMED, i];
    code = (code << 6) | (bytes[at + i] & 0x3f);
  }
  return [code, length];
};

function unitAt(bytes: Uint8Array, at: number, width: number, isBigEndian: boolean): number {
  let unit = 0;
  for (let i = 0; i < width; i++) unit = unit * 256 + bytes[at + (isBigEndian ? i : width - 1 - i)];
  return unit;
}

const utf16Reader =
  (isBigEndian: boolean): CharacterReader =>
  (bytes, at) => {
    const left = bytes.length - at;
    if (left < 2) return [MALFORMED, left];
    const high = unitAt(bytes, at, 2, isBigEndian);
    if (!isSurrogate(high)) return [high, 2];
    if (high >= 0xdc00) return [MALFORMED, 2];
    if (left < 4) return [MALFORMED, left];
    const code = String.fromCharCode(high, unitAt(bytes, at + 2, 2, isBigEndian)).codePointAt(0)!;
    return code === high ? [MALFORMED, 2] : [code, 4];
  };

const utf32Reader =
  (isBigEndian: boolean): CharacterReader =>
  (bytes, at) => {
    if (bytes.length - at < 4) return [MALFORMED, bytes.length - at];
    const code = unitAt(bytes, at, 4, isBigEndian);
    return [code > 0x10ffff || isSurrogate(code) ? MALFORMED : code, 4];
  };

const readLatin1: CharacterReader = (bytes, at) => [bytes[at], 1];
const readAscii: CharacterReader = (bytes, at) => [bytes[at] < 0x80 ? bytes[at] : MALFORMED, 1];

const READERS = new Map([
  ["utf8", readUtf8],
  ["utf16be", utf16Reader(true)],
  ["utf16le", utf16Reader(false)],
  ["utf32be", utf32Reader(true)],
  ["utf32le", utf32Reader(false)],
  ["iso88591", readLatin1],
  ["latin1", readLatin1],
  ["usascii", readAscii],
  ["ascii", readAscii],
]);

function bigEndian(units: readonly number[], width: number): Uint8Array {
  const byteAt = (_: unknown, i: number) =>
    units[Math.floor(i / width)] >> (8 * (width - 1 - (i % width)));
  return Uint8Array.from({ length: units.length * width }, byteAt);
}

const WRITERS = new Map<string, (text: string) => Uint8Array>([
  ["utf8", bytesOf],
  [
    "utf16be",
    (text) =>
      bigEndian(
        text.split("").map((unit) => unit.charCodeAt(0)),
        2,
      ),
  ],
  [
    "utf32be",
    (text) =>
      bigEndian(
        [...text].map((c) => c.codePointAt(0)!).map((code) => (isSurrogate(code) ? 0xfffd : code)),
        4,
      ),
  ],
]);

/** As in ICU, only the letters and digits of an encoding's name count. */
function named<T>(table: Map<string, T>, encoding: string): T {
  const found = table.get(encoding.toLowerCase().replace(/[^a-z\d]/g, ""));
  if (found) return found;
  const known = [...table.keys()].join(", ");
  throw new DefunError(
    "Unimplemented",
    `defun lacks the encoding ${JSON.stringify(encoding)}; it has ${known}`,
  );
}

export const readerOf = (encoding: string): CharacterReader => named(READERS, encoding);

export function writerOf(encoding: string): (codes: readonly number[]) => Uint8Array {
  const write = named(WRITERS, encoding);
  return (codes) => write(codes.reduce((text, code) => text + String.fromCodePoint(code), ""));
}

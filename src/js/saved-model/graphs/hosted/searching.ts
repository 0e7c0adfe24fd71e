// Searching any bytes as RE2 does. There an encoded surrogate is a character, and nothing matches a
// byte that is not UTF-8; re2js takes both for U+FFFD.
import type { Matcher, RE2JS } from "re2js";
import { re2 } from "../../format/codecs.js";
import { MALFORMED, readUtf8 } from "./characters.js";

/** The bytes that a group has matched. It holds until the next match is found. */
export type Match = (group: number) => [start: number, end: number];

function isUtf8(bytes: Uint8Array): boolean {
  for (let at = 0; at < bytes.length; at++) {
    if (bytes[at] < 0x80) continue;
    const [code, length] = readUtf8(bytes, at);
    if (code === MALFORMED) return false;
    at += length - 1;
  }
  return true;
}

/** Bytes that are not all UTF-8, as a string in which a surrogate may stand alone. */
class Decoded {
  readonly text: string = "";
  /** The byte at which each unit of the text starts, and then the number of bytes. */
  readonly offsets: number[] = [];
  /** The units that stand for a byte which nothing matches. */
  readonly gaps: number[] = [];

  constructor(bytes: Uint8Array) {
    for (let at = 0, code = 0, length = 0; at < bytes.length; at += length) {
      const followsHigh = code >> 10 === 0xd800 >> 10;
      [code, length] = readUtf8(bytes, at);
      if (bytes[at] === 0xed && bytes[at + 1] >> 5 === 0b101 && bytes[at + 2] >> 6 === 0b10) {
        [code, length] = [0xd000 | ((bytes[at + 1] & 0x3f) << 6) | (bytes[at + 2] & 0x3f), 3];
        // As a low surrogate it would make one character with the high one.
        if (followsHigh) code &= ~0x400;
      } else if (code === MALFORMED) {
        [code, length] = [0xfffd, 1];
        this.gaps.push(this.text.length);
      }
      this.text += String.fromCodePoint(code);
      while (this.offsets.length < this.text.length) this.offsets.push(at);
    }
    this.offsets.push(bytes.length);
  }
}

/** Puts the pattern in group 1 and asks for a character after it, so that it cannot take the last. */
function beforeCharacter(regex: RE2JS): RE2JS {
  const source = regex.pattern();
  const lastEscape = source.match(/\\Q.*?(?:\\E|$)|\\./gs)?.at(-1) ?? "";
  const isQuoting = lastEscape.startsWith("\\Q") && !lastEscape.endsWith("\\E");
  return re2.module.RE2JS.compile(`(${source}${isQuoting ? "\\E" : ""})(?s:.)`);
}

/** Searches from `at` to `end`, where the whole match is the group `whole`. */
function* matchesOf(
  matcher: Matcher,
  [at, end]: [number, number],
  whole: number,
  lengthAt: (at: number) => number,
): Generator<Match> {
  const match: Match = (group) => [matcher.start(whole + group), matcher.end(whole + group)];
  for (let lastEnd = -1; at <= end && matcher.find(at); lastEnd = matcher.end(whole)) {
    at = matcher.end(whole);
    // An empty match does not count right after another match.
    if (at > lastEnd) yield match;
    else at += at < end ? lengthAt(at) : 1;
  }
}

/** Finds the matches that RE2 replaces. */
export function searcher(regex: RE2JS): (bytes: Uint8Array) => Iterable<Match> {
  let inner: RE2JS | undefined;

  // The text is searched up to each gap. The gap itself is in view, so it is not the end of a line.
  function* betweenGaps({ text, offsets, gaps }: Decoded): Generator<Match> {
    const lengthAt = (at: number) => (text.codePointAt(at)! > 0xffff ? 2 : 1);
    let at = 0;
    for (const end of [...gaps, text.length]) {
      const isInner = end < text.length;
      const pattern = isInner ? (inner ??= beforeCharacter(regex)) : regex;
      const matcher = pattern.matcher(text.slice(0, end + 1));
      for (const match of matchesOf(matcher, [at, end], Number(isInner), lengthAt)) {
        // A group that took no part is at -1.
        yield (group) => match(group).map((unit) => offsets[unit] ?? 0) as ReturnType<Match>;
      }
      at = end + 1;
    }
  }

  return (bytes) =>
    isUtf8(bytes)
      ? matchesOf(regex.matcher(bytes), [0, bytes.length], 0, (at) => readUtf8(bytes, at)[1])
      : betweenGaps(new Decoded(bytes));
}

export function matchesWhole(regex: RE2JS, bytes: Uint8Array): boolean {
  if (isUtf8(bytes)) return regex.testExact(bytes);
  const { text, gaps } = new Decoded(bytes);
  return gaps.length === 0 && regex.testExact(text);
}

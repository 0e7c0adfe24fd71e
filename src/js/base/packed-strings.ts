// The storage of a string tensor: all its bytes in one array, so that any bytes survive.
import { precondition } from "./errors.js";

if (typeof TextEncoder !== "function" || typeof TextDecoder !== "function") {
  throw precondition(
    "defun needs TextEncoder and TextDecoder, which an AudioWorklet and Jest's jsdom lack. " +
      "Import a polyfill before defun, as docs/platforms.md in its manual shows",
  );
}

const encoder = new TextEncoder();
// A byte order mark is part of a string.
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

// Below this, a loop is faster than a call of the encoder or decoder.
const SHORT = 24;

export function decodeText(bytes: Uint8Array, from: number, to: number): string {
  if (to - from < SHORT) {
    let text = "";
    let at = from;
    while (at < to && bytes[at] < 0x80) text += String.fromCharCode(bytes[at++]);
    if (at === to) return text;
  }
  // A decoder refuses a view of shared memory.
  return decoder.decode(bytes.slice(from, to));
}

export const encodeText = (text: string): Uint8Array => encoder.encode(text);

/** Writes `text` at `at`, where there is room, and gives the position after it. */
function encodeAt(text: string, bytes: Uint8Array, at: number): number {
  if (text.length < SHORT) {
    let i = 0;
    for (; i < text.length && text.charCodeAt(i) < 0x80; i++) bytes[at + i] = text.charCodeAt(i);
    if (i === text.length) return at + i;
  }
  return at + encoder.encodeInto(text, bytes.subarray(at)).written;
}

export class PackedStrings {
  /** String i is the bytes from `offsets[i]` up to `offsets[i + 1]`. */
  constructor(
    readonly bytes: Uint8Array,
    readonly offsets: Uint32Array,
  ) {}

  static of(items: readonly (string | Uint8Array)[]): PackedStrings {
    // A UTF-16 unit takes three bytes at most.
    let room = 0;
    for (const item of items) room += item.length * (typeof item === "string" ? 3 : 1);
    const bytes = new Uint8Array(room);
    const offsets = new Uint32Array(items.length + 1);
    for (let i = 0; i < items.length; i++) {
      const item = items[i];
      const at = offsets[i];
      if (typeof item !== "string") bytes.set(item, at);
      offsets[i + 1] = typeof item === "string" ? encodeAt(item, bytes, at) : at + item.length;
    }
    const used = offsets[items.length];
    return new PackedStrings(used < room ? bytes.slice(0, used) : bytes, offsets);
  }

  get length(): number {
    return this.offsets.length - 1;
  }

  textAt(i: number): string {
    return decodeText(this.bytes, this.offsets[i], this.offsets[i + 1]);
  }

  bytesAt(i: number): Uint8Array {
    return this.bytes.slice(this.offsets[i], this.offsets[i + 1]);
  }
}

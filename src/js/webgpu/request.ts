// What a run asks of the driver; see src/core/gpu/run/request.h.
import type { Pointer } from "../internal.js";

const KINDS = ["load", "submit", "fetch", "split", "join"] as const;

/** What it takes to read a tensor back. */
export interface Transferable {
  readonly tag: number;
  /** In memory. */
  readonly bytes: number;
  readonly isBool: boolean;
  readonly isNewStatus?: boolean;
  readonly isOnlyReturned?: boolean;
}

export interface Operand extends Transferable {
  readonly data: Pointer;
  readonly bufferBytes: number;
  readonly isOutput: boolean;
  readonly isReadBack: boolean;
}

export interface Request {
  readonly kind: (typeof KINDS)[number];
  readonly code: Pointer;
  readonly operands: readonly Operand[];
}

export function readRequest(words: Int32Array): Request {
  const operands: Operand[] = [];
  for (let at = 2; at < words.length; at += 5) {
    const flags = words[at + 4];
    operands.push({
      tag: words[at],
      data: words[at + 1],
      bytes: words[at + 2],
      bufferBytes: words[at + 3],
      isOutput: (flags & 1) !== 0,
      isReadBack: (flags & 2) !== 0,
      isOnlyReturned: (flags & 4) !== 0,
      isNewStatus: (flags & 8) !== 0,
      isBool: (flags & 16) !== 0,
    });
  }
  return { kind: KINDS[words[0]], code: words[1], operands };
}

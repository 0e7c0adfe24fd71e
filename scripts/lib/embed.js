// Writes a TypeScript module that holds the WebAssembly binary as ASCII text, in a form that gzips
// to less than the binary does.
//
// Base64 shifts bytes across characters, which hides repeats from gzip. Here a byte always has the
// same spelling: one character for the commonest, and a prefix and a character for the others. And
// the operands of the commonest instructions go to streams of their own, which leaves longer repeats
// among the rest.
//
// Measured against the alternatives: base64 is over 100 KB larger gzipped, and inflating it with a
// library starts 20 ms later.
import fs from "node:fs";
import { cached } from "./cache.js";
import { bin, run } from "./run.js";

const PREFIXES = ["", " ", "!"];
const FIRST_DIGIT = 0x23;

// Left out: the backslash, which needs escaping, and "<", which could close an inline script.
const DIGITS = Array.from({ length: 0x7f - FIRST_DIGIT }, (_, i) =>
  String.fromCharCode(FIRST_DIGIT + i),
).filter((digit) => !"\\<".includes(digit));

const STREAMS = ["opcode", "local", "integer", "offset", "float", "data"];

/**
 * Which stream each byte of code goes to is decided by a state machine, which unpack.wat follows too.
 * It does not know where functions start, and a byte that it takes for something else does no harm.
 * @type {{stream: number, next: (byte: number) => number}[]}
 */
const STATES = [];

/** @type {(stream: string, next: (byte: number, self: number) => number) => number} */
function state(stream, next) {
  const self = STATES.length;
  STATES.push({ stream: STREAMS.indexOf(stream), next: (byte) => next(byte, self) });
  return self;
}

/** @type {(first: number, last: number, operands: number) => [number, number][]} */
const opcodes = (first, last, operands) =>
  Array.from({ length: last - first + 1 }, (_, i) => [first + i, operands]);

const INSTRUCTION = state("opcode", (byte, self) => OPERANDS.get(byte) ?? self);

/** A number in LEB128. @param {string} stream */
const number = (stream, then = INSTRUCTION) =>
  state(stream, (byte, self) => (byte < 0x80 ? then : self));

/** @type {(count: number) => number} */
function floatBytes(count) {
  const then = count > 1 ? floatBytes(count - 1) : INSTRUCTION;
  return state("float", () => then);
}

const ADDRESS = number("opcode", number("offset"));
const INLINE_NUMBER = number("opcode");

const SIMD_OPERANDS = new Map([
  ...opcodes(0x00, 0x0b, ADDRESS), // loads, v128.store
  ...opcodes(0x0c, 0x0d, floatBytes(16)), // v128.const, i8x16.shuffle
  ...opcodes(0x15, 0x22, INLINE_NUMBER), // lanes
  ...opcodes(0x5c, 0x5d, ADDRESS), // loads that fill with zeros
  ...opcodes(0x80, 0xff, INLINE_NUMBER), // opcodes of two bytes
]);

/** @type {Map<number, number>} */
const OPERANDS = new Map([
  ...opcodes(0x0c, 0x0d, INLINE_NUMBER), // br, br_if
  [0x10, INLINE_NUMBER], // call
  ...opcodes(0x20, 0x22, number("local")),
  ...opcodes(0x28, 0x3e, ADDRESS), // loads, stores
  ...opcodes(0x41, 0x42, number("integer")),
  [0x43, floatBytes(4)],
  [0x44, floatBytes(8)],
  [0xfd, state("opcode", (byte) => SIMD_OPERANDS.get(byte) ?? INSTRUCTION)],
]);

const DATA = state("data", (_, self) => self);

// An engine moves to optimised code only between calls.
const CHUNK = 1 << 14;

const CODE_SECTION = 10;

/**
 * Where the instructions end. What follows is data, in which 0x20 is a space.
 * @param {Uint8Array} bytes
 */
function endOfCode(bytes) {
  let at = 8;
  for (let section = 0; section !== CODE_SECTION && at < bytes.length; ) {
    section = bytes[at++];
    let size = 0;
    for (let shift = 0; shift === 0 || bytes[at - 1] >= 0x80; shift += 7)
      size |= (bytes[at++] & 0x7f) << shift;
    at += size;
  }
  return at;
}

/**
 * The text of a stream, and its bytes from the commonest on.
 * @param {number[]} bytes
 */
function spell(bytes) {
  const counts = new Array(256).fill(0);
  for (const byte of bytes) counts[byte]++;
  const ranked = [...counts.keys()].sort((a, b) => counts[b] - counts[a]);
  const spelling = new Map(
    ranked.map((byte, rank) => [
      byte,
      PREFIXES[Math.floor(rank / DIGITS.length)] + DIGITS[rank % DIGITS.length],
    ]),
  );
  const table = new Array(PREFIXES.length << 7).fill(0);
  for (const [byte, text] of spelling) {
    table[(PREFIXES.indexOf(text.slice(0, -1)) << 7) + text.charCodeAt(text.length - 1)] = byte;
  }
  return { text: bytes.map((byte) => spelling.get(byte)).join(""), table };
}

async function unpacker() {
  const source = "scripts/lib/unpack.wat";
  const file = await cached("unpack.wasm", { settings: [], files: [source] }, (output) =>
    run(bin("wasm-as"), [source, "-o", output]),
  );
  return [...fs.readFileSync(file)];
}

/**
 * The source of `wasmBytes`, a function that returns `bytes`.
 * @param {Uint8Array} bytes
 */
export async function embed(bytes) {
  const end = endOfCode(bytes);
  /** @type {number[][]} */
  const streams = STREAMS.map(() => []);
  let now = INSTRUCTION;
  for (const [at, byte] of bytes.entries()) {
    const { stream, next } = STATES[at < end ? now : DATA];
    streams[stream].push(byte);
    now = next(byte);
  }
  const parts = streams.map(spell);
  const tables = parts.flatMap(({ table }) => table);
  const states = STATES.flatMap(({ stream, next }) => [
    stream,
    ...Array.from({ length: 256 }, (_, byte) => next(byte)),
  ]);

  // The unpacker's memory: the cursors, the two tables, the text, and the bytes.
  const tablesAt = 4 * parts.length;
  const statesAt = tablesAt + tables.length;
  const textAt = statesAt + states.length;
  let bytesAt = textAt;
  const cursors = parts.map(({ text }) => (bytesAt += text.length) - text.length);
  const dataAt = bytesAt + end;
  const bytesEnd = bytesAt + bytes.length;

  return `export function wasmBytes(): Uint8Array<ArrayBuffer> {
  const memory = new WebAssembly.Memory({ initial: ${Math.ceil(bytesEnd / 65536)} });
  const heap = new Uint8Array(memory.buffer);
  new Int32Array(memory.buffer).set([${cursors}]);
  heap.set([${[...tables, ...states]}], ${tablesAt});
  new TextEncoder().encodeInto("${parts.map(({ text }) => text).join("")}", heap.subarray(${textAt}));
  const module = new WebAssembly.Module(new Uint8Array([${await unpacker()}]));
  const unpack = new WebAssembly.Instance(module, { js: { memory } }).exports.unpack as CallableFunction;
  for (let to = ${bytesAt}, state = ${INSTRUCTION}; to < ${dataAt}; to += ${CHUNK})
    state = unpack(${[tablesAt, statesAt]}, to, Math.min(to + ${CHUNK}, ${dataAt}), state);
  unpack(${[tablesAt, statesAt, dataAt, bytesEnd, DATA]});
  return heap.slice(${bytesAt}, ${bytesEnd});
}
`;
}

// Writes a TypeScript module that holds the WebAssembly binary as ASCII text, in a form that gzips
// to less than the binary does.
//
// Base64 shifts bytes across characters, which hides repeats from gzip. Here a byte always has the
// same spelling: one character for the commonest, and a prefix and a character for the others. And
// the operands of the commonest instructions go to streams of their own, which leaves longer repeats
// among the rest.
//
// Measured against the alternatives: base64 is 67 KB larger gzipped, and inflating it with a library
// starts 20 ms later.
import fs from "node:fs";
import { cached } from "./cache.js";
import { bin, run } from "./run.js";

const PREFIXES = ["", " ", "!"];
const FIRST_DIGIT = 0x23;

// Left out: the backslash, which needs escaping, and "<", which could close an inline script.
const DIGITS = Array.from({ length: 0x7f - FIRST_DIGIT }, (_, i) =>
  String.fromCharCode(FIRST_DIGIT + i),
).filter((digit) => !"\\<".includes(digit));

// After one of these bytes in stream 0, a LEB128 number is in this stream. No instruction is parsed: a
// byte that only looks like an opcode does no harm, since unpack.wat follows the same rule.
const OPCODES = [[], [0x20, 0x21, 0x22], [0x41], [0x10], [0x0c, 0x0d]];

// At 256 times a stream plus a byte of it, the stream of the next byte.
const NEXT_STREAM = OPCODES.flatMap((_, stream) =>
  Array.from({ length: 256 }, (_, byte) => {
    if (stream > 0) return byte < 0x80 ? 0 : stream;
    return Math.max(
      0,
      OPCODES.findIndex((opcodes) => opcodes.includes(byte)),
    );
  }),
);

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
  const streams = OPCODES.map(() => []);
  let stream = 0;
  for (const byte of bytes.subarray(0, end)) {
    streams[stream].push(byte);
    stream = NEXT_STREAM[(stream << 8) + byte];
  }
  const parts = [...streams, [...bytes.subarray(end)]].map(spell);
  const tables = parts.flatMap(({ table }) => table);

  // The unpacker's memory: the cursors, the two tables, the text, and the bytes.
  const tablesAt = 4 * parts.length;
  const nextStreamAt = tablesAt + tables.length;
  const textAt = nextStreamAt + NEXT_STREAM.length;
  let bytesAt = textAt;
  const cursors = parts.map(({ text }) => (bytesAt += text.length) - text.length);
  const bytesEnd = bytesAt + bytes.length;

  return `export function wasmBytes(): Uint8Array<ArrayBuffer> {
  const memory = new WebAssembly.Memory({ initial: ${Math.ceil(bytesEnd / 65536)} });
  const heap = new Uint8Array(memory.buffer);
  new Int32Array(memory.buffer).set([${cursors}]);
  heap.set([${[...tables, ...NEXT_STREAM]}], ${tablesAt});
  new TextEncoder().encodeInto("${parts.map(({ text }) => text).join("")}", heap.subarray(${textAt}));
  const module = new WebAssembly.Module(new Uint8Array([${await unpacker()}]));
  const unpack = new WebAssembly.Instance(module, { js: { memory } }).exports.unpack as CallableFunction;
  unpack(${[tablesAt, nextStreamAt, bytesAt, bytesAt + end, bytesEnd, streams.length]});
  return heap.slice(${bytesAt}, ${bytesEnd});
}
`;
}

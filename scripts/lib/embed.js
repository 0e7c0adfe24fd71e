// Writes a TypeScript module that holds the WebAssembly binary as ASCII text, in a form that gzips
// to less than the binary does.
//
// Base64 shifts bytes across characters, which hides repeats from gzip. Here a byte always has the
// same spelling: one character for the commonest, and a prefix and a character for the others. And
// the operands of the commonest instructions go to lanes of their own, which leaves longer repeats
// among the rest.

const PREFIXES = ["", " ", "!"];
const FIRST_DIGIT = 0x23;

// Left out: the backslash, which needs escaping, and "<", which could close an inline script.
const DIGITS = Array.from({ length: 0x7f - FIRST_DIGIT }, (_, i) =>
  String.fromCharCode(FIRST_DIGIT + i),
).filter((digit) => !"\\<".includes(digit));

// After one of these bytes in lane 0, a LEB128 number is in this lane. No instruction is parsed: a
// byte that only looks like an opcode does no harm, since the decoder follows the same rule.
const OPCODES = [[], [0x20, 0x21, 0x22], [0x41], [0x10], [0x0c, 0x0d]];

// At 256 times a lane plus a byte of it, the lane of the next byte.
const NEXT_LANE = OPCODES.flatMap((_, lane) =>
  Array.from({ length: 256 }, (_, byte) => {
    if (lane > 0) return byte < 0x80 ? 0 : lane;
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
 * The text of a lane, and its bytes from the commonest on.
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

/**
 * The source of `wasmBytes`, a function that returns `bytes`.
 * @param {Uint8Array} bytes
 */
export function embed(bytes) {
  const end = endOfCode(bytes);
  /** @type {number[][]} */
  const lanes = OPCODES.map(() => []);
  let lane = 0;
  for (const byte of bytes.subarray(0, end)) {
    lanes[lane].push(byte);
    lane = NEXT_LANE[(lane << 8) + byte];
  }
  const parts = [...lanes, [...bytes.subarray(end)]].map(spell);
  const starts = parts.map((_, i) =>
    parts.slice(0, i).reduce((sum, { text }) => sum + text.length, 0),
  );

  return `export function wasmBytes(): Uint8Array<ArrayBuffer> {
  const text = new TextEncoder().encode("${parts.map(({ text }) => text).join("")}");
  const tables = new Uint8Array([${parts.flatMap(({ table }) => table)}]);
  const nextLane = new Uint8Array([${NEXT_LANE}]);
  const cursors = new Int32Array([${starts}]);
  const bytes = new Uint8Array(${bytes.length});
  for (let lane = 0, to = 0; to < ${bytes.length}; to++) {
    if (to >= ${end}) lane = ${lanes.length};
    let code = text[cursors[lane]++];
    if (code < ${FIRST_DIGIT}) code = ((code - 31) << 7) + text[cursors[lane]++];
    bytes[to] = tables[lane * ${PREFIXES.length << 7} + code];
    if (to < ${end}) lane = nextLane[(lane << 8) + bytes[to]];
  }
  return bytes;
}
`;
}

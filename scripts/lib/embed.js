// Writes a TypeScript module that holds the WebAssembly binary as ASCII text.
//
// Base64 shifts bytes across characters, which hides repeats from gzip. Here a byte always has the
// same spelling: one character for the commonest, and a prefix and a character for the others.

const PREFIXES = ["", " ", "!"];
const FIRST_DIGIT = 0x23;

// Left out: the backslash, which needs escaping, and "<", which could close an inline script.
const DIGITS = Array.from({ length: 0x7f - FIRST_DIGIT }, (_, i) =>
  String.fromCharCode(FIRST_DIGIT + i),
).filter((digit) => !"\\<".includes(digit));

/** @param {Uint8Array} bytes */
function byFrequency(bytes) {
  const tally = Array.from({ length: 256 }, (_, byte) => ({ byte, count: 0 }));
  for (const byte of bytes) tally[byte].count++;
  return tally.sort((a, b) => b.count - a.count).map(({ byte }) => byte);
}

/**
 * The source of `wasmBytes`, a function that returns `bytes`.
 * @param {Uint8Array} bytes
 */
export function embed(bytes) {
  const spelling = new Array(256);
  const table = new Array(PREFIXES.length << 7).fill(0);
  byFrequency(bytes).forEach((byte, rank) => {
    const page = Math.floor(rank / DIGITS.length);
    const digit = DIGITS[rank % DIGITS.length];
    spelling[byte] = PREFIXES[page] + digit;
    table[(page << 7) + digit.charCodeAt(0)] = byte;
  });

  return `export function wasmBytes(): Uint8Array<ArrayBuffer> {
  const text = "${Array.from(bytes, (byte) => spelling[byte]).join("")}";
  const table = new Uint8Array([${table}]);
  const bytes = new Uint8Array(${bytes.length});
  for (let from = 0, to = 0; to < ${bytes.length}; to++) {
    let code = text.charCodeAt(from++);
    if (code < ${FIRST_DIGIT}) code = ((code - 31) << 7) + text.charCodeAt(from++);
    bytes[to] = table[code] as number;
  }
  return bytes;
}
`;
}

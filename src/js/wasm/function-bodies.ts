// Finding functions in the core's own binary, for the compiler to copy from.

const SECTIONS = { import: 2, element: 9, code: 10 };
const HEADER_BYTES = 8;

/** The locals and instructions of each function in a module's table, by its index there. */
export function tableBodies(binary: Uint8Array): Uint8Array[] {
  let at = HEADER_BYTES;
  const number = () => {
    let value = 0;
    for (let shift = 0; ; shift += 7) {
      value |= (binary[at] & 0x7f) << shift;
      if (binary[at++] < 0x80) return value;
    }
  };
  const sized = () => {
    const length = number();
    return binary.subarray(at, (at += length));
  };
  const starts: number[] = [];
  while (at < binary.length) starts[binary[at++]] = sized().byteOffset;

  // Each import but the memory is a function, and those are numbered first.
  at = starts[SECTIONS.import];
  const imported = number() - 1;
  at = starts[SECTIONS.code];
  const bodies = Array.from({ length: number() }, sized);

  // The linker writes one segment: its count, its flags, `i32.const first end`, and the functions.
  at = starts[SECTIONS.element] + 3;
  const table: Uint8Array[] = new Array(number());
  at++;
  for (let count = number(); count > 0; count--) table.push(bodies[number() - imported]);
  return table;
}

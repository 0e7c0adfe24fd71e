// Ways to damage a model's files. Each takes the bytes and a list of changes, which are
// `{place, step, other}`: any three natural numbers.
import { BinaryReader, BinaryWriter, WireType } from "@bufbuild/protobuf/wire";

/** Adds `step` to some bytes. */
export function changeBytes(bytes, changes) {
  const copy = bytes.slice();
  for (const { place, step } of changes) copy[place % copy.length] += step;
  return copy;
}

function maskedCrc32c(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return (((~crc >>> 15) | (~crc << 17)) + 0xa282ead8) >>> 0;
}

/** The same in the entries of a checkpoint's index, with the checksum mended so that they are read. */
export function changeEntries(index, changes) {
  // The first block ends with its checksum, where the block that the footer names first begins.
  const end = new BinaryReader(index.subarray(-48)).uint32() - 4;
  const copy = index.slice();
  copy.set(changeBytes(index.subarray(0, end), changes));
  new DataView(copy.buffer).setUint32(end, maskedCrc32c(copy.subarray(0, end)), true);
  return copy;
}

/** An index of one block of entries, with that block as `compress` makes it, and marked as Snappy's. */
export function compressIndex(index, compress) {
  const sizes = new BinaryReader(index.subarray(-48));
  const [emptyStart, emptyLength] = [sizes.uint32(), sizes.uint32()];
  const file = new BinaryWriter();
  let end = 0;
  const append = (block, type) => {
    const typed = Uint8Array.of(...block, type);
    const handle = new BinaryWriter().uint32(end).uint32(block.length).finish();
    file.raw(typed).fixed32(maskedCrc32c(typed));
    end += typed.length + 4;
    return handle;
  };
  const entries = append(compress(index.subarray(0, emptyStart - 5)), 1);
  const footer = new Uint8Array(40);
  footer.set([
    ...append(index.subarray(emptyStart, emptyStart + emptyLength), 0),
    // One entry, with the last possible key, and one restart.
    ...append([0, 1, entries.length, 255, ...entries, 0, 0, 0, 0, 1, 0, 0, 0], 0),
  ]);
  return file.raw(footer).raw(index.subarray(-8)).finish();
}

/** The fields of a message, with those of whatever also reads as one. `kind` is a field's path. */
function parse(bytes, path = "") {
  const reader = new BinaryReader(bytes);
  const fields = [];
  while (reader.pos < reader.len) {
    const [number, wire] = reader.tag();
    const field = { number, wire, kind: `${path}/${number}` };
    if (wire === WireType.LengthDelimited) {
      field.bytes = reader.bytes();
      try {
        const inner = parse(field.bytes, field.kind);
        if (Buffer.compare(serialize(inner), field.bytes) === 0) field.fields = inner;
      } catch {
        // It is text, or other bytes.
      }
    } else field.bytes = reader.skip(wire, number);
    fields.push(field);
  }
  return fields;
}

function serialize(fields) {
  const writer = new BinaryWriter();
  for (const { number, wire, bytes, fields: inner } of fields) {
    writer.tag(number, wire);
    if (wire === WireType.LengthDelimited) writer.bytes(inner ? serialize(inner) : bytes);
    else writer.raw(bytes);
  }
  return writer.finish();
}

const everyField = (siblings) =>
  siblings.flatMap((field) => [{ field, siblings }, ...everyField(field.fields ?? [])]);

const NUMBERS = [0n, 1n, 2n, 7n, 9n, 20n, 21n, -1n, -2n, 1000n, 2n ** 31n, 2n ** 53n, -(2n ** 63n)];

/**
 * Drops, repeats or replaces fields of a protocol buffer, which stays well formed. So it reaches
 * what changed bytes seldom do: a node with too few inputs, or with another node's op.
 */
export function changeFields(bytes, changes) {
  const message = parse(bytes);
  const all = everyField(message);
  for (const { place, step, other } of changes) {
    const { field, siblings } = all[place % all.length];
    const at = siblings.indexOf(field);
    if (step % 4 === 0) siblings.splice(at, 1);
    else if (step % 4 === 1) siblings.splice(at, 0, field);
    else if (field.wire === WireType.Varint) {
      field.bytes = new BinaryWriter().int64(NUMBERS[other % NUMBERS.length]).finish();
    } else {
      const alike = all.filter((item) => item.field.kind === field.kind);
      Object.assign(field, { fields: undefined }, alike[other % alike.length].field);
    }
  }
  return serialize(message);
}

const JSON_VALUES = [
  null,
  true,
  -1,
  0.5,
  2 ** 53,
  "",
  "-7",
  "x:9",
  "__proto__",
  "DT_STRING",
  [],
  {},
  [[]],
];

/** Drops or replaces values of a JSON file, which stays well formed. */
export function changeJson(bytes, changes) {
  const placesIn = (value) =>
    Object.entries(typeof value === "object" ? (value ?? {}) : {}).flatMap(([key, item]) => [
      { owner: value, key, text: JSON.stringify(item) },
      ...placesIn(item),
    ]);
  const json = JSON.parse(bytes);
  const all = placesIn(json);
  for (const { place, step, other } of changes) {
    const { owner, key } = all[place % all.length];
    const alike = all.filter((each) => each.key === key);
    if (step % 3 === 1) owner[key] = JSON.parse(alike[other % alike.length].text);
    else if (step % 3 !== 0) owner[key] = structuredClone(JSON_VALUES[other % JSON_VALUES.length]);
    else if (Array.isArray(owner)) owner.splice(key, 1);
    else delete owner[key];
  }
  return Buffer.from(JSON.stringify(json));
}

export const message = (...fields) =>
  fields
    .reduce((writer, [number, value]) => {
      if (typeof value === "number") return writer.tag(number, WireType.Varint).int32(value);
      return writer.tag(number, WireType.LengthDelimited).bytes(Buffer.from(value));
    }, new BinaryWriter())
    .finish();

/**
 * A TensorFlow 1 model whose signature `f` gives the first output of one node, which has no
 * attributes. Its inputs are constants of zeros, each given as `[number of its dtype, ...shape]`.
 */
export function modelOfOneNode(op, inputs, outputDType = 1) {
  const entry = (key, value) => message([1, key], [2, value]);
  const constants = inputs.map(([dtype, ...shape], i) => {
    const tensor = message([1, dtype], [2, message(...shape.map((n) => [2, message([1, n])]))]);
    const attrs = [entry("value", message([8, tensor])), entry("dtype", message([6, dtype]))];
    return message([1, `x${i}`], [2, "Const"], ...attrs.map((attr) => [5, attr]));
  });
  const node = message([1, "y"], [2, op], ...inputs.map((_, i) => [3, `x${i}`]));
  const graph = message(...[...constants, node].map((item) => [1, item]));
  const signature = message([
    2,
    entry("y", message([1, "y:0"], [2, outputDType], [3, message([3, 1])])),
  ]);
  const meta = message([2, graph], [5, entry("f", signature)]);
  return new Map([["saved_model.pb", message([2, meta])]]);
}

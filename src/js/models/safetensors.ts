// Safetensors: the length of a header in 8 bytes, the header in JSON, and the tensors' elements end to end.
import { DefunError, type DType, type Tensor, type TensorLike, tensor } from "../index.js";
import {
  checkOptions,
  describe,
  invalid,
  isMap,
  isPlainObject,
  sizeOf,
  toValue,
} from "../internal.js";
import type { Source } from "../saved-model/index.js";
import {
  checkLimit,
  damaged,
  headOf,
  headText,
  LIMITS,
  type ModelFile,
  type ModelFiles,
  noModel,
  numbersIn,
  type OtherFormats,
  rawBytes,
  reading,
  type ReadOptions,
  typeNumber,
  widthOf,
} from "../saved-model/internal.js";

const DTYPES = new Map([
  ["F64", "float64"],
  ["F32", "float32"],
  ["F16", "float16"],
  ["BF16", "bfloat16"],
  ["C64", "complex64"],
  ["I64", "int64"],
  ["U64", "uint64"],
  ["I32", "int32"],
  ["U32", "uint32"],
  ["I16", "int16"],
  ["U16", "uint16"],
  ["I8", "int8"],
  ["U8", "uint8"],
  ["BOOL", "bool"],
]);

const LENGTH_BYTES = 8;
/** The limit of the format's own library. */
const HEADER_BYTES = 100_000_000;
const METADATA = "__metadata__";

export const SAFETENSORS_PATH = /\.safetensors$/i;
export const SAFETENSORS_START = /^.{4}\0{4}\{/s;

const FORMAT: OtherFormats = {
  usualNames: ["model.safetensors"],
  recognises: (bytes) => SAFETENSORS_START.test(headText(bytes)),
  async find(folder, paths) {
    const found = paths.filter((path) => SAFETENSORS_PATH.test(path));
    if (found.length > 0) return found;
    throw noModel(folder, paths, "safetensors file", "Give one whose name ends in .safetensors.");
  },
};

const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((size) => Number.isSafeInteger(size) && size >= 0);

const isTexts = (value: unknown): value is Record<string, string> =>
  isPlainObject(value) && Object.values(value).every((text) => typeof text === "string");

interface Header {
  file: ModelFile;
  /** Where in the file the elements start. */
  start: number;
  metadata: Record<string, string>;
  tensors: Record<string, unknown>;
}

async function readHeader(files: ModelFiles): Promise<Header> {
  const name = files.describe(files.main);
  const file = await files.require(files.main);
  const head = await headOf(file);
  if (!FORMAT.recognises(head)) {
    const cure =
      "In PyTorch, write one with safetensors.torch.save_file(model.state_dict(), path).";
    throw await files.blame(files.main, file, invalid(`${name} is no safetensors file. ${cure}`));
  }
  const length = new DataView(head.buffer, head.byteOffset).getUint32(0, true);
  const start = LENGTH_BYTES + length;
  if (start > file.size) throw damaged(name, `it ends inside its header of ${length} bytes`);
  checkLimit(`The header of ${name}`, length, HEADER_BYTES);
  const json = await file.read(LENGTH_BYTES, length);
  let parsed: Record<string, unknown>;
  try {
    parsed = JSON.parse(new TextDecoder("utf-8", { fatal: true }).decode(json));
  } catch {
    throw damaged(name, "its header is not JSON");
  }
  const { [METADATA]: given, ...tensors } = parsed;
  const metadata = given ?? {};
  if (!isTexts(metadata)) throw damaged(name, "its metadata are not all strings");
  return { file, start, metadata, tensors };
}

interface Entry {
  name: string;
  dtype: string;
  shape: number[];
  begin: number;
  end: number;
}

function toEntry(file: string, name: string, fields: unknown): Entry {
  const { dtype: code, shape, data_offsets: offsets } = Object(fields);
  if (typeof code !== "string" || !isSizes(shape) || !isSizes(offsets) || offsets.length !== 2) {
    throw damaged(file, `${describe(name)} lacks a valid dtype, shape or data_offsets`);
  }
  const dtype = DTYPES.get(code);
  if (!dtype) {
    const what = `${describe(name)} in ${file} has the dtype ${describe(code)}, which defun does not read`;
    throw new DefunError("Unimplemented", `${what}. Save it as float32, float16 or bfloat16.`);
  }
  const [begin, end] = offsets;
  if (end - begin !== sizeOf(shape) * widthOf(typeNumber(dtype))) {
    throw damaged(
      file,
      `${describe(name)} has ${end - begin} bytes, which do not fit its dtype and shape`,
    );
  }
  checkLimit(`${describe(name)} in ${file}`, end - begin, LIMITS.bytes);
  return { name, dtype, shape, begin, end };
}

/** The tensors, in the order of the file. They must fill it exactly, so they can ask for no more memory than it has. */
function entriesOf(name: string, { file, start, tensors }: Header): Entry[] {
  const entries = Object.entries(tensors).map(([key, fields]) => toEntry(name, key, fields));
  entries.sort((a, b) => a.begin - b.begin || a.end - b.end);
  let filled = 0;
  for (const entry of entries) {
    if (entry.begin !== filled) {
      const fault = entry.begin < filled ? "overlaps the tensor" : "leaves a gap";
      throw damaged(name, `${describe(entry.name)} ${fault} before it`);
    }
    filled = entry.end;
  }
  if (start + filled === file.size) return entries;
  throw damaged(name, `it has ${file.size} bytes, and its header describes ${start + filled}`);
}

function toTensor(file: string, { name, dtype, shape }: Entry, bytes: Uint8Array): Tensor {
  const elements = numbersIn(typeNumber(dtype), bytes);
  try {
    if (dtype === "uint64" && elements.some((value) => value < 0))
      throw new Error("a value does not fit int64");
    const kept = dtype === "bool" || dtype === "complex64" ? dtype : undefined;
    return tensor(elements, { shape, dtype: kept, copy: elements.buffer === bytes.buffer });
  } catch (error) {
    throw invalid(`${describe(name)} in ${file} cannot be a tensor: ${(error as Error).message}`);
  }
}

function open<T>(
  label: string,
  source: Source,
  options: ReadOptions,
  read: (files: ModelFiles) => Promise<T>,
): Promise<T> {
  checkOptions(label, options, ["fetch", "signal", "onProgress"]);
  return reading(label, source, options, read, FORMAT);
}

/**
 * The tensors of a safetensors file, by name. `source` is as for `load`. A dtype that defun lacks
 * becomes the next wider: F16 and BF16 float32; I8, I16 and U16 int32; U32 and U64 int64.
 */
export async function readSafetensors(
  source: Source,
  options: ReadOptions = {},
): Promise<Record<string, Tensor>> {
  return open("readSafetensors", source, options, async (files) => {
    const name = files.describe(files.main);
    const header = await readHeader(files);
    const { file, start } = header;
    const entries = entriesOf(name, header);
    if (!files.isServed) files.expect(file.size - start);
    const tensors = [];
    for (const entry of entries) {
      const bytes = await file.read(start + entry.begin, entry.end - entry.begin);
      tensors.push([entry.name, toTensor(name, entry, bytes)]);
    }
    return Object.fromEntries(tensors);
  });
}

/** The texts that the header of a safetensors file has beside its tensors. */
export async function readSafetensorsMetadata(
  source: Source,
  options: ReadOptions = {},
): Promise<Record<string, string>> {
  return open(
    "readSafetensorsMetadata",
    source,
    options,
    async (files) => (await readHeader(files)).metadata,
  );
}

const codeOf = (dtype: DType) => [...DTYPES].find(([, name]) => name === dtype)?.[0];

/** The bytes of a safetensors file with these tensors or variables. */
export function toSafetensors(
  tensors: Readonly<Record<string, TensorLike>> | ReadonlyMap<string, TensorLike>,
  options: { metadata?: Readonly<Record<string, string>> } = {},
): Uint8Array<ArrayBuffer> {
  const label = "toSafetensors";
  checkOptions(label, options, ["metadata"]);
  const { metadata } = options;
  if (metadata !== undefined && !isTexts(metadata)) {
    const entries = isPlainObject(metadata) ? Object.entries(metadata) : [];
    const odd = entries.find(([, value]) => typeof value !== "string");
    const got = odd ? `${describe(odd[1])} for ${describe(odd[0])}` : describe(metadata);
    throw invalid(`${label}: metadata must be an object of strings, got ${got}`);
  }
  if (!isMap(tensors) && !isPlainObject(tensors)) {
    throw invalid(
      `${label}: expected an object of tensors by name, such as nn.namedVariables(model), got ${describe(tensors)}`,
    );
  }
  const parts = Array.from(isMap(tensors) ? tensors : Object.entries(tensors), ([name, given]) => {
    if (typeof name !== "string" || name === METADATA)
      throw invalid(`${label}: ${describe(name)} cannot name a tensor`);
    const value = toValue(given, `${label}: ${describe(name)}`);
    const dtype = codeOf(value.dtype);
    if (!dtype)
      throw invalid(
        `${label}: the format has no dtype for ${describe(name)}, which is ${describe(value)}`,
      );
    return {
      name,
      dtype,
      shape: value.shape,
      bytes: rawBytes(value.view()),
      width: widthOf(typeNumber(value.dtype)),
    };
  });
  // With the widest first, and the header padded, each tensor is aligned.
  parts.sort((a, b) => b.width - a.width);
  let size = 0;
  const entries = parts.map(({ name, dtype, shape, bytes }) => [
    name,
    { dtype, shape, data_offsets: [size, (size += bytes.length)] },
  ]);
  const json = new TextEncoder().encode(
    JSON.stringify({ [METADATA]: metadata, ...Object.fromEntries(entries) }),
  );
  const length = Math.ceil(json.length / LENGTH_BYTES) * LENGTH_BYTES;
  let at = LENGTH_BYTES + length;
  checkLimit(`${label}: the file`, at + size, LIMITS.bytes);

  const file = new Uint8Array(at + size);
  new DataView(file.buffer).setUint32(0, length, true);
  file.fill(" ".charCodeAt(0), LENGTH_BYTES, at).set(json, LENGTH_BYTES);
  for (const { bytes } of parts) {
    file.set(bytes, at);
    at += bytes.length;
  }
  return file;
}

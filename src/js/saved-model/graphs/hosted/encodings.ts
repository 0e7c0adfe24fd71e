// Bytes in other forms.
import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import { Gunzip, Unzlib } from "fflate";
import type { Tensor } from "../../../index.js";
import { invalid } from "../../../internal.js";
import { typeNumber } from "../../format/dtypes.js";
import { checkLimit, decoding, LIMITS } from "../../format/limits.js";
import { bytesOf, text } from "../../format/protobuf.js";
import type { RawTensor } from "../../format/values.js";
import { integersOf, mapStrings, type StringMaker, specWith, stringsOf } from "./elements.js";
import type { HostedOps } from "./hosted-op.js";

/** TensorFlow takes only the URL-safe alphabet, with whole padding or none. */
function fromBase64(bytes: Uint8Array): Uint8Array {
  const given = text(bytes);
  const digits = given.length % 4 === 0 ? given.replace(/==?$/, "") : given;
  if (/[^\w-]/.test(digits)) {
    throw invalid("a character is not of URL-safe base64, which has - and _ in place of + and /");
  }
  if (digits.length % 4 === 1) throw invalid("a string's length is not that of any base64");
  return base64Decode(digits);
}

/** The first `length` bytes of each string, with zeros after a shorter one. */
function bytesIn(input: RawTensor, length: number): RawTensor[] {
  if (length < 0) throw invalid(`the length cannot be negative, got ${length}`);
  const strings = stringsOf(input);
  checkLimit("a result", strings.length * length, LIMITS.hostedBytes);
  const elements = new Uint8Array(strings.length * length);
  for (const [i, string] of strings.entries()) elements.set(string.subarray(0, length), i * length);
  return [{ dtype: "uint8", shape: [...input.shape, length], elements }];
}

/** A rewrite makes any other `out_type` of these bytes. */
const byteRows = (x: Tensor) => ({
  attrs: { out_type: { type: typeNumber("uint8") } },
  outputs: { output: specWith("uint8", x.dims && [...x.dims, -1]) },
});

const INFLATERS = new Map([
  ["ZLIB", Unzlib],
  ["GZIP", Gunzip],
] as [string, new (receive: (part: Uint8Array) => void) => Pick<Unzlib, "push">][]);

// Deflate packs about 1,000 bytes into one at most, so each step gives 16 MiB at most.
const STEP = 2 ** 14;

function inflated(method: string, bytes: Uint8Array, maker: StringMaker): Uint8Array {
  const Inflater = INFLATERS.get(method);
  if (!Inflater) throw invalid('the compression must be "", "ZLIB" or "GZIP"');
  const parts: Uint8Array[] = [];
  let length = 0;
  const inflater = new Inflater((part) => {
    checkLimit("a result", (length += part.length), LIMITS.hostedBytes, "bytes or more");
    parts.push(part);
  });
  for (let at = 0; at < bytes.length; at += STEP) {
    decoding(() => inflater.push(bytes.subarray(at, at + STEP), at + STEP >= bytes.length));
  }
  return maker.join(parts);
}

export const encodings: HostedOps = {
  DecodeCompressed(node, x) {
    const method = node.text("compression_type");
    return mapStrings(x, (bytes, maker) => (method ? inflated(method, bytes, maker) : bytes));
  },
  DecodeRaw: (_, x) => ({
    inputs: [specWith("string")],
    ...byteRows(x),
    kernel(input) {
      const length = stringsOf(input)[0]?.length ?? 0;
      const odd = stringsOf(input).find((string) => string.length !== length);
      if (odd) throw invalid(`the strings must be of one length, got ${length} and ${odd.length}`);
      return bytesIn(input, length);
    },
  }),
  DecodePaddedRaw: (_, x) => ({
    inputs: [specWith("string"), specWith("int32", [])],
    ...byteRows(x),
    kernel: (input, length) => bytesIn(input, integersOf(length)[0]),
  }),
  DecodeBase64: (_, x) => mapStrings(x, fromBase64),
  EncodeBase64: (node, x) =>
    mapStrings(x, (bytes) => {
      const digits = base64Encode(bytes, "url");
      return bytesOf(node.attr("pad").b ? digits.padEnd((digits.length + 3) & ~3, "=") : digits);
    }),
};

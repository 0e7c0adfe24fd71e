// Bytes in other forms.
import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import { invalid } from "../../../internal.js";
import { bytesOf, text } from "../../format/protobuf.js";
import type { HostedOps } from "./hosted-op.js";
import { mapStrings } from "./strings.js";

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

export const encodings: HostedOps = {
  DecodeBase64: (_, x) => mapStrings(x, fromBase64),
  EncodeBase64: (node, x) =>
    mapStrings(x, (bytes) => {
      const digits = base64Encode(bytes, "url");
      return bytesOf(node.attr("pad").b ? digits.padEnd((digits.length + 3) & ~3, "=") : digits);
    }),
};

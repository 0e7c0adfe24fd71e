// The page's counterpart of examples/lib/digits.js. It reads what plugins/digits.ts packed.
import { fetchFromSite } from "./site.ts";

export async function readDigits(): Promise<Uint8Array[]> {
  const { body } = await fetchFromSite("digits.bin");
  const unzipped = body!.pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unzipped).arrayBuffer();
  const lengths = new Uint32Array(buffer, 0, 10);
  let end = lengths.byteLength;
  return Array.from(lengths, (length) => new Uint8Array(buffer, (end += length) - length, length));
}

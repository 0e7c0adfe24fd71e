// The page's counterpart of examples/lib/digits.js. It reads what plugins/digits.ts packed.
let site = "";

/** `url` is that of the page. */
export function setSite(url: string): void {
  site = url;
}

export async function readDigits(): Promise<Uint8Array[]> {
  const response = await fetch(new URL("digits.bin", site));
  if (!response.ok || !response.body) {
    throw new Error(`Could not load the digits from ${response.url}: status ${response.status}`);
  }
  const unzipped = response.body.pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(unzipped).arrayBuffer();
  const lengths = new Uint32Array(buffer, 0, 10);
  let end = lengths.byteLength;
  return Array.from(lengths, (length) => new Uint8Array(buffer, (end += length) - length, length));
}

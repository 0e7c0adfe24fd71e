// Code in the fragment of a URL: deflated, then in base64url. A browser sends no fragment to a server.

const PREFIX = "#code=";
const MAX_LENGTH = 1_000_000;

export async function toLink(code: string): Promise<string> {
  const deflated = new Blob([code]).stream().pipeThrough(new CompressionStream("deflate-raw"));
  const bytes = new Uint8Array(await new Response(deflated).arrayBuffer());
  const base64 = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  const text = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return location.origin + location.pathname + PREFIX + text;
}

/** Undefined if the fragment holds no code. Throws if it is damaged or too long. */
export async function fromFragment(fragment: string): Promise<string | undefined> {
  if (!fragment.startsWith(PREFIX)) return undefined;
  const binary = atob(fragment.slice(PREFIX.length).replaceAll("-", "+").replaceAll("_", "/"));
  const reader = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))])
    .stream()
    .pipeThrough(new DecompressionStream("deflate-raw"))
    .pipeThrough(new TextDecoderStream())
    .getReader();
  let code = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    code += part.value;
    if (code.length > MAX_LENGTH) throw new RangeError("The code is too long");
  }
  return code;
}

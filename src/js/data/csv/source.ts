// The text of a CSV file, wherever that is.
import { DefunError } from "../../index.js";
import {
  describe,
  invalid,
  isArrayBuffer,
  isBlob,
  isPlainObject,
  isUint8Array,
  isUrl,
  readFile,
} from "../../internal.js";

/** Its text or bytes; a `File`, or in Node a path; or its address. */
export type CsvSource =
  | { text: string | Uint8Array | ArrayBuffer }
  | { file: string | URL | Blob }
  | { url: string | URL };

export const LABEL = "Dataset.fromCsv";

type Content = string | Uint8Array | ArrayBuffer;

async function download(url: string | URL, label: string): Promise<ArrayBuffer> {
  const failed = (cause: unknown): never => {
    const cure = "check the address, and in a browser that the server allows this page (CORS)";
    throw new DefunError("FailedPrecondition", `${label}: it could not be fetched; ${cure}`, {
      cause,
    });
  };
  const response = await fetch(url).catch(failed);
  const isPage = response.headers.get("content-type")?.startsWith("text/html");
  if (response.ok && !isPage) return response.arrayBuffer().catch(failed);
  await response.body?.cancel();
  if (response.ok) {
    throw new DefunError(
      "DataLoss",
      `${label}: the server sent an HTML page. Check that the address leads to the raw file; if ` +
        "it does, fetch it yourself and give its {text}",
    );
  }
  const code = response.status < 500 ? "NotFound" : "FailedPrecondition";
  throw new DefunError(code, `${label}: the server answered ${response.status}`);
}

async function open(source: CsvSource): Promise<[label: string, content: Content]> {
  const given: Record<string, unknown> = isPlainObject(source) ? source : {};
  const kind = Object.keys(given).join(", ");
  const value = given[kind];
  const isName = typeof value === "string" || isUrl(value);
  if (
    kind === "text" &&
    (typeof value === "string" || isUint8Array(value) || isArrayBuffer(value))
  ) {
    return [LABEL, value];
  }
  if (kind === "file" && isBlob(value)) {
    return ["name" in value ? `${LABEL}: ${value.name}` : LABEL, await value.arrayBuffer()];
  }
  if (kind === "file" && isName) return [`${LABEL}: ${value}`, readFile(value, LABEL)];
  if (kind === "url" && isName) {
    // The rest of an address may hold a password or a token.
    const label = `${LABEL}: ${/([^/@,]*?)([?#,].*)?$/s.exec(String(value))![1]}`;
    return [label, await download(value, label)];
  }
  const got =
    kind in given ? `{${kind}: ${describe(value)}}` : kind ? `{${kind}}` : describe(source);
  throw invalid(
    `${LABEL}: the source must be {text}, {file} or {url}, got ${got}; options go in the second argument`,
  );
}

const ENCODINGS =
  'Save it as "CSV UTF-8", or give its encoding: "utf-16" (or "utf-16be") for Unicode text, and ' +
  'such as "windows-1252" for Excel\'s plain CSV';

function decode(bytes: Uint8Array | ArrayBuffer, encoding: string, label: string): string {
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    // As a stream, since in one call Node 20 takes windows-1252 for Latin-1, which has no euro sign.
    return decoder.decode(bytes, { stream: true }) + decoder.decode();
  } catch (cause) {
    const message = `${label}: it cannot be read as ${encoding} text (${(cause as Error).message}). ${ENCODINGS}`;
    throw new DefunError("InvalidArgument", message, { cause });
  }
}

/** What another encoding makes of UTF-16, or of a byte order mark. */
const MISREAD = /\0|^(?:\ufffe|ï»¿|ÿþ|þÿ)/;

/** The text, with LF for each end of a line, and what starts the message of an error in it. */
export async function readText(
  source: CsvSource,
  encoding: string,
): Promise<{ label: string; text: string }> {
  const [label, content] = await open(source);
  const text = typeof content === "string" ? content : decode(content, encoding, label);
  if (MISREAD.test(text)) {
    const cure = text[0] === "ï" ? "It is UTF-8, so give no encoding" : ENCODINGS;
    throw invalid(
      `${label}: it is not ${encoding} text, by a NUL or a byte order mark in it. ${cure}`,
    );
  }
  return { label, text: text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n") };
}

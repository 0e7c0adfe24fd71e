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
  if (response.ok) return response.arrayBuffer().catch(failed);
  await response.body?.cancel();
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

function decode(bytes: Uint8Array | ArrayBuffer, encoding: string, label: string): string {
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch (cause) {
    const message =
      `${label}: it cannot be read as ${encoding} text (${(cause as Error).message}). Save it as ` +
      '"CSV UTF-8", or give its encoding, such as encoding: "windows-1252" or "utf-16"';
    throw new DefunError("InvalidArgument", message, { cause });
  }
}

/** The text, with LF for each end of a line, and what starts the message of an error in it. */
export async function readText(
  source: CsvSource,
  encoding: string,
): Promise<{ label: string; text: string }> {
  const [label, content] = await open(source);
  const text = typeof content === "string" ? content : decode(content, encoding, label);
  return { label, text: text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n") };
}

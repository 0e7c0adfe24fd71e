// One request to a server. An address may hold a password or a token, so no error repeats more of
// it than its origin and its path.
import { DefunError } from "../../index.js";
import { describe, invalid } from "../../internal.js";
import { checkLimit, LIMITS } from "../format/limits.js";
import type { ReadOptions } from "./files.js";
import { stopIfAborted } from "./progress.js";

export interface RequestOptions extends Pick<ReadOptions, "fetch" | "signal"> {
  /** Whether a cache must check its copy with the server. */
  revalidate: boolean;
  /** Gets each chunk of the body, with the length that the server has promised for all, or 0. */
  onChunk?: (chunk: Uint8Array, promised: number) => void;
}

export interface Download {
  bytes: Uint8Array;
  validator: string | undefined;
  /** Undefined if the server gave no content type. */
  isPage: boolean | undefined;
}

/** A request that failed. `status` is that of the server's answer, if there was one. */
export class FetchError extends DefunError {
  constructor(
    url: URL,
    readonly status: number | undefined,
    why: string,
    options?: ErrorOptions,
  ) {
    const code = status !== undefined && status < 500 ? "NotFound" : "FailedPrecondition";
    super(code, `${nameOf(url)} could not be fetched${why}`, options);
  }
}

/** A password may hold any character. What follows a drive's colon, or a port's, is none. */
const CREDENTIALS =
  /^((?:[\w+.-]+:)?\/\/)?(?:[^/\\:?#]*:(?![/\\]|\d+[/?#])(?:[^?#]*|.*?)|[^/\\?#]+|(?<=\/\/)[^/:]*:\/[^?#]*)@/s;

/** An address, even one that lacks its scheme, with dots for its credentials and its query. */
export const withoutSecrets = (address: string): string =>
  address.replace(CREDENTIALS, "$1...@").replace(/([?#]).+/s, "$1...");

export const nameOf = (url: URL): string =>
  url.host ? `${url.protocol}//${url.host}${url.pathname}` : withoutSecrets(url.href).slice(0, 60);

/** The bytes that the text of an address stands for, one to a character. */
const unescaped = (part: string) =>
  part.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));

/** A query's shorter values are flags and versions, which would match harmless words. */
const SHORTEST_SECRET = 4;

/** What others have said about a request, without what they may have repeated of its secrets. */
function censored(text: string, url: URL): string {
  const values = url.search.split("&").map((pair) => pair.slice(pair.indexOf("=") + 1));
  const secrets = [
    url.password,
    ...[url.username, ...values].filter((s) => s.length >= SHORTEST_SECRET),
  ];
  return secrets
    .flatMap((secret) => (secret ? [secret, unescaped(secret)] : []))
    .reduce(
      (rest, secret) => rest.replaceAll(secret, "..."),
      text.replace(/\/\/\S+/g, withoutSecrets),
    )
    .replace(/\b(Bearer|Basic) [^\s"']+/g, "$1 ...");
}

function unreachable(url: URL, error: unknown, options: RequestOptions): FetchError {
  const { message = String(error), cause } = Object(error) as Error;
  const said = [message, (cause as Error | undefined)?.message].filter(Boolean).join(": ");
  const reason = censored(said, url);
  // Loggers print a cause whole, with whatever it keeps of the request. The caller's own `fetch` is
  // there to add such things as an Authorization header.
  const hasSecrets = options.fetch || url.search || url.username || url.password || reason !== said;
  return new FetchError(
    url,
    undefined,
    ` (${reason}). Check the connection, and in a browser that the server allows this page's ` +
      "origin (CORS).",
    hasSecrets ? undefined : { cause: error },
  );
}

/**
 * Last-Modified counts whole seconds, so a file written twice in one keeps its date. A date this far
 * in the past is safe from that, even by a clock that is somewhat off.
 */
const SETTLED_MS = 60_000;

/**
 * What changes whenever the file does, if the headers have such a thing. A page of another origin
 * may by default read Last-Modified and Content-Length, but neither ETag nor Date.
 */
function validatorOf(headers: Headers): string | undefined {
  const etag = headers.get("etag");
  if (etag) return etag;
  const modified = Date.parse(headers.get("last-modified") ?? "");
  const now = Date.parse(headers.get("date") ?? "") || Date.now();
  const length = headers.get("content-length");
  return length && now - modified >= SETTLED_MS ? `${modified} ${length}` : undefined;
}

/** `fetch` refuses an address with credentials, so they go in a header, as curl sends them. */
async function send(url: URL, options: RequestOptions, signal: AbortSignal): Promise<Response> {
  const { fetch: given, revalidate } = options;
  const plain = new URL(url);
  const init: RequestInit = { signal, ...(revalidate && { cache: "no-cache" }) };
  if (url.username || url.password) {
    init.headers = { authorization: `Basic ${btoa(unescaped(`${url.username}:${url.password}`))}` };
    plain.username = plain.password = "";
  }
  const response = await (given ? given(plain.href, init) : fetch(plain, init));
  if (typeof response?.headers?.get === "function") return response;
  throw invalid(`fetch must give a Response, and gave ${describe(response)} for ${nameOf(url)}`);
}

/** A library's response may have a body that is no web stream. */
async function* chunksOf(response: Response): AsyncIterable<Uint8Array> {
  const reader = response.body?.getReader?.();
  if (!reader) yield new Uint8Array(await response.arrayBuffer());
  for (let part = await reader?.read(); part?.value; part = await reader?.read()) yield part.value;
}

/** Takes the chunks out of the list, so that each can be collected once it has been copied. */
export function joined(chunks: Uint8Array[]): Uint8Array {
  if (chunks.length === 1) return chunks.pop()!;
  let end = chunks.reduce((sum, { length }) => sum + length, 0);
  const bytes = new Uint8Array(end);
  for (let chunk = chunks.pop(); chunk; chunk = chunks.pop()) {
    bytes.set(chunk, (end -= chunk.length));
  }
  return bytes;
}

/** Undefined if the server has no such file, and `known` itself if its validator is unchanged. */
export async function download(
  url: URL,
  options: RequestOptions,
  known?: Download,
): Promise<Download | undefined> {
  const { signal, onChunk } = options;
  const name = nameOf(url);
  const request = new AbortController();
  const abort = () => request.abort();
  stopIfAborted(signal);
  signal?.addEventListener("abort", abort);
  let state: "waiting" | "calling back" | "done" = "waiting";
  try {
    const response = await send(url, options, request.signal);
    const { status, statusText, headers } = response;
    if (status === 404) return undefined;
    if (!response.ok) {
      const answer = `${status} ${censored(statusText ?? "", url)}`.trim();
      const why = `: the server answered ${answer}. Check the address, and who may read it.`;
      throw new FetchError(url, status, why);
    }
    const validator = validatorOf(headers);
    if (validator && validator === known?.validator) return known;

    const promised = Number(headers.get("content-length")) || 0;
    checkLimit(name, promised, LIMITS.bytes);
    const chunks: Uint8Array[] = [];
    let size = 0;
    for await (const chunk of chunksOf(response)) {
      checkLimit(name, (size += chunk.length), LIMITS.bytes, "bytes or more");
      chunks.push(chunk);
      state = "calling back";
      onChunk?.(chunk, promised);
      state = "waiting";
    }
    state = "done";
    const type = headers.get("content-type");
    const isPage = type ? /^\s*(text\/html|application\/xhtml\+xml)/i.test(type) : undefined;
    return { bytes: joined(chunks), validator, isPage };
  } catch (error) {
    stopIfAborted(signal);
    throw state === "calling back" || error instanceof DefunError
      ? error
      : unreachable(url, error, options);
  } finally {
    signal?.removeEventListener("abort", abort);
    // This ends a body that was not read. A whole one may still be on its way into a cache.
    if (state !== "done") abort();
  }
}

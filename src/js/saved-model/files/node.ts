// Node's file system, reached so that a bundler for the browser sees no import of it.
import { DefunError } from "../../index.js";
import { invalid } from "../../internal.js";
import { withoutSecrets } from "./request.js";

export interface Stats {
  ino: bigint;
  size: bigint;
  mtimeNs: bigint;
  isFile(): boolean;
  isDirectory(): boolean;
}

interface FileHandle {
  writeFile(bytes: Uint8Array): Promise<void>;
  sync(): Promise<void>;
  close(): Promise<void>;
}

/** The part of Node that is used here. */
export interface System {
  fs: {
    existsSync(path: string): boolean;
    statSync(path: string, options: { bigint: true }): Stats;
    fstatSync(descriptor: number): { size: number };
    openSync(path: string, flags: string): number;
    closeSync(descriptor: number): void;
    read(
      descriptor: number,
      into: Uint8Array,
      offset: number,
      length: number,
      position: number,
      done: (error: unknown, bytesRead: number) => void,
    ): void;
    readdirSync(path: string): string[];
    readFileSync(path: string): Uint8Array;
    mkdirSync(path: string, options: { recursive: true }): string | undefined;
    mkdtempSync(prefix: string): string;
    renameSync(from: string, to: string): void;
    rmSync(path: string, options: { recursive?: true; force: true }): void;
    promises: { open(path: string, flags: string): Promise<FileHandle> };
  };
  path: {
    join(...parts: string[]): string;
    dirname(path: string): string;
    basename(path: string): string;
  };
  pathOf(place: string | URL): string;
  process: { pid: number; kill(pid: number, signal: 0): void };
}

const process = () =>
  (globalThis as { process?: System["process"] & { versions?: object } }).process;

export const hasFileSystem = (): boolean => "node" in (process()?.versions ?? {});

export async function nodeSystem(): Promise<System> {
  const [fs, path, url] = await Promise.all(
    ["node:fs", "node:path", "node:url"].map(
      async (name) => (await import(/* @vite-ignore */ /* webpackIgnore: true */ name)).default,
    ),
  );
  function pathOf(place: string | URL): string {
    if (typeof place === "string") {
      if (!/^file:/i.test(place)) return place;
      // tfjs-node takes what follows "file://" for a path. Only on Windows can it be a host.
      const rest = /^file:\/\/(?!\/|localhost\/)(.+)/is.exec(place)?.[1];
      if (rest && (path.sep === "/" || rest.startsWith("."))) return rest;
    }
    const address = typeof place === "string" ? place : place.href;
    try {
      return url.fileURLToPath(address);
    } catch (error) {
      const { message } = error as Error;
      throw invalid(`${withoutSecrets(address)} names no file (${message}). Give its path.`);
    }
  }
  return { fs, path, pathOf, process: process()! };
}

export const codeOf = (error: unknown): unknown => (error as { code?: unknown })?.code;

/** Undefined if there is nothing at `path` that this process can reach. */
export function statsOf({ fs }: System, path: string): Stats | undefined {
  try {
    return fs.statSync(path, { bigint: true });
  } catch {
    return undefined;
  }
}

/** The names in a folder, and none if there is no such folder. */
export function namesIn({ fs, path }: System, ...parts: string[]): string[] {
  try {
    return fs.readdirSync(path.join(...parts));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return [];
    throw error;
  }
}

/** An error of the file system as one of ours. */
export function systemError(failed: string, error: unknown): Error {
  if (error instanceof DefunError) return error;
  const code = codeOf(error) === "ENOSPC" ? "ResourceExhausted" : "FailedPrecondition";
  return Object.assign(new DefunError(code, `${failed}: ${(error as Error).message}`), {
    cause: error,
  });
}

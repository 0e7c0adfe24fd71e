// Filling a lookup table from the bytes of a file.
import { DefunError, precondition } from "../../base/errors.js";
import { userLine } from "../../base/source.js";
import type { Handle } from "../../values/handles.js";
import { marshalling, marshalString } from "../../wasm/marshal.js";
import { check, core } from "../../wasm/runtime.js";

/** In the place of a column. The numbers are TensorFlow's. */
export const WHOLE_LINE = -2;
export const LINE_NUMBER = -1;

/** See `df_vocabulary_format`. */
export interface VocabularyFormat {
  readonly keyColumn: number;
  readonly valueColumn: number;
  readonly delimiter: string;
  readonly skipLines?: number;
  readonly raw?: boolean;
  readonly tensorflow?: boolean;
  readonly size?: number;
  readonly offset?: number | bigint;
}

/** `label` starts the message of an error. */
export function readVocabulary(
  table: Handle,
  text: string | Uint8Array,
  format: VocabularyFormat,
  label: string,
): void {
  const { keyColumn, valueColumn, delimiter, skipLines = 0, size = -1, offset = 0 } = format;
  const { raw = false, tensorflow = false } = format;
  const read = (wary: boolean) =>
    marshalling(() =>
      check(
        core.readVocabulary(
          table.pointer,
          marshalString(text),
          marshalString(delimiter),
          keyColumn,
          valueColumn,
          skipLines,
          raw,
          wary,
          tensorflow,
          size,
          BigInt(offset),
        ),
      ),
    );
  try {
    try {
      read(true);
    } catch (doubt) {
      if (!(doubt instanceof DefunError && doubt.code === "DataLoss")) throw doubt;
      read(false);
      console.warn(`defun: ${label}: ${doubt.message} (at ${userLine()})`);
    }
  } catch (error) {
    throw error instanceof DefunError
      ? new DefunError(error.code, `${label}: ${error.message}`)
      : error;
  }
}

interface NodeProcess {
  getBuiltinModule?(name: string): { readFileSync(path: string | URL): Uint8Array };
}

/** Node's module is asked for by name at run time, so that no bundler looks for it. */
export function readFile(path: string | URL, label: string): Uint8Array {
  const fs = (globalThis as { process?: NodeProcess }).process?.getBuiltinModule?.("fs");
  if (!fs) {
    throw precondition(
      `${label}: files can be read in Node 20.16 and later; elsewhere, give the content as text`,
    );
  }
  try {
    return fs.readFileSync(path);
  } catch (cause) {
    const { code, message } = cause as Error & { code?: string };
    throw new DefunError(
      code === "ENOENT" ? "NotFound" : "InvalidArgument",
      `${label}: ${message}`,
      { cause },
    );
  }
}

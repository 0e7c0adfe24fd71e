// Rewrites the code under a "use autograph" directive into calls of the runtime.
import { Converter } from "./converter.js";
import { mayHaveDirective } from "./directive.js";
import { parse } from "./parse.js";
import { Tree } from "./tree.js";

export interface TransformOptions {
  /** Names the source in errors and in the map. Its extension tells TypeScript and JSX. */
  filename?: string;
}

/** A source map, of version 3. */
export interface SourceMap {
  version: number;
  sources: string[];
  sourcesContent: string[];
  names: string[];
  mappings: string;
}

export interface Transformed {
  /** Each line has the number that it had. Types and JSX are left for the next tool. */
  code: string;
  /** Null if the source has no directive, and `code` is that source. */
  map: SourceMap | null;
}

/**
 * Converts each function, or the whole file, that opens with `"use autograph"`. The result imports
 * `defun/autograph/runtime`. What cannot be converted is a `SyntaxError` that gives the line.
 */
export function transform(code: string, options: TransformOptions = {}): Transformed {
  if (typeof code !== "string") throw new TypeError("transform: the code must be a string");
  if (typeof options !== "object" || options === null) {
    throw new TypeError("transform: the options must be an object, such as {filename}");
  }
  const odd = Object.keys(options).find((key) => key !== "filename");
  if (odd) throw new TypeError(`transform: unknown option "${odd}"; the options are filename`);
  const { filename = "input" } = options;
  if (typeof filename !== "string") throw new TypeError("transform: filename must be a string");

  if (!mayHaveDirective(code)) return { code, map: null };
  const tree = new Tree(parse(code, filename), filename);
  if (tree.directives.length === 0) return { code, map: null };
  const text = new Converter(tree, code).convert();
  const { version, names, mappings } = text.generateMap({ hires: "boundary" });
  const map = { version, sources: [filename], sourcesContent: [code], names, mappings };
  return { code: text.toString(), map };
}

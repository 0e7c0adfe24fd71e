// Parsing JavaScript, TypeScript and JSX.
import { type ParserPlugin, parse as parseWith } from "@babel/parser";
import type { Program } from "@babel/types";

interface Position {
  line: number;
  column: number;
}

export function syntaxError(message: string, filename: string, loc: Position): SyntaxError {
  const error = new SyntaxError(
    `autograph: ${message} (${filename}:${loc.line}:${loc.column + 1})`,
  );
  return Object.assign(error, { loc: { file: filename, line: loc.line, column: loc.column } });
}

/** The dialects to try, in order. `<T>x` is a cast in a .ts file, and a tag in any other. */
function dialectsOf(filename: string): ParserPlugin[][] {
  if (/\.[cm]?ts$/.test(filename)) return [["typescript"]];
  if (/\.tsx$/.test(filename)) return [["typescript", "jsx"]];
  if (/\.[cm]?jsx?$/.test(filename)) return [["jsx"]];
  return [["jsx"], ["typescript", "jsx"], ["typescript"]];
}

export function parse(code: string, filename: string): Program {
  let failure: SyntaxError & { loc?: Position };
  for (const dialect of dialectsOf(filename)) {
    try {
      return parseWith(code, {
        sourceType: "unambiguous",
        plugins: [...dialect, "decorators", "decoratorAutoAccessors"],
        createParenthesizedExpressions: true,
        attachComment: false,
        // What has a tree all the same is for the engine or the next tool to judge.
        errorRecovery: true,
      }).program;
    } catch (error) {
      failure = error as SyntaxError;
    }
  }
  const { message, loc } = failure!;
  throw loc ? syntaxError(message.replace(/\.? \(\d+:\d+\)$/, ""), filename, loc) : failure!;
}

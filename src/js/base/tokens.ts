// The tokens of a callback's source text, roughly: a regular expression literal is not told apart.

const TOKEN =
  /\/\/.*|\/\*[\s\S]*?\*\/|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`|[\p{ID_Continue}$]+|=>|\.\.\.|\S/gu;

export function* tokensOf(source: string): Generator<string, undefined> {
  for (const [token] of source.matchAll(TOKEN)) if (!/^\/[/*]/.test(token)) yield token;
}

// The directive that asks for conversion.

export const DIRECTIVE = "use autograph";

// A directive opens a file or a body, or follows a comment or another directive.
const PLACED = /(?:^|[{;]|\*\/)[^\S\n]*(["'])use autograph\1/m;

/** False for nearly every file that has no directive, which then need not be parsed. */
export const mayHaveDirective = (code: string): boolean =>
  code.includes(DIRECTIVE) && PLACED.test(code);

// Groups an entry's exports by subject, as its source does. A `// Title.` line above an export opens
// a subject. A namespace, and each file behind a folder's index, is a subject inside that one.
import path from "node:path";
import ts from "../tools/node_modules/typescript/lib/typescript.js";
import { readText } from "./files.js";

/**
 * @typedef {{name: string, symbol: ts.Symbol}} Export
 * @typedef {{title: string, about: string, exports: Export[], parts: Subject[]}} Subject
 */

/** @type {(title: string, about?: string) => Subject} */
const subject = (title, about = "") => ({ title, about, exports: [], parts: [] });

/** @param {string} declarations the path of a file in dist */
const sourceOf = (declarations) =>
  path.join("src/js", path.relative("dist", declarations)).replace(/\.d\.ts$/, ".ts");

/** @param {ts.Symbol} symbol */
const fileOf = (symbol) => sourceOf(symbol.declarations?.[0].getSourceFile().fileName ?? "");

/** @param {string} file */
const parse = (file) => ts.createSourceFile(file, readText(file), ts.ScriptTarget.Latest, true);

/** @param {string} text */
const capitalized = (text) => text.replace(/^./, (letter) => letter.toUpperCase());

/** The comment that opens a source file. @param {string} file */
const headerOf = (file) =>
  (readText(file).match(/^(\/\/ .*\n)*/)?.[0] ?? "").replace(/\s*\/\/ /g, " ").trim();

/** A file is titled by its name, unless its header starts with `Title: `. @param {string} file */
function fileSubject(file) {
  const [, title, about] = /** @type {string[]} */ (headerOf(file).match(/^(?:([\w ]+): )?(.*)/));
  return subject(title ?? capitalized(path.basename(file, ".ts")), capitalized(about));
}

/**
 * The export statements of an entry's source, each with the title above it, if it has one.
 * @param {string} file
 */
function statementsOf(file) {
  const source = parse(file);
  return source.statements.filter(ts.isExportDeclaration).map((statement) => {
    const above = source.text.slice(statement.pos, statement.getStart());
    const clause = statement.exportClause;
    const named = clause && ts.isNamedExports(clause) ? clause.elements : clause ? [clause] : [];
    return {
      title: above.match(/\n\n\/\/ (.*)\.\n$/)?.[1],
      names: named.map(({ name }) => name.text),
      fromIndex: /\/index\.js"$/.test(statement.moduleSpecifier?.getText() ?? ""),
    };
  });
}

/**
 * Whether users are not to call `new` on a class. An `@internal` constructor is gone from the
 * declarations, which then seem to inherit one, so this asks the source.
 * @param {ts.Symbol} symbol
 */
export function hidesConstructor(symbol) {
  const declaration = parse(fileOf(symbol))
    .statements.filter(ts.isClassDeclaration)
    .find(({ name }) => name?.text === symbol.name);
  const own = declaration?.members.find(ts.isConstructorDeclaration);
  const { Abstract, NonPublicAccessibilityModifier } = ts.ModifierFlags;
  return [declaration, own].some(
    (node) =>
      node &&
      (ts.getCombinedModifierFlags(node) & (Abstract | NonPublicAccessibilityModifier) ||
        ts.getJSDocTags(node).some(({ tagName }) => tagName.text === "internal")),
  );
}

/**
 * All that a module exports, with aliases resolved.
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} module
 * @returns {Export[]}
 */
export const exportsOf = (checker, module) =>
  checker.getExportsOfModule(module).map((symbol) => ({
    name: symbol.name,
    symbol: symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol,
  }));

/** @type {(a: Export, b: Export) => number} */
const bySource = (a, b) =>
  fileOf(a.symbol).localeCompare(fileOf(b.symbol), "en") ||
  Number(a.symbol.declarations?.[0].pos) - Number(b.symbol.declarations?.[0].pos);

/**
 * The entry as a subject. What has no title above it is among the entry's own `exports`.
 * @param {ts.TypeChecker} checker
 * @param {ts.Symbol} module
 * @param {string} title
 */
export function subjectsOf(checker, module, title) {
  const entry = subject(title);
  const left = new Map(exportsOf(checker, module).map((each) => [each.name, each]));
  let current = entry;
  for (const { title, names, fromIndex } of statementsOf(fileOf(module))) {
    if (title) entry.parts.push((current = subject(title)));
    const exports = names.flatMap((name) => left.get(name) ?? []).sort(bySource);
    /** @type {Map<string, Subject>} */
    const files = new Map();
    for (const each of exports) {
      left.delete(each.name);
      const file = fileOf(each.symbol);
      if (each.symbol.flags & ts.SymbolFlags.ValueModule) {
        const members = exportsOf(checker, each.symbol).sort(bySource);
        current.parts.push({
          ...subject(`\`${each.name}\``, headerOf(file)),
          exports: members.map(({ name, symbol }) => ({ name: `${each.name}.${name}`, symbol })),
        });
      } else if (fromIndex) {
        if (!files.has(file)) files.set(file, fileSubject(file));
        files.get(file)?.exports.push(each);
      } else {
        current.exports.push(each);
      }
    }
    current.parts.push(...files.values());
  }
  entry.exports.push(...left.values());
  return entry;
}

// The API reference, from the declarations in dist/. It is also the report of what is public: it
// shows each export, and each type that those mention.
import path from "node:path";
import ts from "../tools/node_modules/typescript/lib/typescript.js";
import { readJson } from "./files.js";

const INTRODUCTION = `# API reference

All that the package exports. \`npm run docs\` writes this page from its types, and a test fails if it
is out of date. An op whose first argument is a tensor is also a method of that tensor: \`add(x, y)\` is
\`x.add(y)\`.
`;

/** @param {ts.Declaration} declaration */
const statementOf = (declaration) =>
  ts.isVariableDeclaration(declaration) ? declaration.parent.parent : declaration;

/** With its comment, and without what only a declaration file needs. */
function textOf(/** @type {ts.Node} */ node) {
  return node
    .getSourceFile()
    .text.slice(node.getStart(undefined, true), node.end)
    .replace(/^(export )?(declare )?/gm, "")
    .replace(/import\("[^"]*"\)\./g, "")
    .replace(/^ *#private;\n/gm, "")
    .replace(/^( {4})+/gm, (indent) => indent.slice(indent.length / 2));
}

class Reference {
  /** @type {Set<ts.Symbol>} */
  shown = new Set();
  /** @type {Set<ts.Symbol>} */
  mentioned = new Set();

  /** @param {ts.TypeChecker} checker */
  constructor(checker) {
    this.checker = checker;
  }

  /** @param {ts.Symbol} symbol */
  resolve(symbol) {
    return symbol.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(symbol) : symbol;
  }

  /** @param {ts.Node} node */
  noteMentions(node) {
    const found = ts.isIdentifier(node) ? this.checker.getSymbolAtLocation(node) : undefined;
    const symbol = found && this.resolve(found);
    const { Class, Interface, TypeAlias } = ts.SymbolFlags;
    const file = symbol?.declarations?.[0]?.getSourceFile().fileName;
    if (
      symbol &&
      symbol.flags & (Class | Interface | TypeAlias) &&
      !file?.includes("node_modules/typescript")
    ) {
      this.mentioned.add(symbol);
    }
    node.forEachChild((child) => this.noteMentions(child));
  }

  /**
   * @param {ts.Symbol} given
   * @returns {string}
   */
  describe(given) {
    const symbol = this.resolve(given);
    this.shown.add(symbol);
    if (symbol.flags & ts.SymbolFlags.ValueModule) {
      const members = this.checker
        .getExportsOfModule(symbol)
        .sort(byName)
        .map((member) => this.describe(member));
      return `namespace ${given.name} {\n${members.join("\n\n").replace(/^(?=.)/gm, "  ")}\n}`;
    }
    const statements = (symbol.declarations ?? []).map(statementOf);
    for (const statement of statements) this.noteMentions(statement);
    return statements.map(textOf).join("\n");
  }
}

/** @type {(a: ts.Symbol, b: ts.Symbol) => number} */
const byName = (a, b) => a.name.localeCompare(b.name, "en");

/** @type {(title: string, parts: string[]) => string} */
const section = (title, parts) => `\n## ${title}\n\n\`\`\`ts\n${parts.join("\n\n")}\n\`\`\`\n`;

export function apiPage() {
  const entries = Object.entries(readJson("package.json").exports).filter(
    ([, target]) => target.types,
  );
  const options = { module: ts.ModuleKind.NodeNext, target: ts.ScriptTarget.ES2022, types: [] };
  const program = ts.createProgram(
    entries.map(([, target]) => target.types),
    options,
  );
  const checker = program.getTypeChecker();
  const reference = new Reference(checker);

  const sections = entries.map(([entry, { types }]) => {
    const module = checker.getSymbolAtLocation(
      /** @type {ts.Node} */ (program.getSourceFile(types)),
    );
    const exports = checker.getExportsOfModule(/** @type {ts.Symbol} */ (module)).sort(byName);
    return section(
      `\`${path.posix.join("defun", entry)}\``,
      exports.map((symbol) => reference.describe(symbol)),
    );
  });
  /** @type {Map<ts.Symbol, string>} */
  const others = new Map();
  // The set grows while it is walked.
  for (const symbol of reference.mentioned) {
    if (!reference.shown.has(symbol)) others.set(symbol, reference.describe(symbol));
  }
  const texts = [...others].sort(([a], [b]) => byName(a, b)).map(([, text]) => text);
  return (
    INTRODUCTION +
    sections.join("") +
    section("Types that these mention, and that are not exported", texts)
  );
}

// The API reference, from the declarations in dist/. It is also the report of what is public: each
// export, member, argument and option is named in it.
import path from "node:path";
import ts from "../tools/node_modules/typescript/lib/typescript.js";
import { isBuiltIn, Notation } from "./api-notation.js";
import { exportsOf, hidesConstructor, subjectsOf } from "./api-subjects.js";
import { readJson } from "./files.js";

/**
 * @typedef {import("./api-subjects.js").Export} Export
 * @typedef {import("./api-subjects.js").Subject} Subject
 * @typedef {{head: string, comment: string, items: Item[], isOption?: boolean}} Item
 */

const INTRODUCTION = `# API reference

All that the package exports. \`npm run docs\` writes this page from its types.

- \`sum(x, axis?, {keepDims})\` has an optional argument, and then an object of options, which may be left out
  too. An argument that is listed with the options may be given either way: \`sum(x, 1)\` or \`sum(x, {axis: 1})\`.
- A boolean option is false unless it says otherwise. What is not explained is as it last was in its section.
- An op takes any \`TensorLike\` for a tensor, and gives a \`Tensor\` unless \`→\` says otherwise.
- What has \`dispose()\` can also be declared with \`using\`.
`;

const { Class, Interface, TypeAlias, Method, Value } = ts.SymbolFlags;

/** @type {(head: string, comment?: string, items?: Item[]) => Item} */
const item = (head, comment = "", items = []) => ({ head, comment, items });

/** @param {string} text */
const code = (text) => `\`${text}\``;

/** @type {(name: string, type: string | undefined) => string} */
const typed = (name, type) => code(type ? `${name}: ${type}` : name);

/** @type {(node: ts.Declaration | undefined, flag: ts.ModifierFlags) => boolean} */
const has = (node, flag) => Boolean(node && ts.getCombinedModifierFlags(node) & flag);

/** An op that `Tensor` has as a method is declared as a function. @param {ts.Symbol} member */
const isOpMethod = ({ declarations: [node] = [] }) =>
  !node || !(ts.isClassElement(node) || ts.isTypeElement(node));

/** Turns symbols into the items of lists. */
class Reference {
  /** The declarations of the fields that some call has shown. @type {Set<ts.Node | undefined>} */
  options = new Set();

  /**
   * @param {ts.TypeChecker} checker
   * @param {Set<ts.Symbol>} exported
   */
  constructor(checker, exported) {
    this.checker = checker;
    this.exported = exported;
    this.notation = new Notation(checker, exported);
  }

  /** @param {ts.Symbol} field */
  field(field) {
    const { notation } = this;
    const [signature] =
      field.flags & Method ? this.checker.getTypeOfSymbol(field).getCallSignatures() : [];
    const head = signature
      ? code(notation.call(field.name, signature).text)
      : typed(field.name, notation.typeOfValue(field));
    return item(head, notation.comment(field));
  }

  /**
   * One item for all the overloads, with their options below it.
   * @param {string} callee
   * @param {readonly ts.Signature[]} signatures
   * @param {ts.Symbol} [symbol]
   */
  calls(callee, signatures, symbol) {
    const { notation } = this;
    const calls = signatures.map((signature) => notation.call(callee, signature));
    const results = signatures
      .filter((each, i) => each.declaration && calls[i].text === calls[0].text)
      .map(({ declaration }) => /** @type {ts.SignatureDeclaration} */ (declaration).type)
      .map((node) => notation.type(node));
    const shown = [...new Set(results)].filter(Boolean).join(" | ");
    const head = [...new Set(calls.map(({ text }) => code(text)))].join(", ");
    const comments = [...(symbol ? [symbol] : []), ...signatures].map((each) =>
      notation.comment(each),
    );
    const place = (/** @type {ts.Symbol} */ { name }) => head.search(`[({ ]${name}\\b`);
    const fields = calls.flatMap((call) => call.fields).sort((a, b) => place(a) - place(b));
    for (const field of fields) this.options.add(field.declarations?.[0]);
    return item(
      /^(Tensor|void|this|)$|…$/.test(shown) ? head : `${head} → ${code(shown)}`,
      comments.filter((text, i) => !comments.slice(0, i).join(" ").includes(text)).join(" "),
      fields
        .filter((field, i) => fields.findIndex(({ name }) => name === field.name) === i)
        .map((field) => ({ ...this.field(field), isOption: true })),
    );
  }

  /** @type {(name: string, symbol: ts.Symbol) => Item} */
  value(name, symbol) {
    const signatures = this.checker
      .getTypeOfSymbol(symbol)
      .getNonNullableType()
      .getCallSignatures();
    const isProperty = symbol.flags & ts.SymbolFlags.PropertyOrAccessor;
    if (signatures.length > 0 && !isProperty) return this.calls(name, signatures, symbol);
    return item(typed(name, this.notation.typeOfValue(symbol)), this.notation.comment(symbol));
  }

  /**
   * The nearest ancestor that has its own place in the reference, or in JavaScript's.
   * @param {ts.Type} type
   * @returns {ts.Type | undefined}
   */
  knownBase(type) {
    for (const base of type.getBaseTypes() ?? []) {
      if (!(base.symbol?.flags & (Class | Interface))) continue;
      const declared = this.checker.getDeclaredTypeOfSymbol(base.symbol);
      const isKnown = this.exported.has(base.symbol) || isBuiltIn(base.symbol);
      const known = isKnown ? declared : this.knownBase(declared);
      if (known) return known;
    }
    return undefined;
  }

  /** @param {ts.Symbol} member */
  member(member) {
    const [declaration] = member.declarations ?? [];
    const name = ts.getNameOfDeclaration(declaration)?.getText() ?? member.name;
    const prefix = has(declaration, ts.ModifierFlags.Protected) ? "protected " : "";
    const shown = this.value(name.startsWith("[") ? name : `${prefix}.${name}`, member);
    // TypeScript lends it the comment of `Object.prototype`'s.
    const isLent = name in Object.prototype && ts.getJSDocCommentsAndTags(declaration).length === 0;
    return isLent ? { ...shown, comment: "" } : shown;
  }

  /** Whether a member tells more than `base` does. @type {(member: ts.Symbol, base?: ts.Type) => boolean} */
  addsTo(member, base) {
    const [declaration] = member.declarations ?? [];
    if (isOpMethod(member) || has(declaration, ts.ModifierFlags.Private)) return false;
    if (/^__#|^#|^__@dispose|^__@DISPOSE/.test(member.name)) return false;
    const inherited = base?.getProperties().find(({ name }) => name === member.name);
    if (!inherited) return true;
    if (has(declaration, ts.ModifierFlags.Protected) || isBuiltIn(member)) return false;
    const [own, theirs] = [member, inherited].map((each) => this.member(each));
    return own.head !== theirs.head || (own.comment !== "" && own.comment !== theirs.comment);
  }

  /** A class or an interface, with its members below it. @param {Export} given */
  object({ name, symbol }) {
    const { checker, notation } = this;
    const type = checker.getDeclaredTypeOfSymbol(symbol);
    const statics = symbol.flags & Class ? checker.getTypeOfSymbol(symbol) : undefined;
    const base = this.knownBase(type);
    const isMadeByUsers = statics && !hidesConstructor(symbol);
    const constructors = isMadeByUsers ? statics.getConstructSignatures() : [];
    const signatures = type.getCallSignatures();
    const members = [
      ...(signatures.length > 0 ? [this.calls("f", signatures)] : []),
      ...(statics?.getProperties() ?? [])
        .filter((each) => each.name !== "prototype" && !isBuiltIn(each))
        .map((each) => this.value(`${name}.${each.name}`, each)),
      ...type
        .getProperties()
        .filter((each) => this.addsTo(each, base))
        .map((each) => this.member(each)),
    ];
    const made = constructors.length > 0 ? this.calls(`new ${name}`, constructors) : undefined;
    return item(
      `**${made?.head ?? code(name)}**${base ? ` extends ${code(base.symbol.name)}` : ""}`,
      [notation.comment(symbol), made?.comment].filter(Boolean).join(" "),
      [...(made?.items ?? []), ...members],
    );
  }

  /** @param {Export} given */
  alias({ name, symbol }) {
    const declaration = /** @type {ts.TypeAliasDeclaration} */ (symbol.declarations?.[0]);
    const parameters = declaration.typeParameters?.map((each) => each.name.text).join(", ");
    const type = parameters ? undefined : this.notation.type(declaration.type);
    const head = `type ${name}${parameters ? `<${parameters}>` : ""}${type ? ` = ${type}` : ""}`;
    return item(code(head), this.notation.comment(symbol));
  }

  /** Functions, classes, and then types. One that only names options gets no item of its own. */
  items(/** @type {Export[]} */ exports) {
    const having = (/** @type {number} */ flags, but = 0) =>
      exports.filter(({ symbol }) => symbol.flags & flags && !(symbol.flags & but));
    const values = [
      ...having(Value, Class).map(({ name, symbol }) => this.value(name, symbol)),
      ...having(Class).map((each) => this.object(each)),
    ];
    const interfaces = having(Interface, Class);
    // Their methods may take options too.
    const objects = interfaces.map((each) => this.object(each));
    const options = interfaces.filter(({ symbol }) =>
      this.checker
        .getDeclaredTypeOfSymbol(symbol)
        .getProperties()
        .every((field) => this.options.has(field.declarations?.[0])),
    );
    const names = options.map(({ name }) => code(name)).join(", ");
    return [
      ...values,
      ...objects.filter((_, i) => !options.includes(interfaces[i])),
      ...having(TypeAlias).map((each) => this.alias(each)),
      ...(names ? [item(`Types of the arguments above: ${names}`)] : []),
    ];
  }
}

/**
 * A Markdown list in which nothing is explained twice running. An option with nothing new to say is
 * left to its call, and such members share a line.
 * @param {Item[]} items
 */
function list(items) {
  /** @type {Map<string, string>} */
  const explained = new Map();
  /** @param {Item} each */
  function isNews({ head, comment }) {
    const name = head.replace(/[:(].*/, "");
    const before = explained.get(name);
    explained.set(name, comment);
    return comment !== "" && comment !== before;
  }
  /** @type {(each: Item) => string[]} */
  function lines({ head, comment, items }) {
    /** @type {string[]} */
    const bare = [];
    const below = items.flatMap((each) => {
      if (isNews(each) || each.items.length > 0) return lines(each);
      if (!each.isOption) bare.push(each.head);
      return [];
    });
    if (bare.length > 0) below.push(`- ${bare.join(", ")}`);
    return [`- ${comment ? `${head} — ${comment}` : head}`, ...below.map((line) => `  ${line}`)];
  }
  return items.flatMap(lines).join("\n");
}

/** @param {string} title */
const link = (title) => {
  const anchor = title
    .toLowerCase()
    .replace(/[^\w -]/g, "")
    .replaceAll(" ", "-");
  return `[${title}](#${anchor})`;
};

/** @param {Subject} entry */
function contents({ title, parts }) {
  const links = parts
    .flatMap((part) => [...(part.exports.length > 0 ? [part] : []), ...part.parts])
    .map((part) => link(part.title))
    .join(" · ");
  return `| ${link(title)} | ${links} |`;
}

export function apiPage() {
  // Only converted code imports AutoGraph's runtime, and its hook has no exports.
  const entries = Object.entries(readJson("package.json").exports).filter(
    ([entry, target]) => target.types && !/\/(runtime|register)$/.test(entry),
  );
  const program = ts.createProgram(
    entries.map(([, target]) => target.types),
    {
      module: ts.ModuleKind.NodeNext,
      lib: ["lib.esnext.d.ts", "lib.dom.d.ts"],
      strict: true,
      types: [],
    },
  );
  const checker = program.getTypeChecker();
  const modules = entries.map(([, { types }]) => {
    const file = /** @type {ts.Node} */ (program.getSourceFile(types));
    return /** @type {ts.Symbol} */ (checker.getSymbolAtLocation(file));
  });
  const exports = modules.flatMap((module) => exportsOf(checker, module));
  const reference = new Reference(checker, new Set(exports.map(({ symbol }) => symbol)));
  const tensor = /** @type {Export} */ (exports.find(({ name }) => name === "Tensor"));
  const members = checker.getDeclaredTypeOfSymbol(tensor.symbol).getProperties();
  const opMethods = new Set(members.filter(isOpMethod).map(({ name }) => name));

  /** @param {Export[]} exports */
  function methodsNote(exports) {
    const methods = exports.filter(({ name }) => opMethods.has(name)).map(({ name }) => code(name));
    if (methods.length === 0) return "";
    if (methods.length === exports.length) return "Each is also a method of its first argument.";
    return `Also a method of its first argument: ${methods.join(", ")}.`;
  }

  /** @type {(subject: Subject, level: number) => string[]} */
  const blocks = ({ title, about, exports, parts }, level) => [
    `${"#".repeat(level)} ${title}`,
    `${about} ${methodsNote(exports)}`.trim(),
    list(reference.items(exports)),
    ...parts.flatMap((part) => blocks(part, level + 1)),
  ];

  const subjects = entries.map(([entry], i) =>
    subjectsOf(checker, modules[i], code(path.posix.join("defun", entry))),
  );
  const table = ["| Entry | Subjects |", "|---|---|", ...subjects.map(contents)].join("\n");
  const body = [table, ...subjects.flatMap((subject) => blocks(subject, 2))];
  return `${INTRODUCTION}\n${body.filter(Boolean).join("\n\n")}\n`;
}

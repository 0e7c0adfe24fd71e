// Writes declarations as people would: a call with the names of its arguments and options, and a
// type only as far as it can be said without generics or names that are not exported.
import ts from "../tools/node_modules/typescript/lib/typescript.js";

/**
 * @typedef {{name: string, type: ts.Type, optional?: boolean, rest?: boolean}} Parameter
 * @typedef {{text: string, fields: ts.Symbol[]}} Call `fields` are its options, and the like.
 */

/** The name that `Settings<First, Options>` gives to the option that may come by position. */
const POSITIONAL_OPTION = "first";

/** @param {ts.Symbol | undefined} symbol */
export const isBuiltIn = (symbol) =>
  symbol?.declarations?.some((node) => node.getSourceFile().fileName.includes("node_modules/"));

/** @param {(string | undefined)[]} parts */
const allKnown = (parts) => (parts.includes(undefined) ? undefined : parts);

/** @param {readonly {name: string}[]} fields */
const braces = (fields) => `{${fields.map(({ name }) => name).join(", ")}}`;

export class Notation {
  /**
   * @param {ts.TypeChecker} checker
   * @param {Set<ts.Symbol>} exported
   */
  constructor(checker, exported) {
    this.checker = checker;
    this.exported = exported;
  }

  /** The doc comment, on one line. @param {ts.Symbol | ts.Signature} documented */
  comment(documented) {
    const parts = documented.getDocumentationComment(this.checker);
    return ts.displayPartsToString(parts).replace(/\s+/g, " ");
  }

  /**
   * @param {ts.TypeNode | undefined} node
   * @returns {string | undefined} nothing, for a type that is computed from others
   */
  type(node) {
    if (!node || node.kind === ts.SyntaxKind.UnknownKeyword) return undefined;
    if (ts.isToken(node) || ts.isLiteralTypeNode(node)) return node.getText();
    if (ts.isParenthesizedTypeNode(node)) return this.type(node.type);
    if (ts.isNamedTupleMember(node)) return node.name.text;
    if (ts.isTypeReferenceNode(node)) return this.#reference(node.typeName, node.typeArguments);
    if (ts.isImportTypeNode(node)) return this.#reference(node.qualifier, node.typeArguments);
    if (ts.isTypeLiteralNode(node)) {
      return braces(this.checker.getTypeFromTypeNode(node).getProperties());
    }
    if (ts.isTypeOperatorNode(node)) {
      if (node.operator === ts.SyntaxKind.ReadonlyKeyword) return this.type(node.type);
      const keys = this.checker.getTypeFromTypeNode(node.type).getProperties();
      return keys.map(({ name }) => `"${name}"`).join(" | ");
    }
    if (ts.isUnionTypeNode(node)) {
      return allKnown([...new Set(node.types.map((each) => this.type(each)))])?.join(" | ");
    }
    if (ts.isTupleTypeNode(node)) {
      const items = allKnown(node.elements.map((each) => this.type(each)));
      return items && `[${items.join(", ")}]`;
    }
    if (ts.isArrayTypeNode(node)) {
      const item = this.type(node.elementType);
      return item && (/ \| |=>/.test(item) ? `(${item})[]` : `${item}[]`);
    }
    if (ts.isFunctionTypeNode(node)) {
      const names = node.parameters.map((each) => each.getText().replace(/:.*/s, ""));
      return `(${names.join(", ")}) => ${this.type(node.type) ?? "…"}`;
    }
    return undefined;
  }

  /**
   * @param {ts.EntityName | undefined} name
   * @param {readonly ts.TypeNode[]} [args]
   * @returns {string | undefined}
   */
  #reference(name, args = []) {
    const found = name && this.checker.getSymbolAtLocation(name);
    if (!found) return undefined;
    const symbol =
      found.flags & ts.SymbolFlags.Alias ? this.checker.getAliasedSymbol(found) : found;
    const declaration = symbol.declarations?.[0];
    if (isBuiltIn(symbol)) {
      if (symbol.name === "Readonly") return this.type(args[0]);
      const known = args.length > 0 && allKnown(args.map((each) => this.type(each)));
      if (known) return `${symbol.name}<${known.join(", ")}>`;
      return symbol.flags & ts.SymbolFlags.TypeAlias ? undefined : symbol.name;
    }
    if (!declaration) return undefined;
    if (ts.isTypeParameterDeclaration(declaration)) return this.type(declaration.constraint);
    if (ts.isTypeAliasDeclaration(declaration)) {
      if (declaration.typeParameters?.some((each) => !each.default)) return undefined;
      return this.exported.has(symbol) ? symbol.name : this.type(declaration.type);
    }
    if (this.exported.has(symbol)) return symbol.name;
    return braces(this.checker.getDeclaredTypeOfSymbol(symbol).getProperties());
  }

  /** The declared type of a property, a getter or a constant. @param {ts.Symbol} symbol */
  typeOfValue(symbol) {
    return this.type(/** @type {ts.PropertySignature} */ (symbol.declarations?.[0])?.type);
  }

  /** The fields of an argument that is written as an object literal. @param {ts.Type} given */
  #fields(given) {
    const type = this.checker.getApparentType(given.getNonNullableType());
    const isLiteral =
      type.flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection) &&
      !(type.symbol?.flags & ts.SymbolFlags.Class) &&
      type.getCallSignatures().length === 0;
    const fields = isLiteral ? type.getProperties() : [];
    return fields.some(isBuiltIn) ? [] : fields;
  }

  /**
   * The ways to write a parameter. A rest parameter may be a choice of tuples.
   * @param {ts.Symbol} symbol
   * @returns {Parameter[][]} the shortest first
   */
  #alternatives(symbol) {
    const declaration = /** @type {ts.ParameterDeclaration} */ (symbol.valueDeclaration);
    const type = this.checker.getTypeOfSymbol(symbol);
    const choices = type.isUnion() ? type.types : [type];
    const rest = Boolean(declaration.dotDotDotToken);
    if (!rest || !choices.every((each) => this.checker.isTupleType(each))) {
      const name = declaration.name.getText().replace(/^_/, "");
      return [[{ name, type, rest, optional: Boolean(declaration.questionToken) }]];
    }
    return /** @type {ts.TupleTypeReference[]} */ (choices)
      .map((tuple) =>
        this.checker.getTypeArguments(tuple).map((type, i) => ({
          name: tuple.target.labeledElementDeclarations?.[i]?.name.getText() ?? symbol.name,
          type,
          optional: choices.length > 1 || i >= tuple.target.minLength,
        })),
      )
      .sort((a, b) => a.length - b.length);
  }

  /** Which of `options` may be given by position: the first that has the type of that place. */
  #positionalOption(/** @type {ts.Type} */ type, /** @type {ts.Symbol[]} */ options) {
    const { checker } = this;
    const given = type.getNonNullableType();
    const option = options.find((each) => {
      const own = checker.getTypeOfSymbol(each).getNonNullableType();
      return checker.isTypeAssignableTo(own, given) && checker.isTypeAssignableTo(given, own);
    });
    if (!option) throw new Error(`No option has the type ${checker.typeToString(given)}.`);
    return option.name;
  }

  /**
   * Such as `argMax(x, axis?, {keepDims, dtype})`.
   * @param {string} callee
   * @param {ts.Signature} signature
   * @returns {Call}
   */
  call(callee, signature) {
    const alternatives = signature.parameters.map((each) => this.#alternatives(each));
    const fields = alternatives
      .flat(2)
      .flatMap(({ type, rest }) => (rest ? [] : this.#fields(type)));
    const parameters = alternatives
      .flatMap((each) => each[each.length - 1])
      .map((each) =>
        each.name === POSITIONAL_OPTION
          ? { ...each, name: this.#positionalOption(each.type, fields) }
          : each,
      );
    const texts = parameters.flatMap(({ name, type, optional, rest }) => {
      if (rest) return `...${name}`;
      const own = this.#fields(type);
      if (own.length === 0) return optional ? `${name}?` : name;
      const others = own.filter((field) => !parameters.some((each) => each.name === field.name));
      return others.length > 0 ? braces(others) : [];
    });
    return { text: `${callee}(${texts.join(", ")})`, fields };
  }
}

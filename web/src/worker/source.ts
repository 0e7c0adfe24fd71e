// Reads the user's code before it runs: what it imports, what it throws, and what it calls things.
import {
  type AnyNode,
  type Expression,
  type Literal,
  type Position,
  parse,
  type Program,
} from "acorn";
import { simple } from "acorn-walk";

/** A fault that is found before the code runs, and so has no stack to give its line. */
export class SourceError extends SyntaxError {
  constructor(
    message: string,
    readonly line: number,
  ) {
    super(message);
  }
}

export interface Import {
  specifier: Literal;
  /** The exports that it asks for by name. */
  names: string[];
}

/** A call whose result gets a name, as in `const step = df.fn(...)`. */
export interface NamedCall {
  name: string;
  /** The ends of the word before its parenthesis, which is where a stack trace points. */
  start: Position;
  end: Position;
}

export interface Survey {
  imports: Import[];
  calls: NamedCall[];
  /** What is thrown or rejected with, where it may be no error and so have no stack. */
  thrown: Expression[];
}

function parseModule(code: string): Program {
  try {
    return parse(code, { ecmaVersion: "latest", sourceType: "module", locations: true });
  } catch (error) {
    const { message, loc } = error as SyntaxError & { loc?: Position };
    throw new SourceError(message.replace(/ \(\d+:\d+\)$/, ""), loc?.line ?? 0);
  }
}

function nameOf(node: AnyNode): string | undefined {
  if (node.type === "MemberExpression") return node.computed ? undefined : nameOf(node.property);
  if (node.type === "Literal") return String(node.value);
  return "name" in node ? node.name : undefined;
}

export function survey(code: string): Survey {
  const found: Survey = { imports: [], calls: [], thrown: [] };
  function addImport(specifier?: AnyNode | null, names: string[] = []): void {
    if (specifier?.type === "Literal") found.imports.push({ specifier, names });
  }
  function addCall(target: AnyNode, value?: AnyNode | null): void {
    const name = nameOf(target);
    if (!name || value?.type !== "CallExpression") return;
    const { callee } = value;
    const { start, end } = (callee.type === "MemberExpression" ? callee.property : callee).loc!;
    found.calls.push({ name, start, end });
  }
  function addThrown(value: Expression): void {
    const made = value.type === "NewExpression" ? nameOf(value.callee) : "";
    if (!made?.endsWith("Error")) found.thrown.push(value);
  }
  simple(parseModule(code), {
    ImportDeclaration({ source, specifiers }) {
      const names = specifiers.flatMap((binding) => {
        if (binding.type === "ImportNamespaceSpecifier") return [];
        return binding.type === "ImportSpecifier" ? nameOf(binding.imported)! : "default";
      });
      addImport(source, names);
    },
    ImportExpression: ({ source }) => addImport(source),
    ExportAllDeclaration: ({ source }) => addImport(source),
    ExportNamedDeclaration: ({ source }) => addImport(source),
    VariableDeclarator: ({ id, init }) => addCall(id, init),
    AssignmentExpression: ({ left, right }) => addCall(left, right),
    Property: ({ computed, key, value }) => computed || addCall(key, value),
    PropertyDefinition: ({ computed, key, value }) => computed || addCall(key, value),
    ThrowStatement: ({ argument }) => addThrown(argument),
    CallExpression({ callee, arguments: [reason] }) {
      if (nameOf(callee) === "reject" && reason && reason.type !== "SpreadElement")
        addThrown(reason);
    },
  });
  return found;
}

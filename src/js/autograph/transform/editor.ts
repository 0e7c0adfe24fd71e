// Edits that keep each line's number. Edit a node after its children.
import type * as t from "@babel/types";
import MagicString from "magic-string";
import { DIRECTIVE } from "./directive.js";
import type { Span } from "./tree.js";

/** New text, or a child that stays where it is. */
export type Part = string | t.Node;

const IN_WORD = /[\w$\u0080-\uffff]/;

const wouldJoin = (last = "", first = "") => IN_WORD.test(last) && IN_WORD.test(first);

export class Editor {
  readonly text: MagicString;

  constructor(readonly source: string) {
    this.text = new MagicString(source);
  }

  /** `text`, for the place from `start` to `end`, kept apart from a keyword that touches that. */
  #spaced(text: string, start?: number | null, end?: number | null): string {
    const before = start && wouldJoin(this.source[start - 1], text[0]) ? " " : "";
    return before + text + (end && wouldJoin(text.at(-1), this.source[end]) ? " " : "");
  }

  /** Replaces what lies between the children among `parts`, which must be in their own order. */
  rewrite(node: Span, ...parts: Part[]): void {
    let at = node.start!;
    let pending = "";
    for (const part of parts) {
      if (typeof part === "string") {
        pending += part;
        continue;
      }
      const isList = part.type === "SequenceExpression";
      if (isList) pending += "(";
      if (at < part.start!) this.#replace(at, part.start!, pending);
      else this.text.prependRight(at, this.#spaced(pending, at));
      pending = isList ? ")" : "";
      at = part.end!;
    }
    if (at < node.end!) this.#replace(at, node.end!, pending);
    else this.text.appendLeft(at, this.#spaced(pending, null, at));
  }

  #replace(start: number, end: number, given: string): void {
    const text = this.#spaced(given, start, end);
    const breaks = this.source
      .slice(start, end)
      .match(/\r?\n[ \t]*/g)
      ?.join("");
    // What closes a call or a callback goes on the later line, as a person would write it.
    const closes = /^[)}\]]/.test(text);
    this.text.update(start, end, !breaks ? text : closes ? breaks + text : text.trimEnd() + breaks);
  }

  wrap(node: Span, before: string, after: string): void {
    this.text.prependRight(node.start!, this.#spaced(before, node.start));
    if (after) this.text.appendLeft(node.end!, this.#spaced(after, null, node.end));
  }

  /** Adds statements at the two ends of a block, or of the file. */
  enclose(block: t.Node, first: string, last = ""): void {
    const isFile = block.type === "Program";
    const head = "directives" in block ? block.directives.at(-1) : undefined;
    // Another directive may have no semicolon.
    const hasOther =
      "directives" in block && block.directives.some(({ value }) => value.value !== DIRECTIVE);
    if (head) this.text.appendLeft(head.end!, first && (hasOther ? `;${first}` : first));
    else if (isFile) this.text.prependRight(0, first);
    else this.text.appendLeft(this.source.indexOf("{", block.start!) + 1, first && ` ${first}`);
    if (last) this.text.prependRight(block.end! - 1, `;${last} `);
  }

  /** The parts of a function that gives the value of an expression. */
  thunk(node: t.Node): Part[] {
    return this.source[node.start!] === "{" ? ["() => (", node, ")"] : ["() => ", node];
  }
}

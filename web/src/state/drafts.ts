// The documents that the browser keeps. An id is that of an example, the scratch file or a link, and
// for a further one of that family it ends in a number: "shared-2" is the second link.
import { CATALOGUE, sourceOf } from "./catalogue.ts";
import { StoredTexts } from "./storage.ts";

export const SCRATCH = "scratch";
const SHARED = "shared";
const BLANK = 'import * as df from "defun";\n\n';

const TITLES = new Map([
  ...CATALOGUE.flatMap(({ examples }) => examples),
  [SCRATCH, "Scratch file"],
]);

/** The user's edits. */
export const drafts = new StoredTexts("draft:");
/** The code that each link held. */
const links = new StoredTexts("link:");

const familyOf = (id: string) => id.replace(/-\d+$/, "");

export const isFromLink = (id: string): boolean => familyOf(id) === SHARED;

/** Whether it is in every browser's menu, and so cannot be deleted. */
export const isBuiltIn = (id: string): boolean => TITLES.has(id);

export const exists = (id: string): boolean =>
  isBuiltIn(id) || (drafts.get(id) ?? links.get(id)) !== undefined;

/** Links and copies. */
export const addedIds = (): string[] =>
  [...new Set([...links.ids, ...drafts.ids])]
    .filter((id) => !isBuiltIn(id))
    .sort(new Intl.Collator("en", { numeric: true }).compare);

export function titleOf(id: string): string {
  const family = familyOf(id);
  const number = id.slice(family.length).replace("-", " ");
  if (family === SHARED) return `From a link${number}`;
  return (TITLES.get(family) ?? family) + (number && `, copy${number}`);
}

/** Undefined for the draft of a link whose own code was not kept. */
export function originalOf(id: string): string | undefined {
  const family = familyOf(id);
  return family === SHARED ? links.get(id) : (sourceOf(family) ?? BLANK);
}

function freeId(family: string): string {
  let id = family;
  for (let number = 2; exists(id); number++) id = `${family}-${number}`;
  return id;
}

/** The document for the code of a link. It is never one that was edited. */
export function idForLink(code: string): string {
  const isSame = (id: string) => links.get(id) === code && drafts.get(id) === undefined;
  const id = links.ids.find(isSame) ?? freeId(SHARED);
  links.set(id, code);
  return id;
}

/** A new id in the family of `id`, with the same original. */
export function idForCopy(id: string): string {
  const copy = freeId(familyOf(id));
  links.set(copy, links.get(id));
  return copy;
}

/** Gives false if the browser refused. A copy is kept even where it is as its original. */
export function saveDraft(id: string, text: string): boolean {
  const needsNone = text === (isBuiltIn(id) ? originalOf(id) : links.get(id));
  return drafts.set(id, needsNone ? undefined : text);
}

export function deleteDocument(id: string): void {
  drafts.set(id, undefined);
  links.set(id, undefined);
}

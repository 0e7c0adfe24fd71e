// The browser's storage, which it may refuse or fill. The page then works without it.
import { signal } from "@preact/signals";

const PREFIX = "defun-playground:";

/** The session's storage is the tab's own. */
type Area = "localStorage" | "sessionStorage";

export function load(key: string, area: Area = "localStorage"): string | undefined {
  try {
    return window[area].getItem(PREFIX + key) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Undefined removes the entry. Gives false if the browser refused. */
export function store(
  key: string,
  value: string | undefined,
  area: Area = "localStorage",
): boolean {
  try {
    if (value === undefined) window[area].removeItem(PREFIX + key);
    else window[area].setItem(PREFIX + key, value);
    return true;
  } catch {
    return false;
  }
}

function storedIds(prefix: string): string[] {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX + prefix));
    return keys.map((key) => key.slice((PREFIX + prefix).length));
  } catch {
    return [];
  }
}

/** Texts by id, which all tabs share. One that the browser refuses lasts as long as the page. */
export class StoredTexts {
  readonly #refused = new Map<string, string | undefined>();
  readonly #changes = signal(0);

  constructor(readonly prefix: string) {
    window.addEventListener("storage", () => this.#changes.value++);
  }

  /** As it is stored now, even if another tab has only just written it. */
  get(id: string): string | undefined {
    this.#changes.value;
    return this.#refused.has(id) ? this.#refused.get(id) : load(this.prefix + id);
  }

  get ids(): string[] {
    this.#changes.value;
    const all = new Set([...storedIds(this.prefix), ...this.#refused.keys()]);
    return [...all].filter((id) => this.get(id) !== undefined);
  }

  /** Undefined removes it. Gives false if the browser refused. */
  set(id: string, text: string | undefined): boolean {
    const isStored = store(this.prefix + id, text);
    if (isStored) this.#refused.delete(id);
    else this.#refused.set(id, text);
    this.#changes.value++;
    return isStored;
  }
}

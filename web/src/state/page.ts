// State of the page that outlasts a run.
import { effect, signal } from "@preact/signals";
import { load, store } from "./storage.ts";

/** The one that a phone shows. */
export const pane = signal<"code" | "output" | "traces" | "graph">("code");

/** A message under the header, or "". */
export const notice = signal("");

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const wantsDark = () => (load("theme") ?? (systemDark.matches ? "dark" : "light")) === "dark";

export const isDark = signal(wantsDark());
systemDark.addEventListener("change", () => (isDark.value = wantsDark()));
effect(() => {
  document.documentElement.style.colorScheme = isDark.value ? "dark" : "light";
});

/** Going back to the system's theme follows the system again. */
export function toggleTheme(): void {
  isDark.value = !isDark.value;
  const theme = isDark.value ? "dark" : "light";
  store("theme", isDark.value === systemDark.matches ? undefined : theme);
}

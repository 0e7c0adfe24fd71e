import { Link, Moon, Play, Square, Sun } from "lucide-preact";
import { OpenModel } from "./model-files.tsx";
import { CATALOGUE } from "./state/catalogue.ts";
import { DEVICES, device } from "./state/device.ts";
import { code, current, open, runCode, switchDevice } from "./state/documents.ts";
import { addedIds, drafts, isBuiltIn, SCRATCH, titleOf } from "./state/drafts.ts";
import { isDark, notice, toggleTheme } from "./state/page.ts";
import { run } from "./state/session.ts";
import { toLink } from "./state/share.ts";
import { Button, Choice } from "./ui/button.tsx";

async function share(): Promise<void> {
  const link = await toLink(code.value);
  try {
    await navigator.clipboard.writeText(link);
    notice.value = "Copied a link that holds this code.";
  } catch {
    history.replaceState(null, "", link);
    notice.value = "The address of this page now holds the code. Copy it to share it.";
  }
}

function Picker() {
  const option = (id: string) => (
    <option key={id} value={id}>
      {drafts.get(id) === undefined ? titleOf(id) : `${titleOf(id)} (edited)`}
    </option>
  );
  // Another tab may have deleted the one on show.
  const own = new Set([SCRATCH, ...addedIds(), ...[current.value].filter((id) => !isBuiltIn(id))]);
  return (
    <select
      aria-label="Example"
      value={current.value}
      onChange={(event) => open(event.currentTarget.value)}
    >
      {CATALOGUE.map(({ group, examples }) => (
        <optgroup key={group} label={group}>
          {examples.map(([id]) => option(id))}
        </optgroup>
      ))}
      <optgroup label="Your own">{[...own].map(option)}</optgroup>
    </select>
  );
}

export function Header() {
  const { isAlive, isBusy } = run.value;
  return (
    <header class="masthead">
      <h1>
        <img src="./icon.svg" alt="" width={24} height={24} />
        <span>
          defun <small>playground</small>
        </span>
      </h1>
      <Picker />
      <Button icon={Play} text="Run" hint="Ctrl or ⌘ + Enter" class="primary" onClick={runCode} />
      <Button
        icon={Square}
        text="Stop"
        class={isBusy.value ? "urgent" : ""}
        disabled={!isAlive.value}
        onClick={() => run.value.stop()}
      />
      <Choice label="Device" options={DEVICES} value={device.value} onChange={switchDevice} />
      <span class="spacer" />
      <OpenModel />
      <Button icon={Link} text="Share" hint="Copy a link that holds the code" onClick={share} />
      <Button
        icon={isDark.value ? Sun : Moon}
        label={isDark.value ? "Light theme" : "Dark theme"}
        onClick={toggleTheme}
      />
    </header>
  );
}

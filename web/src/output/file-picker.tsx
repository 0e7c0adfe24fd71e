import { FileUp } from "lucide-preact";
import { useRef } from "preact/hooks";
import { run } from "../state/session.ts";
import { Button } from "../ui/button.tsx";

interface Props {
  /** That of the figure, whose function gets the file. */
  id: number;
  text: string;
  accept: string;
}

/** A button that chooses a file for the code that is running. */
export function FilePicker({ id, text, accept }: Props) {
  const input = useRef<HTMLInputElement>(null);
  const { isAlive, isInspecting } = run.value;
  function take(): void {
    const [file] = input.current!.files ?? [];
    if (file) run.value.giveFile(id, file);
    input.current!.value = "";
  }
  return (
    <>
      <input ref={input} type="file" accept={accept} hidden onChange={take} />
      <Button
        icon={FileUp}
        text={text}
        hint={
          isAlive.value ? "Or drop one on the page" : "The code was stopped. Run it again first"
        }
        class="outlined"
        disabled={!isAlive.value || isInspecting.value}
        onClick={() => input.current!.click()}
      />
    </>
  );
}

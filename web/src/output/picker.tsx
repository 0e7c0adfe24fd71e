import { ImageUp } from "lucide-preact";
import { useRef } from "preact/hooks";
import type { Picker } from "../../examples/lib/display.js";
import { run } from "../state/session.ts";
import { Button } from "../ui/button.tsx";
import { Picture } from "./pixels.tsx";

/** The height that a picture is shown at, at most, so that it and its button fit the pane. */
const MOST_HEIGHT = 340;

/** What the user's code made of a picture, beside a button to choose another. */
export function PicturePicker({ id, figure }: { id: number; figure: Picker }) {
  const input = useRef<HTMLInputElement>(null);
  const { isAlive, isInspecting } = run.value;
  const { title, height, width, rgba, note } = figure;
  function take(): void {
    const [file] = input.current!.files ?? [];
    if (file) run.value.givePicture(id, file);
    input.current!.value = "";
  }
  return (
    <div class="picker">
      <Picture
        label={title}
        {...{ height, width, rgba }}
        scale={Math.min(1, MOST_HEIGHT / height)}
      />
      <div>
        <p role="status">{note}</p>
        <input ref={input} type="file" accept="image/*" hidden onChange={take} />
        <Button
          icon={ImageUp}
          text="Choose a picture"
          hint={
            isAlive.value ? "Or drop one on the page" : "The code was stopped. Run it again first"
          }
          class="outlined"
          disabled={!isAlive.value || isInspecting.value}
          onClick={() => input.current!.click()}
        />
      </div>
    </div>
  );
}

import type { Picker } from "../../examples/lib/display.js";
import { FilePicker } from "./file-picker.tsx";
import { Picture } from "./pixels.tsx";

/** The height that a picture is shown at, at most, so that it and its button fit the pane. */
const MOST_HEIGHT = 340;

/** What the user's code made of a picture, beside a button to choose another. */
export function PicturePicker({ id, figure }: { id: number; figure: Picker }) {
  const { title, height, width, rgba, note } = figure;
  return (
    <div class="picker">
      <Picture
        label={title}
        {...{ height, width, rgba }}
        scale={Math.min(1, MOST_HEIGHT / height)}
      />
      <div>
        <p role="status">{note}</p>
        <FilePicker id={id} text="Choose a picture" accept="image/*" />
      </div>
    </div>
  );
}

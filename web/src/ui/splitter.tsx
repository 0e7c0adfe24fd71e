import { useLayoutEffect, useRef, useState } from "preact/hooks";

const [LEAST, MOST] = [15, 85];
const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -3,
  ArrowUp: -3,
  ArrowRight: 3,
  ArrowDown: 3,
};

interface SplitterProps {
  label: string;
  axis: "x" | "y";
  /** The CSS property of its parent that it sets to a percentage. Once moved, it sets `data-resized` too. */
  property: string;
  initial: number;
}

/** The border between two panes, which the pointer or the arrow keys move. */
export function Splitter({ label, axis, property, initial }: SplitterProps) {
  const element = useRef<HTMLHRElement>(null);
  const [percent, setPercent] = useState(initial);
  useLayoutEffect(() => {
    element.current!.parentElement!.style.setProperty(property, `${percent}%`);
  }, [property, percent]);

  /** Moves it to a place on the screen, and then on by a percentage. */
  function move(to: { x: number; y: number }, further = 0): void {
    const parent = element.current!.parentElement!;
    const box = parent.getBoundingClientRect();
    const there = (100 * (to[axis] - box[axis])) / (axis === "x" ? box.width : box.height);
    parent.toggleAttribute("data-resized", true);
    setPercent(Math.min(MOST, Math.max(LEAST, there + further)));
  }
  function drag(event: PointerEvent): void {
    if (element.current!.hasPointerCapture(event.pointerId)) move(event);
  }
  function nudge({ key }: KeyboardEvent): void {
    if (key in KEY_STEPS) move(element.current!.getBoundingClientRect(), KEY_STEPS[key]);
  }
  return (
    <hr
      ref={element}
      class="splitter"
      tabIndex={0}
      aria-label={label}
      aria-orientation={axis === "x" ? "vertical" : "horizontal"}
      aria-valuenow={Math.round(percent)}
      onPointerDown={(event) => event.currentTarget.setPointerCapture(event.pointerId)}
      onPointerMove={drag}
      onKeyDown={nudge}
    />
  );
}

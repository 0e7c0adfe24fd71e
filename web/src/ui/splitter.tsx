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
  /** The CSS property of its parent that it sets to a percentage. */
  property: string;
  initial: number;
}

/** The border between two panes, which the pointer or the arrow keys move. */
export function Splitter({ label, axis, property, initial }: SplitterProps) {
  const element = useRef<HTMLHRElement>(null);
  const [percent, setPercent] = useState(initial);
  const move = (to: number) => setPercent(Math.min(MOST, Math.max(LEAST, to)));
  useLayoutEffect(() => {
    element.current!.parentElement!.style.setProperty(property, `${percent}%`);
  }, [property, percent]);

  function drag(event: PointerEvent): void {
    if (!element.current!.hasPointerCapture(event.pointerId)) return;
    const box = element.current!.parentElement!.getBoundingClientRect();
    move((100 * (event[axis] - box[axis])) / (axis === "x" ? box.width : box.height));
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
      onKeyDown={(event) => move(percent + (KEY_STEPS[event.key] ?? 0))}
    />
  );
}

import { Eraser } from "lucide-preact";
import { useRef } from "preact/hooks";
import { run } from "../state/session.ts";
import type { FigureItem } from "../state/transcript.ts";
import { Button } from "../ui/button.tsx";
import { toDigit } from "./digit.ts";

const SIDE = 180;
const PEN_WIDTH = 15;

/** A pad to draw a digit on, beside what the user's classifier makes of it. */
export function Pad({ item: { id, guess } }: { item: FigureItem }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const last = useRef<PointerEvent | undefined>(undefined);
  const context = () => canvas.current!.getContext("2d", { willReadFrequently: true })!;

  function draw(event: PointerEvent): void {
    if (!last.current) return;
    const pen = Object.assign(context(), {
      lineWidth: PEN_WIDTH,
      lineCap: "round",
      strokeStyle: "#fff",
    });
    const box = canvas.current!.getBoundingClientRect();
    pen.beginPath();
    pen.moveTo(last.current.x - box.x, last.current.y - box.y);
    pen.lineTo(event.x - box.x + 0.01, event.y - box.y);
    pen.stroke();
    last.current = event;
  }
  function press(event: PointerEvent): void {
    canvas.current!.setPointerCapture(event.pointerId);
    guess.value = [];
    draw((last.current = event));
  }
  function lift(): void {
    last.current = undefined;
    const pixels = toDigit(canvas.current!);
    if (pixels) run.value.send({ type: "drawing", id, pixels });
  }
  function clear(): void {
    context().clearRect(0, 0, SIDE, SIDE);
    guess.value = [];
  }

  const isAlive = run.value.isAlive.value;
  const probabilities = isAlive ? guess.value : [];
  const best = probabilities.indexOf(Math.max(...probabilities));
  const prompt = isAlive ? "Draw a digit." : "Run the code again to draw.";
  return (
    <div class="pad">
      <canvas
        ref={canvas}
        width={SIDE}
        height={SIDE}
        aria-label="Drawing pad"
        aria-disabled={!isAlive || undefined}
        onPointerDown={press}
        onPointerMove={draw}
        onLostPointerCapture={lift}
      />
      <div class="verdict">
        <p role="status">{best < 0 ? prompt : `Read as ${best}`}</p>
        <ol>
          {probabilities.map((probability, digit) => (
            <li key={digit} title={`${(100 * probability).toFixed(1)}%`}>
              <span
                class={digit === best ? "best" : ""}
                style={{ height: `${80 * probability}px` }}
              />
              {digit}
            </li>
          ))}
        </ol>
        <Button icon={Eraser} text="Clear" class="outlined" onClick={clear} />
      </div>
    </div>
  );
}

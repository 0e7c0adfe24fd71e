// Values as the console and the debugger show them.
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import type { Line, TensorPreview } from "../protocol.ts";
import { Heatmap } from "./pixels.tsx";

export function Table({ columns, rows }: { columns?: string[]; rows: string[][] }) {
  return (
    <div class="table">
      <table>
        {columns && (
          <thead>
            <tr>
              {columns.map((name, i) => (
                <th key={i}>{name}</th>
              ))}
            </tr>
          </thead>
        )}
        <tbody>
          {rows.map((row, i) => (
            <tr key={i}>
              {row.map((cell, j) => (
                <td key={j} class={Number.isNaN(Number(cell)) ? "" : "number"}>
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** One line, which opens into a table and a heatmap if there is more to see. */
export function TensorValue({ value: { type, summary, grid } }: { value: TensorPreview }) {
  const [isOpen, setOpen] = useState(false);
  const line = (
    <>
      <i>{type}</i> {summary}
    </>
  );
  if (!grid) return <span class="tensor">{line}</span>;
  return (
    <details class="tensor" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{line}</summary>
      {isOpen && (
        <div class="grid">
          <Table rows={grid.cells} />
          {grid.note && <span class="aside">{grid.note}</span>}
          {grid.heat && <Heatmap title={`A heatmap of ${type}`} {...grid.heat} />}
        </div>
      )}
    </details>
  );
}

export const Parts = ({ parts }: Pick<Line, "parts">) =>
  parts.map((part, i) => (
    <Fragment key={i}>
      {i > 0 && " "}
      {typeof part === "string" ? part : <TensorValue value={part} />}
    </Fragment>
  ));

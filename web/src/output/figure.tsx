// The figures of examples/lib/display.js.
import { Download, Play } from "lucide-preact";
import { useMemo } from "preact/hooks";
import type { Images, Progress } from "../../examples/lib/display.js";
import { run } from "../state/session.ts";
import type { FigureItem } from "../state/transcript.ts";
import { Button } from "../ui/button.tsx";
import { download } from "../ui/dom.ts";
import { formatBytes } from "../ui/format.ts";
import { FilePicker } from "./file-picker.tsx";
import { Pad } from "./pad.tsx";
import { PicturePicker } from "./picker.tsx";
import { Heatmap, Picture } from "./pixels.tsx";
import { LinePlot } from "./plot.tsx";
import { Table } from "./tensor.tsx";

const MAX_PICTURES = 200;
const MAX_ROWS = 200;
const MAX_COLUMNS = 50;

function Omitted({ total, most, noun }: { total: number; most: number; noun: string }) {
  return total > most ? <p class="aside">{`The first ${most} of ${total} ${noun}`}</p> : null;
}

function Gallery({ figure: { title, count, height, width, rgba, labels } }: { figure: Images }) {
  const size = 4 * height * width;
  const length = Math.min(count, MAX_PICTURES);
  const pictures = useMemo(
    () => Array.from({ length }, (_, i) => rgba.slice(i * size, (i + 1) * size)),
    [rgba, length, size],
  );
  return (
    <div class="gallery">
      {pictures.map((picture, i) => (
        <div key={i}>
          <Picture label={labels[i] ?? title} height={height} width={width} rgba={picture} />
          {labels[i]}
        </div>
      ))}
      <Omitted total={count} most={MAX_PICTURES} noun="pictures" />
    </div>
  );
}

function ProgressBar({ figure: { title, done, total, note } }: { figure: Progress }) {
  return (
    <div class="progress">
      <progress aria-label={title} value={Number.isFinite(done / total) ? done / total : 0} />
      <span class="aside">{`${done} / ${total}  ${note}`}</span>
    </div>
  );
}

function Action({ id, title }: { id: number; title: string }) {
  const { isAlive, isInspecting } = run.value;
  return (
    <Button
      icon={Play}
      text={title}
      hint={isAlive.value ? title : "The code was stopped. Run it again first"}
      class="outlined"
      disabled={!isAlive.value || isInspecting.value}
      onClick={() => run.value.press(id)}
    />
  );
}

function Content({ item }: { item: FigureItem }) {
  const figure = item.figure.value;
  switch (figure.kind) {
    case "progress":
      return <ProgressBar figure={figure} />;
    case "plot":
      return <LinePlot plot={figure} series={item.series} />;
    case "images":
      return <Gallery figure={figure} />;
    case "heatmap":
      return <Heatmap {...figure} />;
    case "table": {
      const rows = figure.rows.slice(0, MAX_ROWS).map((row) => row.slice(0, MAX_COLUMNS));
      return (
        <>
          <Table columns={figure.columns.slice(0, MAX_COLUMNS)} rows={rows} />
          <Omitted total={figure.rows.length} most={MAX_ROWS} noun="rows" />
          <Omitted total={figure.columns.length} most={MAX_COLUMNS} noun="columns" />
        </>
      );
    }
    case "file":
      return (
        <Button
          icon={Download}
          text={`Download ${figure.title}, ${formatBytes(figure.bytes.length)}`}
          label={`Download ${figure.title}`}
          class="outlined"
          onClick={() => download(figure.title, figure.bytes)}
        />
      );
    case "button":
      return <Action id={item.id} title={figure.title} />;
    case "picker":
      return <PicturePicker id={item.id} figure={figure} />;
    case "csv":
      return <FilePicker id={item.id} text={figure.title} accept=".csv,.tsv,.txt" />;
    case "pad":
      return <Pad item={item} />;
  }
}

export function Figure({ item }: { item: FigureItem }) {
  const { kind, title } = item.figure.value;
  const isButton = kind === "file" || kind === "button" || kind === "csv";
  return (
    <figure>
      {title && !isButton && <figcaption>{title}</figcaption>}
      <Content item={item} />
    </figure>
  );
}

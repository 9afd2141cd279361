import type { JSX } from "preact";
import { useContext, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import uPlot from "uplot";

import { bytes, count, type Format, seconds, terse, time } from "../format";
import { about } from "../parts/text";
import { CurrentTheme } from "../parts/theme";
import { type Key, Legend, type Place, Readings, Tip, useWidth } from "./frame";

export interface Line extends Key {
  /** Null where there is no data. Areas are stacked in their order; lines stand alone. */
  values: (number | null)[];
  isEstimate?: boolean;
}

export interface Plot {
  xs: number[];
  xUnit: "time" | "seconds" | "bytes" | "instructions";
  xRange?: [number, number];
  lines: Line[];
  format: Format;
  marks?: { x: number; label: string }[];
  /** With it, the tooltip names the last mark before the pointer. */
  markTitle?: string;
}

interface LineChartProps {
  label: string;
  /** The chart is drawn anew when this is another object. */
  plot: Plot;
  height?: number;
  hint?: string;
  onDrag?: (from: number, to: number) => void;
  onPick?: (x: number) => void;
}

const X_FORMATS = { time, seconds, bytes, instructions: count };
const BINARY_STEPS = Array.from({ length: 64 }, (_, index) => 2 ** (index - 4));
const CLOCK_STEPS = [1e-5, 1e-4, 1e-3, 0.01, 0.1]
  .flatMap((step) => [step, 2 * step, 5 * step])
  .concat([1, 60].flatMap((unit) => [1, 2, 5, 15, 30].map((step) => step * unit)))
  .concat([1, 3, 6, 12, 24, 48, 168, 720, 2400, 8760].map((hours) => hours * 3600));
/** For uPlot: the least step, its label, and what a new year, month, day, hour, minute and second add to it. */
const CLOCK_LABELS = [
  [86400, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, "{HH}:{mm}:{ss}.{fff}", "\n{MMM} {D}", null, "\n{MMM} {D}", null, null, null, 1],
];
const LEAST_DRAG_PIXELS = 6;
const FONT = "11px Inter, system-ui, sans-serif";

/** Each area as the level of its upper edge. */
function stack(lines: Line[]): (number | null)[][] {
  let below: (number | null)[] = [];
  return lines.map((line) =>
    line.isLine
      ? line.values
      : (below = line.values.map((value, at) => (value === null ? (below[at] ?? null) : value + (below[at] ?? 0)))),
  );
}

function seriesOf(line: Line, plot: Plot): uPlot.Series {
  return {
    stroke: line.color,
    fill: line.isLine ? undefined : `${line.color}cc`,
    width: line.isLine ? 1.75 : 0,
    points: { show: line.isDots === true || plot.xs.length === 1, size: line.isDots ? 7 : 5, fill: line.color },
    ...(line.isDots && { paths: () => null }),
  };
}

function drawMarks(chart: uPlot, marks: NonNullable<Plot["marks"]>, color: string): void {
  const { ctx, bbox } = chart;
  const pixel = devicePixelRatio;
  ctx.save();
  ctx.font = FONT.replace("11", String(11 * pixel));
  ctx.fillStyle = ctx.strokeStyle = color;
  ctx.textAlign = "left";
  ctx.textBaseline = "bottom";
  ctx.lineWidth = pixel;
  ctx.setLineDash([3 * pixel, 3 * pixel]);
  /* Where labels would overlap, the newer one shows. The tooltip names the others. */
  let end = ctx.canvas.width;
  for (const [index, mark] of [...marks].reverse().entries()) {
    const x = chart.valToPos(mark.x, "x", true);
    if (x < bbox.left - 1 || x > bbox.left + bbox.width + 1) continue;
    ctx.stroke(new Path2D(`M${x} ${bbox.top}v${bbox.height}`));
    const width = ctx.measureText(mark.label).width + 10 * pixel;
    if (index && x + width > end) continue;
    end = Math.min(x, end - width);
    ctx.fillText(mark.label, end, bbox.top - 3 * pixel);
  }
  ctx.restore();
}

function optionsOf(plot: Plot, element: HTMLElement): Omit<uPlot.Options, "width" | "height"> {
  const { color, borderColor } = getComputedStyle(element);
  const axis = { stroke: color, font: FONT, ticks: { show: false }, grid: { stroke: borderColor, width: 1 } };
  const labels =
    (format: Format): uPlot.Axis.Values =>
    (_, ticks) =>
      ticks.map((tick) => terse(format(tick)));
  const xTicks = {
    time: { values: CLOCK_LABELS, size: 40 },
    seconds: { values: labels(seconds), incrs: CLOCK_STEPS },
    bytes: { values: labels(bytes), incrs: BINARY_STEPS },
    instructions: { values: labels(count) },
  };
  const areas = plot.lines.flatMap((line, index) => (line.isLine ? [] : [index + 1]));
  return {
    padding: [20, 24, 0, 0],
    legend: { show: false },
    scales: {
      x: { time: plot.xUnit === "time", ...(plot.xRange && { range: plot.xRange }) },
      y: { range: (_, __, max) => [0, max > 0 ? 1.06 * max : 1] },
    },
    axes: [
      { ...axis, size: 26, space: 90, ...xTicks[plot.xUnit] },
      {
        ...axis,
        size: 72,
        space: 36,
        values: labels(plot.format),
        ...(plot.format(1024).includes("KiB") && { incrs: BINARY_STEPS }),
      },
    ],
    series: [{}, ...plot.lines.map((line) => seriesOf(line, plot))],
    bands: areas.slice(1).map((upper, index) => ({ series: [upper, areas[index] ?? 0] })),
    hooks: { draw: [(chart) => drawMarks(chart, plot.marks ?? [], color)] },
  };
}

export function LineChart({ label, plot, height = 220, hint, onDrag, onPick }: LineChartProps): JSX.Element {
  const [element, width] = useWidth();
  const theme = useContext(CurrentTheme);
  const [cursor, setCursor] = useState<Place & { index: number }>();
  const handlers = useRef({ onDrag, onPick });
  handlers.current = { onDrag, onPick };
  const levels = useMemo(() => stack(plot.lines), [plot]);

  useLayoutEffect(() => {
    if (!element.current || !width) return;
    const options = optionsOf(plot, element.current);
    const setSelect = (chart: uPlot): void => {
      const { left, width: dragged } = chart.select;
      if (dragged >= LEAST_DRAG_PIXELS)
        handlers.current.onDrag?.(chart.posToVal(left, "x"), chart.posToVal(left + dragged, "x"));
    };
    const follow = ({ cursor: { idx, left = 0, top = 0 }, over }: uPlot): void => {
      const box = over.getBoundingClientRect();
      setCursor(idx == null ? undefined : { index: idx, x: box.left + left, y: box.top + top });
    };
    const chart = new uPlot(
      {
        ...options,
        width,
        height,
        cursor: { y: false, points: { show: false }, drag: { x: Boolean(handlers.current.onDrag), setScale: false } },
        hooks: { ...options.hooks, setSelect: [setSelect], setCursor: [follow] },
      },
      [plot.xs, ...levels],
      element.current,
    );
    chart.over.addEventListener("click", (event) => handlers.current.onPick?.(chart.posToVal(event.offsetX, "x")));
    return () => chart.destroy();
  }, [element, plot, levels, width, height, theme]);

  const readings = (index: number): [Key, string][] =>
    plot.lines
      .filter((line) => line.values[index] != null)
      .reverse()
      .map((line) => [line, about(plot.format(line.values[index]), line.isEstimate === true)]);
  const markAt = (index: number): string | undefined =>
    plot.markTitle && plot.marks?.findLast(({ x }) => x <= (plot.xs[index] ?? 0))?.label;
  return (
    <>
      <div class="chart" ref={element} role="img" aria-label={label} style={{ height }} />
      <Legend keys={plot.lines} hint={hint} />
      {cursor && (
        <Tip at={cursor}>
          <Readings heading={X_FORMATS[plot.xUnit](plot.xs[cursor.index])} rows={readings(cursor.index)} />
          {markAt(cursor.index) && (
            <div class="muted">
              {plot.markTitle}: {markAt(cursor.index)}
            </div>
          )}
        </Tip>
      )}
    </>
  );
}

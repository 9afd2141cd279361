/** Shares of a whole, in classes on a logarithmic axis. Several histograms are overlaid. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { type Format, share, terse } from "../format";
import { type Key, Legend, type Place, Readings, Tip, useWidth } from "./frame";

export interface Bin {
  /** Above zero. */
  from: number;
  to: number;
  label: string;
  share: number;
}

/** One that `isLine` is drawn as an outline. */
export interface Layer extends Key {
  bins: Bin[];
}

interface HistogramProps {
  label: string;
  layers: Layer[];
  /** Ascending values that may be labelled on the axis. */
  ticks: number[];
  format: Format;
}

const [HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [190, 44, 24, 10, 24];
const TICK_PIXELS = 64;
const GRID_STEPS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25];

export function Histogram({ label, layers, ticks, format }: HistogramProps): JSX.Element {
  const [element, width] = useWidth();
  const [hovered, setHovered] = useState<Place & { bin: Bin }>();
  const bins = [...new Map(layers.flatMap((layer) => layer.bins).map((bin) => [bin.from, bin])).values()];
  const start = Math.log2(Math.min(...bins.map((bin) => bin.from))) - 1;
  const end = Math.log2(Math.max(...bins.map((bin) => bin.to))) + 1;
  const most = Math.max(...layers.flatMap((layer) => layer.bins.map((bin) => bin.share)));
  const step = GRID_STEPS.find((candidate) => 4 * candidate >= most) ?? 0.25;
  const grid = Array.from({ length: Math.max(Math.ceil(most / step), 1) + 1 }, (_, index) => index * step);
  const x = (value: number): number => LEFT + ((width - LEFT - RIGHT) * (Math.log2(value) - start)) / (end - start);
  const y = (value: number): number => HEIGHT - BOTTOM - ((HEIGHT - TOP - BOTTOM) * value) / (grid.at(-1) ?? 1);
  const span = (bin: Bin): { x: number; width: number } => ({
    x: x(bin.from) + 0.5,
    width: Math.max(x(bin.to) - x(bin.from) - 1, 1),
  });
  const inside = ticks.filter((tick) => x(tick) >= LEFT && x(tick) <= width - RIGHT);
  const stride = Math.ceil((inside.length * TICK_PIXELS) / (width - LEFT - RIGHT));
  const shareIn = (layer: Layer, bin: Bin): number => layer.bins.find((own) => own.from === bin.from)?.share ?? 0;

  return (
    <>
      <div class="chart" ref={element} style={{ height: HEIGHT }}>
        {width > 0 && (
          <svg height={HEIGHT} role="img" aria-label={label} onMouseLeave={() => setHovered(undefined)}>
            {grid.map((value) => (
              <g key={value}>
                <line class="grid" x1={LEFT} x2={width - RIGHT} y1={y(value)} y2={y(value)} />
                <text x={LEFT - 8} y={y(value) + 4} text-anchor="end">
                  {terse(share(value))}
                </text>
              </g>
            ))}
            {inside
              .filter((_, index) => index % stride === 0)
              .map((tick) => (
                <text key={tick} x={x(tick)} y={HEIGHT - 6} text-anchor="middle">
                  {terse(format(tick))}
                </text>
              ))}
            {layers.map((layer) => (
              <g key={layer.label} class={layer.isLine ? "outline" : "bars"} style={{ color: layer.color }}>
                {layer.bins.map((bin) => (
                  <rect key={bin.from} {...span(bin)} y={y(bin.share)} height={y(0) - y(bin.share)} />
                ))}
              </g>
            ))}
            {bins.map((bin) => (
              <rect
                key={bin.from}
                class="target"
                {...span(bin)}
                y={TOP}
                height={y(0) - TOP}
                onMouseMove={(event) => setHovered({ bin, x: event.clientX, y: event.clientY })}
                onMouseLeave={() => setHovered(undefined)}
              />
            ))}
          </svg>
        )}
      </div>
      <Legend keys={layers} />
      {hovered && (
        <Tip at={hovered}>
          <Readings
            heading={hovered.bin.label}
            rows={layers.map((layer) => [layer, share(shareIn(layer, hovered.bin))])}
          />
        </Tip>
      )}
    </>
  );
}

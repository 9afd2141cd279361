import type { JSX } from "preact";

import type { Point } from "../api/types";

const [WIDTH, HEIGHT] = [140, 30];

/** From zero up, so that noise on a steady level looks steady. */
export function Sparkline({ points, from, to }: { points: Point[]; from: number; to: number }): JSX.Element {
  const most = Math.max(1, ...points.map(([, value]) => value));
  const x = (time: number): string => ((WIDTH * (time - from)) / (to - from)).toFixed(1);
  const line = points
    .map(([time, value]) => `${x(time)},${(HEIGHT - ((HEIGHT - 2) * value) / most).toFixed(1)}`)
    .join(" ");
  const floor = [points.at(-1), points[0]].map((point) => `${x(point?.[0] ?? from)},${HEIGHT}`).join(" ");
  return (
    <svg class="sparkline" viewBox={`0 0 ${WIDTH} ${HEIGHT}`} preserveAspectRatio="none" aria-hidden="true">
      <polygon points={`${line} ${floor}`} />
      <polyline points={line} />
    </svg>
  );
}

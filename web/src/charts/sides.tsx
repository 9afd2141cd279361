/** The small drawings of a comparison's rows. The page without JavaScript draws the same, in server/http/plots.c. */
import type { JSX } from "preact";

import type { ComparedRow } from "../api/types";
import { formatOf } from "../format";
import { useRoute } from "../route";

/** Past four times the base, a longer axis would squeeze every other row into its middle. */
const [MIN_REACH, MAX_REACH] = [Math.log(1.15), Math.log(4)];
const [EDGE_PERCENT, DOTS_START_PERCENT, LINE_HEIGHT] = [3, 12, 26];

export const reachOf = (rows: ComparedRow[]): number =>
  Math.min(
    MAX_REACH,
    Math.max(MIN_REACH, ...rows.flatMap((row) => [Math.log1p(row.high ?? 0), -Math.log1p(row.low ?? 0)])),
  );

/** A change on its interval, over the band of changes too small to matter. Half and double are equally far out. */
export function ChangePlot({ row, reach }: { row: ComparedRow; reach: number }): JSX.Element | null {
  if (row.change === null && !row.head) return null;
  const place = (change: number | null): number =>
    50 +
    (50 - EDGE_PERCENT) * (change === null ? 1 : Math.max(-1, Math.min(1, Math.log1p(Math.max(change, -1)) / reach)));
  return (
    <svg class="change" aria-hidden="true">
      <rect
        x={`${place(-row.min_effect)}%`}
        width={`${place(row.min_effect) - place(-row.min_effect)}%`}
        height="100%"
      />
      <line class="axis" x1="50%" x2="50%" y2="100%" />
      <line x1={`${place(row.low)}%`} x2={`${place(row.high)}%`} y1="50%" y2="50%" />
      <circle cx={`${place(row.change)}%`} cy="50%" r="4" />
    </svg>
  );
}

/** A dot for each instance, which leads to it. */
export function InstanceDots({ row }: { row: ComparedRow }): JSX.Element | null {
  const route = useRoute();
  const { instances } = row;
  const largest = Math.max(instances?.base[0]?.value ?? 0, instances?.head[0]?.value ?? 0);
  if (!instances || !largest) return null;
  const format = formatOf(row.metric);
  const end = `${100 - EDGE_PERCENT}%`;
  return (
    <svg class="instances" height={3 * LINE_HEIGHT} role="group" aria-label="Each instance's value">
      {(["base", "head"] as const).map((side, line) => (
        <g key={side} class={side} transform={`translate(0 ${(line + 0.5) * LINE_HEIGHT})`}>
          <text y="4">{side}</text>
          <line class="axis" x1={`${DOTS_START_PERCENT}%`} x2={end} />
          {instances[side].map(({ id, host, value }, rank) => (
            <a key={id} href={route.to("instance", { id })} tabindex={rank ? -1 : 0}>
              <title>{`${format(value)} on ${host}`}</title>
              <circle
                cx={`${DOTS_START_PERCENT + ((100 - EDGE_PERCENT - DOTS_START_PERCENT) * value) / largest}%`}
                r="5"
              />
            </a>
          ))}
        </g>
      ))}
      <text x={`${DOTS_START_PERCENT}%`} y={2.5 * LINE_HEIGHT}>
        0
      </text>
      <text x={end} y={2.5 * LINE_HEIGHT} text-anchor="end">
        {format(largest)}
      </text>
    </svg>
  );
}

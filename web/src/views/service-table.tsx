import type { JSX } from "preact";

import type { Top, TopRow } from "../api/types";
import { type Format, formatOf, plural } from "../format";
import { NoSamples } from "../parts/flame-graph";
import { toldMetrics } from "../parts/metric";
import { Empty } from "../parts/panel";
import { about, Estimate, FunctionLink, isSampled, Location } from "../parts/text";
import type { Query } from "../query";
import { type Route, useRoute } from "../route";
import type { ScopeProps } from "../scope";

const ROWS = 100;
const COLUMNS = [
  ["self", "bytes"],
  ["total", "bytes"],
  ["self", "objects"],
  ["total", "objects"],
] as const;
type Column = (typeof COLUMNS)[number];

/** The server sorts, since the largest by another column need not be among the rows in hand. */
export const tableQuery = (route: Route): Query => ({ ...route.pick(["sort", "search"]), limit: ROWS });

function Cell({ top, row, column: [kind, unit] }: { top: Top; row: TopRow; column: Column }): JSX.Element {
  const value = row[`${kind}_${unit}`];
  const format: Format = (amount) => formatOf(unit)(amount && Math.max(1, Math.round(amount)));
  if (!value) return <td class="number muted">{value === 0 ? 0 : format(null)}</td>;
  if (!top.metric.endsWith(unit)) return <td class="number muted">{about(format(value), isSampled(top.quality))}</td>;
  const bounds = kind === "self" ? { low: row.self_low, high: row.self_high } : row;
  return (
    <td class={kind === top.sort ? "number filled" : "number"} style={{ "--share": value / (top.total ?? 1) }}>
      <Estimate value={value} bounds={bounds} format={format} />
    </td>
  );
}

export function FunctionTable({ scope, top }: ScopeProps & { top: Top }): JSX.Element {
  const route = useRoute();
  if (!top.total) return <NoSamples metric={top.metric} note={top.note} />;
  if (!top.rows.length) return <Empty title="No function has that name">Clear the search to see them all.</Empty>;
  const metricIn = (unit: string): string => top.metric.replace(/bytes|objects/, unit);
  const columns = COLUMNS.filter(([, unit]) => toldMetrics(scope).some((told) => told === metricIn(unit)));
  return (
    <div class="scrolls">
      <table class="functions">
        <thead>
          <tr>
            <th scope="col">Function</th>
            {columns.map(([kind, unit]) => (
              <th
                scope="col"
                key={kind + unit}
                class="number"
                aria-sort={kind === top.sort && top.metric.endsWith(unit) ? "descending" : undefined}
              >
                <a href={route.with({ sort: kind, metric: metricIn(unit) })}>
                  {kind === "self" ? "Self" : "Total"} {unit}
                </a>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {top.rows.map((row) => (
            <tr key={row.name}>
              <td class="clipped">
                <div>
                  <FunctionLink name={row.name} isTight />
                </div>
                <div>
                  <Location frame={row} />
                </div>
              </td>
              {columns.map((column) => (
                <Cell key={column.join()} top={top} row={row} column={column} />
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {top.omitted > 0 && <p class="muted">And {plural(top.omitted, "smaller function")}. Search finds them.</p>}
    </div>
  );
}

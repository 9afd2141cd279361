/** Hosts by time, to tell one host's trouble from everyone's. */
import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series } from "../api/types";
import { type Place, Tip } from "../charts/frame";
import { type Format, formatOf, perSecond, plural, time } from "../format";
import { type ChosenMetric, metricTitle } from "../parts/metric";
import { Answered, Panel } from "../parts/panel";
import { about, isSampled } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { filterOf } from "../selector";

const MAX_COLUMNS = 72;
const MAX_HOSTS = 16;
const STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200];
const DAY_S = 86400;

interface Row {
  label: string;
  href?: string;
  values: (number | undefined)[];
}

const stepFor = (span: number): number =>
  STEPS_S.find((step) => step * MAX_COLUMNS >= span) ?? DAY_S * Math.ceil(span / MAX_COLUMNS / DAY_S);

const largest = (row: Row): number => Math.max(0, ...row.values.map((value) => value ?? 0));

function medianRow(rows: Row[], times: number[]): Row {
  const values = times.map((_, column) => {
    const sorted = rows.flatMap((row) => row.values[column] ?? []).sort((a, b) => a - b);
    return sorted[sorted.length >> 1];
  });
  return { label: `Median of ${plural(rows.length, "other")}`, values };
}

/** Steps in which no host has data get their column too, so that time runs evenly. */
function timesOf({ series, step }: Series): number[] {
  const times = [...new Set(series.flatMap(({ points }) => points.map(([at]) => at)))].sort((a, b) => a - b);
  return times.flatMap((at, index) => {
    const length = step ? Math.max(1, Math.ceil(((times[index + 1] ?? at) - at) / step - 1e-6)) : 1;
    return Array.from({ length }, (_, later) => at + later * (step ?? 0));
  });
}

function Grid({ answer }: { answer: Series }): JSX.Element {
  const route = useRoute();
  const [hovered, setHovered] = useState<Place & { text: string; heading: string }>();
  const times = timesOf(answer);
  const hosts = answer.series
    .map(({ labels: { host = "" }, points }): Row => {
      const values = new Map(points);
      const where = [...new Set([...route.all("where"), filterOf("host", host)])];
      return { label: host || "No host", href: route.with({ where }), values: times.map((at) => values.get(at)) };
    })
    .sort((a, b) => largest(b) - largest(a));
  const rows =
    hosts.length > MAX_HOSTS ? [...hosts.slice(0, MAX_HOSTS - 1), medianRow(hosts.slice(MAX_HOSTS - 1), times)] : hosts;
  const most = Math.max(...rows.map(largest));
  const plain: Format = answer.metric.startsWith("alloc")
    ? perSecond(formatOf(answer.metric))
    : formatOf(answer.metric);
  const format: Format = (value) => about(plain(value), isSampled(answer.quality));
  return (
    <div class="heat">
      {rows.map((row) => (
        <>
          <div class="clipped" title={row.label}>
            {row.href ? <a href={row.href}>{row.label}</a> : row.label}
          </div>
          <div class="cells" onMouseLeave={() => setHovered(undefined)}>
            {row.values.map((value, column) => (
              <i
                key={column}
                class={value === undefined ? "absent" : undefined}
                style={{ "--share": most && (value ?? 0) / most }}
                onMouseEnter={(event) =>
                  setHovered({
                    x: event.clientX,
                    y: event.clientY,
                    heading: time(times[column]),
                    text: `${row.label}: ${format(value)}`,
                  })
                }
              />
            ))}
          </div>
          <div class="number">{format(row.values.at(-1))}</div>
        </>
      ))}
      <div />
      <div class="status muted">
        <span>{time(times[0])}</span>
        <span class="ramp">
          0 <i /> {format(most)}
        </span>
        <span>{time(times.at(-1))}</span>
      </div>
      {hovered && (
        <Tip at={hovered}>
          <div class="muted">{hovered.heading}</div>
          {hovered.text}
        </Tip>
      )}
    </div>
  );
}

export function HeatMap({ scope: { query }, metric }: ScopeProps & { metric: ChosenMetric }): JSX.Element | null {
  const asked = useAnswer("series", { ...query, metric, group_by: "host", step: stepFor(query.to - query.from) });
  if (asked.answer && asked.answer.series.flatMap(({ points }) => points).length < 2) return null;
  return (
    <Panel title="Hosts" hint={`${metricTitle(metric)}, the largest first. Is it one host, or all?`}>
      <Answered asked={asked}>{(answer) => <Grid answer={answer} />}</Answered>
    </Panel>
  );
}

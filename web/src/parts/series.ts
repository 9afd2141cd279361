/** From the API's series to a chart's lines. */
import type { Point, Series } from "../api/types";
import type { Line, Plot } from "../charts/line-chart";
import { formatOf, perSecond } from "../format";
import type { Route } from "../route";
import type { Scope } from "../scope";

export type TimeLine = Omit<Line, "values"> & { points: Point[] };

/** Every step of the answers, so that one without data shows as a gap. */
function timesOf(lines: TimeLine[], step: number | null): number[] {
  const times = [...new Set(lines.flatMap((line) => line.points.map(([time]) => time)))].sort((a, b) => a - b);
  return times.flatMap((time, index) =>
    step && (times[index + 1] ?? time) - time > 1.5 * step ? [time, time + step] : [time],
  );
}

function releaseMarks({ services }: Scope): Plot["marks"] {
  const releases = services.length === 1 ? (services[0]?.releases ?? []) : [];
  return releases.map((release) => ({ x: release.first_seen, label: release.version }));
}

export function timePlot(scope: Scope, answer: Series, lines: TimeLine[]): Plot {
  const xs = timesOf(lines, answer.step);
  const format = formatOf(answer.metric);
  return {
    xs,
    xUnit: "time",
    xRange: [answer.from ?? scope.query.from, answer.to],
    format: answer.metric.startsWith("alloc") ? perSecond(format) : format,
    marks: releaseMarks(scope),
    lines: lines.map(({ points, ...line }) => {
      const values = new Map(points);
      return { ...line, values: xs.map((time) => values.get(time) ?? null) };
    }),
  };
}

export const chooseRange =
  (route: Route) =>
  (from: number, to: number): void =>
    route.go({ from: from.toFixed(3), to: to.toFixed(3) });

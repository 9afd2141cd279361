/** From the API's series to a chart's lines. */
import type { Point, Series } from "../api/types";
import type { Line, Plot } from "../charts/line-chart";
import { formatOf, perSecond } from "../format";
import { releaseName } from "../names";
import type { Route } from "../route";
import type { Scope } from "../scope";

export type TimeLine = Omit<Line, "values"> & { points: Point[] };

/** Each place on the axis, and the time whose values it shows. A step without data is a gap, and a reading between two
 * gaps is drawn across its step, since an area of one point has no width. */
export function placesOf(times: number[], step: number | null, from: number): [x: number, time: number][] {
  if (!step || times.length < 2) return times.map((time) => [time, time]);
  const isGap = (before = -Infinity, after = Infinity): boolean => after - before > 1.5 * step;
  return times.flatMap((time, index) => {
    const [previous, next] = [times[index - 1], times[index + 1]];
    const places: [number, number][] = [[time, time]];
    if (isGap(previous, time) && isGap(time, next) && time > from) places.unshift([Math.max(from, time - step), time]);
    if (next !== undefined && isGap(time, next)) places.push([time + step / 4, NaN]);
    return places;
  });
}

function releaseMarks({ services }: Scope): Plot["marks"] {
  const releases = services.length === 1 ? (services[0]?.releases ?? []) : [];
  return releases
    .map((release) => ({ x: release.first_seen, label: releaseName(release.version) }))
    .filter(({ label }) => label);
}

export function timePlot(scope: Scope, answer: Series, lines: TimeLine[]): Plot {
  const times = [...new Set(lines.flatMap((line) => line.points.map(([time]) => time)))].sort((a, b) => a - b);
  const from = answer.from ?? scope.query.from;
  const places = placesOf(times, answer.step, from);
  const format = formatOf(answer.metric);
  return {
    xs: places.map(([x]) => x),
    xUnit: "time",
    xRange: [from, answer.to],
    format: answer.metric.startsWith("alloc") ? perSecond(format) : format,
    marks: releaseMarks(scope),
    markTitle: "Newest release",
    lines: lines.map(({ points, ...line }) => {
      const values = new Map(points);
      return { ...line, values: places.map(([, time]) => values.get(time) ?? null) };
    }),
  };
}

export const chooseRange =
  (route: Route) =>
  (from: number, to: number): void =>
    route.go({ from: from.toFixed(3), to: to.toFixed(3) });

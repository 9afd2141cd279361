/** Which metric a profile shows. */
import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import { useRoute } from "../route";
import type { Scope, ScopeProps } from "../scope";
import { Switch } from "./controls";

/** In the order in which they stand in for one another. */
const TITLES = {
  live_bytes: "Live bytes",
  live_objects: "Live objects",
  peak_bytes: "Peak",
  alloc_bytes: "Allocated bytes",
  alloc_objects: "Allocations",
};
export type ChosenMetric = keyof typeof TITLES;

export const metricTitle = (metric: ChosenMetric): string => TITLES[metric];

/** An imported file tells only some. */
export const toldMetrics = ({ services }: Scope): ChosenMetric[] =>
  (Object.keys(TITLES) as ChosenMetric[]).filter((metric) => services.some(({ metrics }) => metrics.includes(metric)));

/** The peak is one moment, so charts over time show the live bytes around it. */
export const chartedMetric = (metric: ChosenMetric): ChosenMetric => (metric === "peak_bytes" ? "live_bytes" : metric);

/** The URL's, or else the first that is told; but not a live one where all has ended, and nothing was left live.
 * It is undefined until that is known. `name` narrows this to one function. */
export function useMetric(scope: Scope, name?: string): ChosenMetric | undefined {
  const told = toldMetrics(scope);
  const wanted = useRoute().get("metric").replace("usable_", "alloc_");
  const chosen = told.find((metric) => metric === wanted);
  const [first = "live_bytes"] = told;
  const mayBeEmpty = !chosen && first.startsWith("live") && !scope.services.some(({ running }) => running);
  /* A series reads no stacks, and mostly settles it. */
  const query = { ...scope.query, metric: first };
  const level = useAnswer("series", mayBeEmpty && !name ? query : null);
  const isSettled = level.answer ? Boolean(level.answer.series[0]?.points.at(-1)?.[1]) : level.isLoading;
  const left = useAnswer("top", mayBeEmpty && (name || !isSettled) ? { ...query, function: name, limit: 1 } : null);
  if (!mayBeEmpty) return chosen ?? first;
  if (!name && isSettled) return level.answer ? first : undefined;
  if (left.isLoading && !left.answer) return undefined;
  return left.answer?.rows.length === 0 ? (told.find((metric) => !metric.startsWith("live")) ?? first) : first;
}

export function MetricSwitch({ scope, metric }: ScopeProps & { metric: ChosenMetric }): JSX.Element {
  const options = Object.fromEntries(toldMetrics(scope).map((told) => [told, TITLES[told]]));
  return <Switch label="Metric" name="metric" options={options} current={metric} />;
}

/** The histograms of sizes and of lifetimes, which several views show. */
import type { JSX } from "preact";

import type { Durations, Lives, SizeClass } from "../api/types";
import { BLUE, ORANGE } from "../charts/colors";
import type { Key } from "../charts/frame";
import { Histogram, type Layer } from "../charts/histogram";
import { bytes, seconds, terse, whole } from "../format";
import { Empty, Why } from "./panel";

const NOTHING_ALLOCATED = "No allocation was recorded here in this range.";
const SIZE_TICKS = Array.from({ length: 48 }, (_, power) => 2 ** power);
const DURATION_TICKS = [1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 60, 600, 3600, 86400, 30 * 86400, 365 * 86400];

export function sizeLayer(key: Key, classes: SizeClass[], field: "share" | "typical_share" = "share"): Layer {
  const bins = classes.map((one) => ({
    from: Math.max(one.min - 1, 0.5),
    to: Math.max(one.max, 1),
    label: `${whole(one.min)} to ${whole(one.max)} bytes`,
    share: one[field] ?? 0,
  }));
  return { ...key, bins };
}

export function SizeHistogram({ layers }: { layers: Layer[] }): JSX.Element {
  if (!layers.some((layer) => layer.bins.length))
    return (
      <Empty title="No sizes">
        <Why files="The imported files tell none here.">{NOTHING_ALLOCATED}</Why>
      </Empty>
    );
  return <Histogram label="Share of bytes by block size" layers={layers} ticks={SIZE_TICKS} format={bytes} />;
}

function durationLayer(key: Key, durations: Durations | null): Layer[] {
  const bins = (durations?.classes ?? []).map(({ min_seconds: min, max_seconds: max, object_share }) => ({
    from: min || (max ?? 1) / 2,
    to: max ?? 2 * min,
    label: max === null ? `${terse(seconds(min))} or more` : `${terse(seconds(min))} to ${terse(seconds(max))}`,
    share: object_share ?? 0,
  }));
  return bins.length ? [{ ...key, bins }] : [];
}

export function LifetimeHistogram({ lives }: { lives: Lives }): JSX.Element {
  const layers = [
    ...durationLayer({ label: "Freed blocks, by how long they lived", color: BLUE }, lives.freed),
    ...durationLayer({ label: "Live blocks, by age", color: ORANGE, isLine: true }, lives.live),
  ];
  if (!layers.length)
    return (
      <Empty title="No lifetimes">
        <Why files="The imported files tell none here.">{NOTHING_ALLOCATED}</Why>
      </Empty>
    );
  return <Histogram label="Share of blocks by lifetime" layers={layers} ticks={DURATION_TICKS} format={seconds} />;
}

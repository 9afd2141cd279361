/** How figures, names and stacks read. */
import { createContext, type JSX } from "preact";
import { useContext } from "preact/hooks";

import type { Bounds, Frame, Quality } from "../api/types";
import { type Format, share } from "../format";
import { baseName, shortestName, shortName } from "../names";
import type { Query } from "../query";
import { useRoute } from "../route";

const OPEN_FRAMES = 8;

export const isSampled = (quality: Quality): boolean => quality.sample_bytes > 1;

/** For a figure that comes with no interval. */
export const about = (text: string, isEstimate: boolean): string =>
  isEstimate && /[1-9]/.test(text) ? `~${text}` : text;

export const interval = ({ low, high }: Bounds, format: Format): string =>
  low === high ? (low === null ? "" : "exact") : `${format(low)} to ${format(high)}`;

interface EstimateProps {
  value: number | null;
  bounds: Bounds;
  format: Format;
}

/** The wider side of the interval. Where that is more than the estimate itself, a close lower bound still tells much:
 * a count of large blocks is well known but for the small ones that may have gone unsampled. */
function marginOf(value: number, low: number, high: number, format: Format): string {
  const margin = Math.max(high - value, value - low) / value;
  if (margin <= 1) return `±${share(margin).replace(/^[<>]/, "")}`;
  return low >= (value * 2) / 3 ? `≥${format(low)}` : "rough";
}

/** An exact figure stands plain. An estimate has a tilde and the margin of its 95% interval. */
export function Estimate({ value, bounds, format }: EstimateProps): JSX.Element {
  const { low, high } = bounds;
  if (value === null || low === null || high === null || low === high) return <span>{format(value)}</span>;
  return (
    <span title={`95% interval: ${interval(bounds, format)}`}>
      {about(format(value), true)}
      {value > 0 && <span class="margin"> {marginOf(value, low, high, format)}</span>}
    </span>
  );
}

/** What a link to a function must carry for that view to show the same data as this one. */
export const LinkQuery = createContext<Query>({});

/** A comparison has one row for all of a module's code without symbols: `[libfoo.so]`. */
const MODULE = /^\[(?!(?:other|unknown|inherited)\]$)([^ \]]+)\]$/;

export function FunctionLink({
  name,
  query,
  isTight,
}: {
  name: string;
  query?: Query;
  isTight?: boolean;
}): JSX.Element {
  const route = useRoute();
  const carried = { ...useContext(LinkQuery), ...query };
  const module = route.view === "compare" ? MODULE.exec(name)?.[1] : undefined;
  const href = module
    ? route.to("service", { ...carried, search: `${module}+0x` })
    : route.to("function", { name, ...carried });
  return (
    <a class="function" href={href} title={name}>
      {(isTight ? shortestName : shortName)(name)}
    </a>
  );
}

export function Location({ frame: { file, line } }: { frame: Frame }): JSX.Element | null {
  if (!file) return null;
  const suffix = line ? `:${line}` : "";
  return (
    <span class="location" title={file + suffix}>
      {baseName(file) + suffix}
    </span>
  );
}

/** The allocating function first. Equal frames in a row show once. */
export function Stack({ frames, query }: { frames: Frame[]; query?: Query }): JSX.Element {
  const runs: { frame: Frame; repeats: number }[] = [];
  for (const frame of frames) {
    const last = runs.at(-1);
    if (last?.frame.name === frame.name && last.frame.line === frame.line) last.repeats++;
    else runs.push({ frame, repeats: 1 });
  }
  const list = (part: typeof runs): JSX.Element => (
    <ol class="stack">
      {part.map(({ frame, repeats }, index) => (
        <li key={index}>
          <FunctionLink name={frame.name} query={query} /> <Location frame={frame} />
          {repeats > 1 && <span class="location"> ×{repeats}</span>}
        </li>
      ))}
    </ol>
  );
  return (
    <>
      {list(runs.slice(0, OPEN_FRAMES))}
      {runs.length > OPEN_FRAMES && (
        <details>
          <summary class="muted">{runs.length - OPEN_FRAMES} more</summary>
          {list(runs.slice(OPEN_FRAMES))}
        </details>
      )}
    </>
  );
}

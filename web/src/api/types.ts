/** The parts of the API's answers that the dashboard reads. /openapi.json describes them in full. */

export type Metric = "live_bytes" | "live_objects" | "alloc_bytes" | "alloc_objects" | "peak_bytes" | "usable_bytes";

export interface Bounds {
  low: number | null;
  high: number | null;
}

export interface Frame {
  name: string;
  file: string | null;
  line: number | null;
}

export interface Quality {
  instances: number;
  lost_instances: number;
  warned_instances: number;
  compared_instances?: number;
  sample_bytes: number;
  samples: number;
  missing_pushes: number;
  unnamed_share: number;
  retention?: string;
  loss: Record<string, number>;
}

export interface Selected {
  select: string;
  from: number | null;
  to: number;
  note: string | null;
}

interface Measured extends Selected {
  quality: Quality;
}

export interface Release {
  version: string;
  instances: number;
  running: number;
  first_seen: number;
  last_seen: number;
}

export interface Service extends Omit<Release, "version"> {
  name: string;
  running_at_end: number;
  imported: number;
  metrics: Metric[];
  releases: Release[];
}

export interface Instance {
  id: string;
  labels: Record<string, string>;
  state: "running" | "exited" | "lost" | "imported";
  pid: number | null;
  started: number;
  age_seconds: number | null;
  sample_bytes: number;
  allocator: string | null;
  warning: string | null;
  peak_bytes: number | null;
  reading?: { live_bytes: number | null; rss_bytes: number | null } | null;
}

export interface TopRow extends Frame, Bounds {
  function: string;
  self: number;
  total: number;
  self_low: number;
  self_high: number;
  self_bytes: number;
  self_objects: number | null;
  total_bytes: number;
  total_objects: number | null;
}

export interface Top extends Measured, Bounds {
  metric: Metric;
  sort: "self" | "total";
  time: number | null;
  instance: string | null;
  total: number | null;
  rows: TopRow[];
  omitted: number;
}

export type Point = [time: number, value: number];

export interface Series extends Measured {
  metric: Metric | "rss_bytes";
  step: number | null;
  series: { labels: Record<string, string>; points: Point[] }[];
}

export interface Tree<Figures> {
  metric: Metric;
  zoom: string | null;
  matched: Figures | null;
  nodes: (Frame & Figures & { id: string; depth: number })[];
}

export interface ProfileFigures extends Bounds {
  total: number | null;
  self?: number | null;
}

export interface SideFigures {
  base: number;
  head: number;
}

export type Verdict = "regression" | "improvement" | "no_change" | "inconclusive";

export interface ComparedRow extends Frame, Bounds, SideFigures {
  kind: "function" | "total";
  metric: Metric;
  per: string;
  change: number | null;
  verdict: Verdict;
  status: "matched" | "new" | "vanished" | "renamed" | "moved";
  from: string[];
  to: string[];
  share: number;
  min_effect: number;
  why: { text: string }[];
  stack: (SideFigures & { frames: Frame[] }) | null;
  instances: Record<keyof SideFigures, { id: string; host: string; value: number }[]> | null;
}

export interface Comparison {
  verdict: Verdict;
  reason: string;
  notes: string[];
  base: string;
  base_from: number;
  base_to: number;
  head: string;
  head_from: number;
  head_to: number;
  min_effect: number;
  metrics: Metric[];
  detectable: number | null;
  more_data: { text: string | null } | null;
  quality: Record<keyof SideFigures, Quality>;
  rows: ComparedRow[];
  omitted: { rows: number };
}

export interface Suspect extends Frame, Bounds {
  service: string;
  versions: string[];
  bytes_per_second: number;
  live_bytes: number;
  instances: number;
  running_instances: number;
  examined_instances: number;
  instance: string;
  seconds_to_limit: number | null;
  frames: Frame[];
}

interface Shares {
  bytes: number;
  share: number | null;
  typical_share: number | null;
  current_share: number | null;
}

export interface SizeClass extends Shares {
  min: number;
  max: number;
  objects: number;
}

export interface FrequentSize extends Shares {
  size: number;
  error: number;
  certain: boolean;
}

export interface Sizes extends Measured {
  bytes: number | null;
  objects: number | null;
  rounding_bytes: number | null;
  unsized_bytes: number | null;
  large: number;
  classes: SizeClass[];
  top_sizes: FrequentSize[];
  large_sizes: FrequentSize[];
  unlisted_bytes: number | null;
  unlisted_large_bytes: number | null;
  base?: Sizes;
}

export interface Durations {
  median_under_seconds: number | null;
  classes: { min_seconds: number; max_seconds: number | null; object_share: number | null }[];
}

export interface Lives {
  alloc_objects: number | null;
  short_lived: (Bounds & { objects: number; object_share: number | null }) | null;
  freed: Durations | null;
  live: Durations | null;
}

export interface Lifetimes extends Measured, Lives {
  threshold_seconds: number;
  sites: (Frame & Lives)[];
  omitted: number;
}

export interface Snapshot extends Bounds {
  x: number;
  live_bytes: number;
  kind: "plain" | "detailed" | "peak";
}

export interface Timeline extends Measured {
  axis: "time" | "bytes" | "instructions";
  snapshots: Snapshot[];
  peak: Snapshot | null;
  last: Snapshot | null;
}

export interface Memory extends Measured {
  rss_bytes: number | null;
  parts: (Bounds & { name: string; bytes: number | null; share: number | null })[];
  statistics: { age_seconds: number | null };
  cgroup: { limit_bytes: number | null; used_share: number | null } | null;
  fragmentation: {
    free_bytes: number;
    unusable_bytes: number;
    share_of_free: number;
    share_of_rss: number;
    count_seconds: number;
    estimate_seconds: number;
  } | null;
  warnings: { code: string; text: string }[];
}

export interface GcKind {
  count: number | null;
  pause_ms_total: number | null;
  pause_ms_p50: number | null;
  pause_ms_p90: number | null;
  pause_ms_p99: number | null;
  pause_ms_max: number | null;
  paused_share: number | null;
  bridge_ms_total: number | null;
  promoted_bytes: number | null;
  pauses: { min_ms: number; max_ms: number | null; count: number }[];
}

export interface GcSpace {
  after_bytes: number | null;
  peak_bytes: number | null;
}

export interface Gc extends Measured {
  major_heap: GcSpace;
  large_objects: GcSpace;
  minor: GcKind;
  major: GcKind;
  points: {
    time: number;
    minor: { pause_ms_max: number | null };
    major: { pause_ms_max: number | null };
    major_heap_bytes: number | null;
    large_object_bytes: number | null;
  }[];
  scan: {
    hint: string | null;
    records: { end_ms: number; copied_per_scanned: number | null; waits_per_update: number | null }[];
  } | null;
}

export interface MissingBuild {
  build_id: string | null;
  module: string;
  path: string;
  self: number;
  awaits: string | null;
}

/** Each route under /api/v1, and its answer. */
export interface Answers {
  services: Selected & { services: Service[] };
  instances: Selected & { instances: Instance[]; omitted: number };
  labels: { labels: { name: string; values: { value: string }[] }[] };
  top: Top;
  series: Series;
  flamegraph: Measured & ProfileFigures & Tree<ProfileFigures>;
  compare: Comparison;
  "compare/flamegraph": SideFigures & Tree<SideFigures> & { per: string };
  leaks: Measured & { suspects: Suspect[]; omitted: number };
  sizes: Sizes;
  lifetimes: Lifetimes;
  "symbols/missing": Selected & { total: number | null; builds: MissingBuild[] };
  timeline: Timeline;
  memory: Memory;
  gc: Gc;
}

/** Any answer of a cluster that could not read all of its partitions. */
export interface Partly {
  incomplete?: { text: string };
}

import type { JSX } from "preact";
import { useContext, useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Gc, GcKind } from "../api/types";
import { BLUE, colorAt, ORANGE } from "../charts/colors";
import type { Key } from "../charts/frame";
import { Histogram, type Layer } from "../charts/histogram";
import { LineChart, type Plot } from "../charts/line-chart";
import { bytes, count, milliseconds, share, whole } from "../format";
import { Answered, Empty, Panel, Table, Why } from "../parts/panel";
import { chooseRange } from "../parts/series";
import { about } from "../parts/text";
import { useRoute } from "../route";
import { OnlyFiles, type ScopeProps } from "../scope";

const KINDS = [
  { kind: "minor", label: "Minor", color: BLUE },
  { kind: "major", label: "Major", color: ORANGE },
] as const;
const PAUSE_TICKS_MS = [0.001, 0.01, 0.1, 1, 10, 100, 1000].flatMap((tick) => [tick, 3 * tick]);
const HEADINGS = [
  "Kind",
  ">Collections",
  ">Median pause",
  ">p90",
  ">p99",
  ">Longest",
  ">Paused in all",
  ">Of the time",
  ">Bridge",
  ">Promoted",
];

function pauseLayer(key: Key, { pauses, count: total }: GcKind): Layer {
  const bins = pauses.map(({ min_ms: min, max_ms: max, count: own }) => ({
    from: min || (max ?? 1) / 2,
    to: max ?? 2 * min,
    label: `${milliseconds(min)} to ${milliseconds(max)}`,
    share: own / (total ?? 1),
  }));
  return { ...key, bins };
}

function plotsOf({ points, scan }: Gc): Record<"pauses" | "heap" | "copying" | "waits", Plot> {
  const byTime = { xs: points.map((point) => point.time), xUnit: "time" } as const;
  const records = scan?.records ?? [];
  const byCycle = { xs: records.map((record) => record.end_ms / 1000), xUnit: "seconds" } as const;
  const spaces = [
    { label: "Major heap", color: BLUE, values: points.map((point) => point.major_heap_bytes) },
    { label: "Large objects", color: colorAt(3), values: points.map((point) => point.large_object_bytes) },
  ];
  return {
    pauses: {
      ...byTime,
      format: milliseconds,
      lines: KINDS.map((key) => ({
        ...key,
        isLine: true,
        isDots: true,
        values: points.map((point) => point[key.kind].pause_ms_max),
      })),
    },
    heap: { ...byTime, format: bytes, lines: spaces.filter(({ values }) => values.some((value) => value !== null)) },
    copying: {
      ...byCycle,
      format: share,
      lines: [
        {
          label: "Slots copied, of those scanned",
          color: BLUE,
          isLine: true,
          values: records.map((record) => record.copied_per_scanned),
        },
      ],
    },
    waits: {
      ...byCycle,
      format: count,
      lines: [
        {
          label: "Waits per update",
          color: ORANGE,
          isLine: true,
          values: records.map((record) => record.waits_per_update),
        },
      ],
    },
  };
}

function Summary({ label, kind }: { label: string; kind: GcKind }): JSX.Element {
  const percentiles = [kind.pause_ms_p50, kind.pause_ms_p90, kind.pause_ms_p99].map((value) =>
    about(milliseconds(value), true),
  );
  const cells = [
    whole(kind.count),
    ...percentiles,
    milliseconds(kind.pause_ms_max),
    milliseconds(kind.pause_ms_total),
    share(kind.paused_share),
    milliseconds(kind.bridge_ms_total),
    bytes(kind.promoted_bytes),
  ];
  return (
    <tr>
      <td>{label}</td>
      {cells.map((text, index) => (
        <td key={index} class="number">
          {text}
        </td>
      ))}
    </tr>
  );
}

/** For a log without a clock, or a single reading, neither of which makes a chart. */
function Spaces({ gc }: { gc: Gc }): JSX.Element {
  return (
    <Panel title="Heap sizes">
      <Table headings={["Space", ">After the last collection", ">At its largest"]}>
        {Object.entries({ "Major heap": gc.major_heap, "Large objects": gc.large_objects }).map(([label, space]) => (
          <tr key={label}>
            <td>{label}</td>
            <td class="number">{bytes(space.after_bytes)}</td>
            <td class="number">{bytes(space.peak_bytes)}</td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function Collections({ gc }: { gc: Gc }): JSX.Element {
  const onDrag = chooseRange(useRoute());
  const isFiles = useContext(OnlyFiles);
  const plots = useMemo(() => plotsOf(gc), [gc]);
  const layers = KINDS.map((key) => pauseLayer({ ...key, isLine: key.kind === "major" }, gc[key.kind])).filter(
    (layer) => layer.bins.length,
  );
  if (!layers.length && !gc.scan)
    return (
      <Empty title="No collections were reported">
        Choose a service with a garbage collector. Its runtime calls <code>hf_report_collection</code>, or{" "}
        <code>heapfleet import</code> reads its log.
      </Empty>
    );
  return (
    <>
      {layers.length > 0 && (
        <>
          <Panel title="Pauses" hint="Percentiles are within 25%.">
            <Table headings={HEADINGS}>
              {KINDS.map(({ kind, label }) => (
                <Summary key={kind} label={label} kind={gc[kind]} />
              ))}
            </Table>
            <Histogram
              label="Share of collections by pause"
              layers={layers}
              ticks={PAUSE_TICKS_MS}
              format={milliseconds}
            />
          </Panel>
          {gc.points.length < 2 ? (
            <Spaces gc={gc} />
          ) : (
            <div class="columns">
              <Panel title="Longest pauses" hint="In each step">
                <LineChart label="The longest pause over time" plot={plots.pauses} onDrag={onDrag} />
              </Panel>
              <Panel title="Heap sizes" hint="After collections, summed over instances">
                {plots.heap.lines.length ? (
                  <LineChart label="Heap sizes over time" plot={plots.heap} onDrag={onDrag} />
                ) : (
                  <Empty title="Not reported">
                    <Why files="The imported logs do not tell them.">
                      Set the sizes in <code>hf_collection</code>.
                    </Why>
                  </Empty>
                )}
              </Panel>
            </div>
          )}
        </>
      )}
      {(gc.scan !== null || !isFiles) && (
        <Panel
          title="Copy and scan"
          hint="Through the latest cycle. A falling share with rising waits means that threads are starved of work."
        >
          {gc.scan?.hint && (
            <div class="banner" role="note">
              {gc.scan.hint}
            </div>
          )}
          {gc.scan ? (
            <div class="columns">
              <div>
                <LineChart label="Copied share through the cycle" plot={plots.copying} height={180} />
              </div>
              <div>
                <LineChart label="Waits through the cycle" plot={plots.waits} height={180} />
              </div>
            </div>
          ) : (
            <Empty title="Not reported">
              A copying collector tells its progress with <code>hf_scan_report</code>.
            </Empty>
          )}
        </Panel>
      )}
    </>
  );
}

export function GcView({ scope }: ScopeProps): JSX.Element {
  const asked = useAnswer("gc", scope.query);
  return <Answered asked={asked}>{(gc) => <Collections gc={gc} />}</Answered>;
}

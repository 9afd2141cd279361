import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { apiUrl, useAnswer } from "../api/client";
import type { Instance, Snapshot, Timeline } from "../api/types";
import { BLUE, colorAt, ORANGE } from "../charts/colors";
import { LineChart, type Plot } from "../charts/line-chart";
import { bytes, count, seconds, sentence, terse, time } from "../format";
import { releaseName } from "../names";
import { Switch } from "../parts/controls";
import { FlameControls, FlameGraph, flameQuery } from "../parts/flame-graph";
import { Answered, Empty, Panel } from "../parts/panel";
import { about, Estimate, isSampled, LinkQuery } from "../parts/text";
import type { Query } from "../query";
import { useRoute } from "../route";
import { OnlyFiles } from "../scope";
import { selectorOf } from "../selector";
import { StateBadge } from "./instances";
import { MemoryPanels } from "./memory";

const SHOWN_APART = ["service", "version", "instance", "host"];

/** For a link to another view of this instance alone. */
const scopeOf = ({ id, labels }: Instance): Query => ({
  service: labels.service,
  where: `instance=${id}`,
  from: 0,
  to: null,
});

const AXES = { time: "age", bytes: "bytes allocated and freed", instructions: "instructions run" };

const positionText = (timeline: Timeline, x: number): string =>
  ({
    time: `at age ${seconds(x)}`,
    bytes: `after ${bytes(x)} allocated and freed`,
    instructions: `after ${count(x)} instructions`,
  })[timeline.axis];

/** As a parameter. A file that counts instructions has no other axis to choose from. */
const axisOf = (timeline: Timeline): string => (timeline.axis === "time" ? "time" : "bytes");

/** `at` is "peak", "last" or a detailed snapshot's position. */
function momentOf(timeline: Timeline, at: string): { title: string; query: Query; snapshot: Snapshot | null } {
  const snapshot = timeline.snapshots.find(({ x, kind }) => kind !== "plain" && String(x) === at);
  if (snapshot) return { title: "A snapshot", query: { snapshot: at, axis: axisOf(timeline) }, snapshot };
  if (at === "last") return { title: "The last state", query: { at: "last" }, snapshot: timeline.last };
  return { title: "The peak", query: { metric: "peak_bytes" }, snapshot: timeline.peak };
}

function plotOf(timeline: Timeline, shown: Snapshot | null): Plot {
  const { snapshots } = timeline;
  const isEstimate = isSampled(timeline.quality);
  const dots = (kind: Snapshot["kind"]): (number | null)[] =>
    snapshots.map((one) => (one.kind === kind ? one.live_bytes : null));
  return {
    xs: snapshots.map(({ x }) => x),
    xUnit: timeline.axis === "time" ? "seconds" : timeline.axis,
    format: bytes,
    marks: shown ? [{ x: shown.x, label: "Shown below" }] : [],
    lines: [
      { label: "Live bytes", color: BLUE, isEstimate, values: snapshots.map((one) => one.live_bytes) },
      {
        label: "Has a flame graph",
        color: colorAt(3),
        isEstimate,
        isLine: true,
        isDots: true,
        values: dots("detailed"),
      },
      { label: "Peak", color: ORANGE, isEstimate, isLine: true, isDots: true, values: dots("peak") },
    ],
  };
}

function Life({ instance, timeline }: { instance: Instance; timeline: Timeline }): JSX.Element {
  const route = useRoute();
  const { id } = instance;
  const isFile = instance.state === "imported";
  const { title, query, snapshot } = momentOf(timeline, route.get("at"));
  const plot = useMemo(() => plotOf(timeline, snapshot), [timeline, snapshot]);
  if (!snapshot)
    return (
      <Empty title="No timeline">
        {isFile ? "The file has none." : timeline.note && sentence(timeline.note)} What it does tell is in{" "}
        <a href={route.to("service", scopeOf(instance))}>its overview</a>.
      </Empty>
    );
  const hasLength = timeline.snapshots.some(({ x }) => x > 0);
  const detailed = timeline.snapshots.filter(({ kind }) => kind !== "plain");
  const nameOf = (one: Snapshot): string =>
    one.kind === "peak" ? "peak" : one === detailed.at(-1) ? "last" : String(one.x);
  const pick = (x: number): void =>
    route.go({ at: nameOf(detailed.reduce((best, one) => (Math.abs(one.x - x) < Math.abs(best.x - x) ? one : best))) });
  const moments = {
    peak: `Peak, ${about(bytes(timeline.peak?.live_bytes), isSampled(timeline.quality))}`,
    last: `Last state, ${about(bytes(timeline.last?.live_bytes), isSampled(timeline.quality))}`,
  };
  const controls = (
    <>
      <Switch label="Moment" name="at" options={moments} current={query.snapshot ? "" : undefined} />
      <select
        aria-label="Snapshot"
        value={(query.snapshot as string | undefined) ?? ""}
        onChange={(event) => route.go({ at: event.currentTarget.value })}
      >
        <option value="">Snapshot…</option>
        {detailed
          .filter((one) => nameOf(one) === String(one.x))
          .map(({ x }) => (
            <option key={x} value={x}>
              {positionText(timeline, x)}
            </option>
          ))}
      </select>
      {!isFile && <Switch label="Axis" name="axis" options={{ time: "Time", bytes: "Bytes" }} resets={["at"]} />}
      <a
        class="plain"
        download={`massif.out.${id.slice(0, 8)}`}
        href={apiUrl("export", { format: "massif", instance: id, axis: axisOf(timeline) })}
      >
        Massif file
      </a>
    </>
  );
  const hint = (
    <>
      <b>
        <Estimate value={snapshot.live_bytes} bounds={snapshot} format={bytes} />
      </b>{" "}
      {hasLength && positionText(timeline, snapshot.x)}
    </>
  );
  return (
    <LinkQuery.Provider value={{ ...scopeOf(instance), metric: query.metric }}>
      {hasLength && (
        <Panel title="Timeline" hint={`Its whole life, by ${AXES[timeline.axis]}`} controls={controls}>
          <LineChart label="Live bytes over the instance's life" plot={plot} onPick={pick} />
        </Panel>
      )}
      <Panel title={title} hint={hint} controls={<FlameControls />}>
        <FlameGraph label={title} query={{ instance: id, ...query, ...flameQuery(route) }} showsQuality />
      </Panel>
    </LinkQuery.Provider>
  );
}

function Heading({ instance }: { instance: Instance }): JSX.Element {
  const { labels } = instance;
  const facts = [
    instance.pid ? `pid ${instance.pid}` : [],
    `${instance.state === "imported" ? "dated" : "started"} ${time(instance.started)}`,
    instance.allocator ?? [],
    instance.sample_bytes > 1 ? `a sample every ${terse(bytes(instance.sample_bytes))}` : "exact",
    Object.entries(labels)
      .filter(([name]) => !SHOWN_APART.includes(name))
      .map((pair) => pair.join("=")),
  ];
  return (
    <>
      <div class="panel-head heading">
        <h2>
          {[labels.service, releaseName(labels.version), labels.host && `on ${labels.host}`].filter(Boolean).join(" ")}
        </h2>
        <StateBadge state={instance.state} />
        <div class="controls">
          <a class="plain" href={useRoute().to("service", scopeOf(instance))}>
            Overview of this instance
          </a>
        </div>
      </div>
      <p class="muted wraps">{facts.flat().join(" · ")}</p>
      {instance.warning && (
        <div class="banner" role="note">
          <b>Blind:</b> {instance.warning}
        </div>
      )}
    </>
  );
}

export function InstanceView(): JSX.Element {
  const route = useRoute();
  const id = route.get("id");
  const select = selectorOf("", [`instance=${id}`]);
  const found = useAnswer("instances", { select });
  const instance = found.answer?.instances[0];
  const timeline = useAnswer(
    "timeline",
    instance ? { instance: id, axis: route.get("axis"), trees: "off", limit: 1 } : null,
  );
  return (
    <Answered asked={found}>
      {() =>
        instance ? (
          <OnlyFiles.Provider value={instance.state === "imported"}>
            <Heading instance={instance} />
            <Answered asked={timeline}>{(answer) => <Life instance={instance} timeline={answer} />}</Answered>
            {instance.state !== "imported" && <MemoryPanels query={{ select }} />}
          </OnlyFiles.Provider>
        ) : (
          <Empty title="There is no such instance">
            Choose one from <a href={route.to("instances")}>the list</a>.
          </Empty>
        )
      }
    </Answered>
  );
}

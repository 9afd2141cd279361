import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Point, Series, Service, Suspect } from "../api/types";
import { Sparkline } from "../charts/sparkline";
import { bytes, perSecond, plural, time, whole } from "../format";
import { releaseName, shortestName } from "../names";
import { SearchBox } from "../parts/controls";
import { Empty, FailureBanner, Panel, Tile } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { about, isSampled } from "../parts/text";
import { VerdictBadge } from "../parts/verdict";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { releaseSelector } from "../selector";

const RECENT_POINTS = 5;
const MAX_SUSPECTS = 1000;

const pointsByService = (answer?: Series): Map<string | undefined, Point[]> =>
  new Map(answer?.series.map(({ labels, points }) => [labels.service, points]));

function recentMean(points: Point[] = []): number | undefined {
  const recent = points.slice(-RECENT_POINTS);
  return recent.length ? recent.reduce((sum, [, value]) => sum + value, 0) / recent.length : undefined;
}

/** A comparison is the dearest query, so a row asks for its own only once it is in sight. */
function LatestVerdict({ service }: { service: Service }): JSX.Element {
  const route = useRoute();
  const cell = useRef<HTMLTableCellElement>(null);
  const [wasSeen, setSeen] = useState(false);
  useEffect(() => {
    const observer = new IntersectionObserver((entries) =>
      setSeen((was) => was || entries.some((entry) => entry.isIntersecting)),
    );
    if (cell.current) observer.observe(cell.current);
    return () => observer.disconnect();
  }, []);
  const [base, head] = [service.releases.at(-2), service.releases.at(-1)];
  const selector = (version: string): string => releaseSelector(service.name, version, route.all("where"));
  const sides = base && head ? { base: selector(base.version), head: selector(head.version) } : null;
  /* Again each time the release has twice the data. */
  const round = head ? Math.floor(Math.log2(1 + head.last_seen - head.first_seen)) : 0;
  const asked = useAnswer("compare", wasSeen && sides ? { ...sides, limit: 1 } : null, round);
  const { failure } = asked;
  const answer = asked.isLoading ? undefined : asked.answer; /* The last one was about other releases. */
  return (
    <td ref={cell} class="release">
      {sides ? (
        <a
          class="quiet"
          href={route.to("compare", { service: service.name, ...sides })}
          title={answer?.reason ?? failure?.message}
        >
          {answer ? (
            <VerdictBadge verdict={answer.verdict} />
          ) : (
            <span class="muted">{failure ? "No verdict:" : "Judging"}</span>
          )}{" "}
          <span class="versions">
            <code>{head?.version}</code> <span class="muted">against</span> <code>{base?.version}</code>
          </span>
        </a>
      ) : (
        <code>{releaseName(head?.version) || "–"}</code>
      )}
    </td>
  );
}

/** A figure is undefined where the service does not run at the end of the range, or its answer has yet to come. */
interface Entry {
  service: Service;
  points: Point[];
  live?: number;
  growth?: number;
  rate?: number;
  suspects?: Suspect[];
}

const SORTS = {
  live: (entry: Entry) => entry.live,
  growth: (entry: Entry) => entry.growth,
  rate: (entry: Entry) => entry.rate,
  running: (entry: Entry) => entry.service.running_at_end,
  leaks: (entry: Entry) => entry.suspects?.[0]?.bytes_per_second,
  name: (entry: Entry) => Math.sign(entry.service.running_at_end),
};
type Sort = keyof typeof SORTS;
const COLUMNS: [title: string, sort?: Sort, isNumber?: boolean][] = [
  ["Service", "name"],
  ["Live bytes", "live", true],
  ["Change", "growth", true],
  ["History"],
  ["Allocating", "rate", true],
  ["Running", "running", true],
  ["Latest release"],
  ["Leak suspects", "leaks"],
];

function Suspects({ entry: { service, suspects, points } }: { entry: Entry }): JSX.Element {
  const route = useRoute();
  const [first, ...others] = suspects ?? [];
  if (!first) return <span class="muted">{suspects && points.length > 1 ? "None" : "–"}</span>;
  return (
    <a class="quiet" href={route.to("leaks", { service: service.name })} title={first.name}>
      <span class="badge regression">Leak</span> <code>{shortestName(first.name)}</code>
      {others.length > 0 && <span class="muted"> and {others.length} more</span>}
    </a>
  );
}

function Row({ scope, entry, isEstimate }: ScopeProps & { entry: Entry; isEstimate: boolean }): JSX.Element {
  const { service, growth } = entry;
  const isFiles = service.imported === service.instances;
  const view = isFiles && !service.metrics.length ? "gc" : "service";
  return (
    <tr>
      <td class="wraps">
        <a class="service" href={useRoute().to(view, { service: service.name })}>
          {service.name}
        </a>
      </td>
      {service.running_at_end ? (
        <>
          <td class="number">{about(bytes(entry.live), isEstimate)}</td>
          <td class="number muted">
            {growth ? `${growth < 0 ? "down" : "up"} ${about(bytes(Math.abs(growth)), isEstimate)}` : bytes(growth)}
          </td>
        </>
      ) : (
        <td class="number muted" colSpan={2}>
          {isFiles ? "File of" : "Last seen"} {time(service.last_seen).slice(0, -3)}
        </td>
      )}
      <td>
        <Sparkline points={entry.points} {...scope.query} />
      </td>
      <td class="number">{about(perSecond(bytes)(entry.rate), isEstimate)}</td>
      <td class="number">{whole(isFiles ? null : service.running_at_end)}</td>
      <LatestVerdict service={service} />
      <td class="wraps">
        <Suspects entry={entry} />
      </td>
    </tr>
  );
}

function Services({ scope, entries, isEstimate }: ScopeProps & { entries: Entry[]; isEstimate: boolean }): JSX.Element {
  const route = useRoute();
  const sort = route.choice<Sort>("sort", ["name", "live", "growth", "rate", "running", "leaks"]);
  const rank = (entry: Entry): number => SORTS[sort](entry) ?? -Number.MAX_VALUE;
  const shown = entries
    .filter(({ service }) => service.name.toLowerCase().includes(route.get("search").toLowerCase()))
    .sort((a, b) => rank(b) - rank(a));
  return (
    <Panel title="Services" hint="The change is over the range." controls={<SearchBox label="Find a service" />}>
      <table class="roomy">
        <thead>
          <tr>
            {COLUMNS.map(([title, own, isNumber]) => (
              <th
                scope="col"
                key={title}
                class={isNumber ? "number" : undefined}
                aria-sort={own !== sort ? undefined : own === "name" ? "other" : "descending"}
              >
                {own ? <a href={route.with({ sort: own })}>{title}</a> : title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((entry) => (
            <Row key={entry.service.name} scope={scope} entry={entry} isEstimate={isEstimate} />
          ))}
        </tbody>
      </table>
      {!shown.length && <Empty title="No service has that name">Clear the search to see them all.</Empty>}
    </Panel>
  );
}

export function Fleet({ scope }: ScopeProps): JSX.Element {
  const live = useAnswer("series", { ...scope.query, group_by: "service" });
  const allocated = useAnswer("series", { ...scope.query, group_by: "service", metric: "alloc_bytes" });
  const leaks = useAnswer("leaks", { ...scope.query, limit: MAX_SUSPECTS });
  const [levels, rates] = [pointsByService(live.answer), pointsByService(allocated.answer)];
  const entries = scope.services.map((service): Entry => {
    const points = levels.get(service.name) ?? [];
    const [first, last] = [points[0]?.[1], points.at(-1)?.[1]];
    const suspects = leaks.answer?.suspects.filter((suspect) => suspect.service === service.name);
    if (!service.running_at_end) return { service, points, suspects };
    const growth = first === undefined || last === undefined || points.length < 2 ? undefined : last - first;
    return { service, points, suspects, live: last, growth, rate: recentMean(rates.get(service.name)) };
  });
  const sum = (sort: Sort): number | undefined =>
    entries.map(SORTS[sort]).reduce((total, value) => (value === undefined ? total : (total ?? 0) + value), undefined);
  const isEstimate = !live.answer || isSampled(live.answer.quality);
  const failure = live.failure ?? allocated.failure ?? leaks.failure;
  const running = scope.services.filter((service) => service.running_at_end);
  return (
    <div class="answer" aria-busy={live.isLoading || allocated.isLoading || leaks.isLoading}>
      {failure && <FailureBanner failure={failure} />}
      <QualityBanner quality={live.answer?.quality} />
      <div class="tiles">
        <Tile title="Live bytes" hint="in running instances">
          {about(bytes(sum("live")), isEstimate)}
        </Tile>
        <Tile title="Allocating" hint="over the last few readings">
          {about(perSecond(bytes)(sum("rate")), isEstimate)}
        </Tile>
        <Tile title="Running instances" hint={`in ${running.length} of ${plural(entries.length, "service")}`}>
          {whole(sum("running"))}
        </Tile>
        <Tile title="Leak suspects" hint="in the range">
          {whole(leaks.answer?.quality.instances ? leaks.answer.suspects.length + leaks.answer.omitted : null)}
        </Tile>
      </div>
      <Services scope={scope} entries={entries} isEstimate={isEstimate} />
    </div>
  );
}

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Point, Series, Service, Suspect } from "../api/types";
import { Sparkline } from "../charts/sparkline";
import { bytes, perSecond, plural, time, whole } from "../format";
import { shortestName } from "../names";
import { SearchBox } from "../parts/controls";
import { Empty, Panel, Table, Tile } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { about, isSampled } from "../parts/text";
import { VerdictBadge } from "../parts/verdict";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { releaseSelector } from "../selector";

const RECENT_POINTS = 5;
const MAX_SUSPECTS = 1000;
const HEADINGS = ["Service", ">Live bytes", "History", ">Allocating", ">Running", "Latest release", "Leak suspects"];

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
  const { answer, failure } = useAnswer("compare", wasSeen && sides ? { ...sides, limit: 1 } : null, round);
  return (
    <td ref={cell} class="release">
      {sides ? (
        <a
          class="quiet"
          href={route.to("compare", { service: service.name, ...sides })}
          title={answer?.reason ?? failure}
        >
          {answer ? (
            <VerdictBadge verdict={answer.verdict} />
          ) : (
            <span class="muted">{failure ? "No verdict:" : "Judging"}</span>
          )}{" "}
          <code>{head?.version}</code> <span class="muted">against</span> <code>{base?.version}</code>
        </a>
      ) : (
        <>
          <code>{head?.version}</code> <span class="muted">is the only one</span>
        </>
      )}
    </td>
  );
}

function Suspects({ service, suspects }: { service: string; suspects?: Suspect[] }): JSX.Element {
  const route = useRoute();
  const [first, ...others] = suspects?.filter((suspect) => suspect.service === service) ?? [];
  if (!first) return <span class="muted">{suspects ? "None" : "–"}</span>;
  return (
    <a class="quiet" href={route.to("leaks", { service })} title={first.name}>
      <span class="badge regression">Leak</span> <code>{shortestName(first.name)}</code>
      {others.length > 0 && <span class="muted"> and {others.length} more</span>}
    </a>
  );
}

export function Fleet({ scope }: ScopeProps): JSX.Element {
  const route = useRoute();
  const live = useAnswer("series", { ...scope.query, group_by: "service" });
  const allocated = useAnswer("series", { ...scope.query, group_by: "service", metric: "alloc_bytes" });
  const leaks = useAnswer("leaks", { ...scope.query, limit: MAX_SUSPECTS });
  const [levels, rates] = [pointsByService(live.answer), pointsByService(allocated.answer)];
  const liveBytes = (service: Service): number | undefined =>
    service.running ? levels.get(service.name)?.at(-1)?.[1] : undefined;
  const rate = (service: Service): number | undefined =>
    service.running ? recentMean(rates.get(service.name)) : undefined;
  const sum = (read: (service: Service) => number | undefined): number | undefined =>
    scope.services.map(read).reduce((total, value) => (value === undefined ? total : (total ?? 0) + value), undefined);
  const isEstimate = !live.answer || isSampled(live.answer.quality);
  const shown = scope.services.filter((service) =>
    service.name.toLowerCase().includes(route.get("search").toLowerCase()),
  );
  const failure = live.failure ?? allocated.failure ?? leaks.failure;
  return (
    <>
      {failure && (
        <div class="banner failure" role="alert">
          {failure}
        </div>
      )}
      <QualityBanner quality={live.answer?.quality} />
      <div class="tiles">
        <Tile title="Live bytes" hint="in running instances">
          {about(bytes(sum(liveBytes)), isEstimate)}
        </Tile>
        <Tile title="Allocating" hint="over the last few readings">
          {about(perSecond(bytes)(sum(rate)), isEstimate)}
        </Tile>
        <Tile title="Running instances" hint={`of ${plural(scope.services.length, "service")}`}>
          {whole(sum((service) => service.running))}
        </Tile>
        <Tile title="Leak suspects" hint="still growing">
          {whole(leaks.answer && leaks.answer.suspects.length + leaks.answer.omitted)}
        </Tile>
      </div>
      <Panel title="Services" controls={<SearchBox label="Find a service" />}>
        <div class="roomy" aria-busy={live.isLoading || leaks.isLoading}>
          <Table headings={HEADINGS}>
            {shown.map((service) => (
              <tr key={service.name}>
                <td class="wraps">
                  <a class="service" href={route.to("service", { service: service.name })}>
                    {service.name}
                  </a>
                  {!service.running && <div class="muted">until {time(service.last_seen)}</div>}
                </td>
                <td class="number">{about(bytes(liveBytes(service)), isEstimate)}</td>
                <td>
                  <Sparkline points={levels.get(service.name) ?? []} {...scope.query} />
                </td>
                <td class="number">{about(perSecond(bytes)(rate(service)), isEstimate)}</td>
                <td class="number">
                  {whole(service.running)} <span class="muted">of {whole(service.instances)}</span>
                </td>
                <LatestVerdict service={service} />
                <td class="wraps">
                  <Suspects service={service.name} suspects={leaks.answer?.suspects} />
                </td>
              </tr>
            ))}
          </Table>
        </div>
        {!shown.length && <Empty title="No service has that name">Clear the search to see them all.</Empty>}
      </Panel>
    </>
  );
}

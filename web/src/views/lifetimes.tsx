import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { Durations, Lifetimes } from "../api/types";
import { count, plural, seconds, share, terse } from "../format";
import { LifetimeHistogram } from "../parts/distributions";
import { Answered, Panel, Table } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { about, Estimate, FunctionLink, isSampled, Location } from "../parts/text";
import type { ScopeProps } from "../scope";

const median = (durations: Durations | null): string =>
  durations?.median_under_seconds == null ? "–" : `under ${terse(seconds(durations.median_under_seconds))}`;

function Sites({ answer }: { answer: Lifetimes }): JSX.Element {
  return (
    <Panel
      title="What could be pooled"
      hint={`A short-lived block is freed within ${terse(seconds(answer.threshold_seconds))}.`}
    >
      <Table
        headings={["Function", ">Blocks", ">Short-lived", ">Of its blocks", ">Median life", ">Median age of live ones"]}
      >
        {answer.sites.map((site) => (
          <tr key={site.name}>
            <td class="wraps">
              <FunctionLink name={site.name} query={{ metric: "alloc_objects" }} /> <Location frame={site} />
            </td>
            <td class="number">{about(count(site.alloc_objects), isSampled(answer.quality))}</td>
            <td class="number">
              {site.short_lived ? (
                <Estimate value={site.short_lived.objects} bounds={site.short_lived} format={count} />
              ) : (
                "–"
              )}
            </td>
            <td class="number filled" style={{ "--share": site.short_lived?.object_share ?? 0 }}>
              {share(site.short_lived?.object_share)}
            </td>
            <td class="number">{median(site.freed)}</td>
            <td class="number">{median(site.live)}</td>
          </tr>
        ))}
      </Table>
      {answer.omitted > 0 && <p class="muted">And {plural(answer.omitted, "other function")}.</p>}
    </Panel>
  );
}

export function LifetimesView({ scope }: ScopeProps): JSX.Element {
  const asked = useAnswer("lifetimes", scope.latest, scope.query.to);
  return (
    <Answered asked={asked}>
      {(answer) => (
        <>
          <QualityBanner quality={answer.quality} selection={answer} />
          <Panel title="Lifetimes" hint="Share of the blocks">
            <LifetimeHistogram lives={answer} />
          </Panel>
          {answer.sites.length > 0 && <Sites answer={answer} />}
        </>
      )}
    </Answered>
  );
}

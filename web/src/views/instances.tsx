import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { Instance } from "../api/types";
import { bytes, plural, seconds, time } from "../format";
import { releaseName } from "../names";
import { Switch } from "../parts/controls";
import { Answered, Empty, Panel, Table } from "../parts/panel";
import { about } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";

const ROWS = 200;
const STATES = { "": "All", running: "Running", exited: "Exited", lost: "Lost", imported: "Imported" };

export const StateBadge = ({ state }: Pick<Instance, "state">): JSX.Element => (
  <span
    class={`badge ${{ running: "improvement", lost: "regression", exited: "no_change", imported: "no_change" }[state]}`}
  >
    {state}
  </span>
);

function Row({ instance }: { instance: Instance }): JSX.Element {
  const { id, labels, reading } = instance;
  const isEstimate = instance.sample_bytes > 1;
  return (
    <tr>
      <td>
        <a class="function" href={useRoute().to("instance", { service: labels.service, id })}>
          {id.slice(0, 8)}
        </a>
        {instance.warning && <div class="muted">{instance.warning}</div>}
      </td>
      <td class="wraps">{labels.host || "–"}</td>
      <td class="wraps">
        {labels.service} <code>{releaseName(labels.version)}</code>
      </td>
      <td>
        <StateBadge state={instance.state} />
      </td>
      <td class="number">{time(instance.started)}</td>
      <td class="number">
        {seconds(instance.state === "imported" ? instance.age_seconds || null : instance.age_seconds)}
      </td>
      <td class="number">{about(bytes(reading?.live_bytes), isEstimate)}</td>
      <td class="number">{about(bytes(instance.peak_bytes), isEstimate)}</td>
      <td class="number">{bytes(reading?.rss_bytes)}</td>
    </tr>
  );
}

export function Instances({ scope }: ScopeProps): JSX.Element {
  const asked = useAnswer(
    "instances",
    { ...scope.latest, ...useRoute().pick(["state"]), readings: "on", limit: ROWS },
    scope.query.to,
  );
  return (
    <Panel title="Instances" hint="The newest first" controls={<Switch label="State" name="state" options={STATES} />}>
      <Answered asked={asked}>
        {({ instances, omitted }) =>
          instances.length ? (
            <>
              <Table
                headings={["Instance", "Host", "Release", "State", ">Started", ">Age", ">Live bytes", ">Peak", ">RSS"]}
              >
                {instances.map((instance) => (
                  <Row key={instance.id} instance={instance} />
                ))}
              </Table>
              {omitted > 0 && <p class="muted">And {plural(omitted, "older instance")}. Filter to find them.</p>}
            </>
          ) : (
            <Empty title="No instance is in that state">Choose All, or a longer range.</Empty>
          )
        }
      </Answered>
    </Panel>
  );
}

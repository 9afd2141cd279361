/** A comparison's rows: the table of changes, and the evidence for each flagged function. */
import type { JSX } from "preact";

import type { ComparedRow, Comparison, Metric } from "../api/types";
import { ChangePlot, InstanceDots, reachOf } from "../charts/sides";
import { change, formatOf, plural } from "../format";
import { shortName } from "../names";
import { Switch } from "../parts/controls";
import { Panel, Table } from "../parts/panel";
import { about, FunctionLink, interval, isSampled, Location, Stack } from "../parts/text";
import { VerdictBadge } from "../parts/verdict";
import type { Query } from "../query";
import { type Route, useRoute } from "../route";
import { partsOf } from "../selector";

/** The share below which the verdict flags no function. */
const SIZEABLE_SHARE = 0.01;
const MAX_FINDINGS = 8;
const MEASURES = {
  alloc_bytes: "bytes",
  alloc_objects: "allocations",
  usable_bytes: "usable bytes",
  live_bytes: "live bytes",
  live_objects: "live objects",
  peak_bytes: "peak bytes",
};

export const measureName = (metric: Metric): string => MEASURES[metric];
export const measureOf = ({ metric, per }: { metric: Metric; per: string }): string =>
  /^(live|peak)/.test(metric) ? MEASURES[metric] : `${MEASURES[metric]} per ${per}`;

const isFlagged = (row: ComparedRow): boolean => row.verdict === "regression" || row.verdict === "improvement";
const isNotable = (row: ComparedRow): boolean =>
  isFlagged(row) || row.kind === "total" || (row.status !== "matched" && row.share >= SIZEABLE_SHARE);
const changeOf = (row: ComparedRow): string => (row.change === null && row.head ? "new" : change(row.change));

function reasonsOf(row: ComparedRow): string {
  const names = (lead: string, list: string[]): string =>
    list.length ? ` ${lead} ${list.map(shortName).join(", ")}` : "";
  const partners = names("from", row.from) + names("to", row.to);
  const lineage = partners ? [(row.status === "renamed" ? "renamed" : "cost moved") + partners] : [];
  return [...row.why.map(({ text }) => text), ...lineage].join("; ");
}

/** For a link to one side alone: lines differ between releases, and a peak is only one instance's. */
export function sideQuery(route: Route, answer: Comparison, side: "base" | "head"): Query {
  const { service = route.get("service"), filters } = partsOf(answer[side]);
  const to = route.get(`${side}_to`) ? answer[`${side}_to`] : null;
  return { service, where: filters, from: (answer[`${side}_from`] - 0.001).toFixed(3), to };
}

/** A function that has vanished opens in the base. */
const rowQuery = (route: Route, answer: Comparison, row: ComparedRow): Query => ({
  ...sideQuery(route, answer, row.head ? "head" : "base"),
  metric: row.metric,
});

const Name = ({ row, query }: { row: ComparedRow; query: Query }): JSX.Element =>
  row.kind === "total" ? (
    <b class="whole">Whole service</b>
  ) : (
    <>
      <FunctionLink name={row.name} query={query} /> <Location frame={row} />
    </>
  );

export function Changes({ answer }: { answer: Comparison }): JSX.Element {
  const route = useRoute();
  const showsAll = route.get("rows") === "all";
  const rows = showsAll ? answer.rows : answer.rows.filter(isNotable);
  const reach = reachOf(answer.rows.filter(isNotable));
  const value = (row: ComparedRow, side: "base" | "head"): string =>
    about(formatOf(row.metric)(row[side]), isSampled(answer.quality[side]));
  return (
    <Panel
      title="Changes"
      hint="The worst first. Inside the grey band, a change is too small to matter."
      controls={<Switch label="Rows" name="rows" options={{ notable: "Notable", all: "All" }} />}
    >
      <Table headings={["Verdict", "Function", "Measure", ">Base", ">Head", ">Change", "95% interval"]}>
        {rows.map((row) => (
          <tr key={row.metric + row.name} class={row.verdict}>
            <td>
              <VerdictBadge verdict={row.verdict} />
            </td>
            <td class="wraps">
              <Name row={row} query={rowQuery(route, answer, row)} />
              <div class="muted">{reasonsOf(row)}</div>
            </td>
            <td class="muted">{measureOf(row)}</td>
            <td class="number">{value(row, "base")}</td>
            <td class="number">{value(row, "head")}</td>
            <td class="number">
              <b>{changeOf(row)}</b>
              <div class="muted">{interval(row, change)}</div>
            </td>
            <td class="plot">
              <ChangePlot row={row} reach={reach} />
            </td>
          </tr>
        ))}
      </Table>
      {showsAll && answer.omitted.rows > 0 && <p class="muted">And {plural(answer.omitted.rows, "smaller row")}.</p>}
    </Panel>
  );
}

/** A card for each function, on its worst row. With nothing flagged, the totals still show how their instances spread. */
export function Findings({ answer }: { answer: Comparison }): JSX.Element {
  const route = useRoute();
  const flagged = answer.rows.filter((row) => isFlagged(row) && row.kind === "function");
  const worst = flagged.filter((row) => row === flagged.find(({ name }) => name === row.name));
  const rows = worst.length ? worst : answer.rows.filter((row) => row.kind === "total");
  return (
    <div class="columns findings">
      {rows.slice(0, MAX_FINDINGS).map((row) => (
        <section key={row.metric + row.name} class={`card finding ${row.verdict}`}>
          <h2>
            <VerdictBadge verdict={row.verdict} /> <Name row={row} query={rowQuery(route, answer, row)} />
          </h2>
          <p>
            <b>{changeOf(row)}</b> {measureOf(row)}
            {reasonsOf(row) && `: ${reasonsOf(row)}`}
          </p>
          <h3>Each instance</h3>
          <InstanceDots row={row} />
          {row.stack && (
            <>
              <h3>The stack that changed most</h3>
              <Stack frames={row.stack.frames} query={rowQuery(route, answer, row)} />
            </>
          )}
        </section>
      ))}
    </div>
  );
}

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series, Top } from "../api/types";
import { BLUE, ORANGE } from "../charts/colors";
import { LineChart } from "../charts/line-chart";
import { formatOf, share } from "../format";
import { shortName } from "../names";
import { LifetimeHistogram, SizeHistogram, sizeLayer } from "../parts/distributions";
import { FlameGraph } from "../parts/flame-graph";
import { chartedMetric, type ChosenMetric, MetricSwitch, metricTitle, useMetric } from "../parts/metric";
import { Answered, Empty, Loading, Panel, Table, Why } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { chooseRange, timePlot } from "../parts/series";
import { Estimate, isSampled, LinkQuery } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";

const MAX_LINES = 50;

function History({ scope, answer }: ScopeProps & { answer: Series }): JSX.Element {
  const route = useRoute();
  const plot = useMemo(() => {
    const lines = answer.series.map(({ labels, points }) => ({
      ...(labels.part === "self" ? { label: "Itself", color: BLUE } : { label: "Its callees", color: ORANGE }),
      isEstimate: isSampled(answer.quality),
      points,
    }));
    return timePlot(scope, answer, lines);
  }, [scope, answer]);
  return <LineChart label="The function's history" plot={plot} height={194} onDrag={chooseRange(route)} />;
}

function Lines({ top, name }: { top: Top; name: string }): JSX.Element {
  const similar = useRoute().to("service", { search: shortName(name).replace(/<….*/, ""), metric: top.metric });
  if (!top.rows.length)
    return (
      <Empty title={top.metric.startsWith("live") ? "Nothing of it is live at the end" : "Nothing of it was recorded"}>
        Choose another metric or a longer range, or <a href={similar}>search for the name</a>.
      </Empty>
    );
  const format = formatOf(top.metric);
  return (
    <Table headings={["Line", ">Self", ">Total", ">Share of all"]}>
      {top.rows.map((row) => (
        <tr key={row.name}>
          <td class="wraps">
            {row.file ? (
              <code>
                {row.file}:<b>{row.line}</b>
              </code>
            ) : (
              <span class="muted">
                Unknown. <Why files="The file does not tell it.">Lines need debug information: build with -g.</Why>
              </span>
            )}
          </td>
          <td class="number">
            {row.self ? (
              <Estimate value={row.self} bounds={{ low: row.self_low, high: row.self_high }} format={format} />
            ) : (
              0
            )}
          </td>
          <td class="number">
            <Estimate value={row.total} bounds={row} format={format} />
          </td>
          <td class="number filled" style={{ "--share": row.total / (top.total ?? 1) }}>
            {share(row.total / (top.total ?? 0))}
          </td>
        </tr>
      ))}
    </Table>
  );
}

const MOMENTS = { live: " at the end of the range", alloc: " in the range", peak: " of the largest instance" };

function Details({ scope, name, metric }: ScopeProps & { name: string; metric: ChosenMetric }): JSX.Element {
  const own = { ...scope.query, function: name };
  const lines = useAnswer("top", { ...own, metric, by: "line", sort: "total", limit: MAX_LINES });
  const history = useAnswer("series", { ...own, metric: chartedMetric(metric) });
  const sizes = useAnswer("sizes", own);
  const lifetimes = useAnswer("lifetimes", { ...scope.latest, function: name }, scope.query.to);
  const hasHistory = history.answer?.series.some(({ points }) => points.length > 1) ?? true;
  return (
    <LinkQuery.Provider value={{ metric }}>
      <div class="panel-head heading">
        <h2 class="function">{shortName(name)}</h2>
        <div class="controls">
          <MetricSwitch scope={scope} metric={metric} />
        </div>
      </div>
      {shortName(name) !== name && <p class="function muted">{name}</p>}
      <QualityBanner quality={lines.answer?.quality} selection={lines.answer} />
      <Panel title="Source lines" hint={metricTitle(metric) + MOMENTS[metric.split("_")[0] as keyof typeof MOMENTS]}>
        <Answered asked={lines}>{(top) => <Lines top={top} name={name} />}</Answered>
      </Panel>
      {hasHistory && (
        <Panel title="History" hint={`${metricTitle(chartedMetric(metric))}. Drag to choose a range.`}>
          <Answered asked={history}>{(answer) => <History scope={scope} answer={answer} />}</Answered>
        </Panel>
      )}
      {lines.answer?.rows.length !== 0 && (
        <div class="columns">
          <Panel title="Callers" hint="Each frame is called by the one below it.">
            <FlameGraph label="Callers" query={{ ...own, metric, invert: "on" }} zoomName="caller" />
          </Panel>
          <Panel title="Callees" hint="Each frame calls the ones below it.">
            <FlameGraph label="Callees" query={{ ...own, metric }} zoomName="callee" />
          </Panel>
        </div>
      )}
      <div class="columns">
        <Panel title="Sizes" hint="Of what it allocates itself">
          <Answered asked={sizes}>
            {({ classes }) => <SizeHistogram layers={[sizeLayer({ label: "Share of bytes", color: BLUE }, classes)]} />}
          </Answered>
        </Panel>
        <Panel title="Lifetimes" hint="Of what it allocates itself">
          <Answered asked={lifetimes}>{(lives) => <LifetimeHistogram lives={lives} />}</Answered>
        </Panel>
      </div>
    </LinkQuery.Provider>
  );
}

export function FunctionView({ scope }: ScopeProps): JSX.Element {
  const name = useRoute().get("name");
  const metric = useMetric(scope, name);
  if (!name) return <Empty title="No function is chosen">Choose one in a service's overview.</Empty>;
  return metric ? <Details scope={scope} name={name} metric={metric} /> : <Loading />;
}

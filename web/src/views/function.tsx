import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series, Top } from "../api/types";
import { BLUE, ORANGE } from "../charts/colors";
import { LineChart } from "../charts/line-chart";
import { formatOf, share } from "../format";
import { shortName } from "../names";
import { metricOf, MetricSwitch, metricTitle } from "../parts/controls";
import { LifetimeHistogram, SizeHistogram, sizeLayer } from "../parts/distributions";
import { FlameGraph, NoSamples } from "../parts/flame-graph";
import { Answered, Empty, Panel, Table } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { chooseRange, timePlot } from "../parts/series";
import { Estimate, isSampled } from "../parts/text";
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
  if (!plot.xs.length) return <NoSamples metric="alloc_bytes" note={answer.note} />;
  return <LineChart label="The function's history" plot={plot} height={180} onDrag={chooseRange(route)} />;
}

function Lines({ top }: { top: Top }): JSX.Element {
  if (!top.rows.length) return <NoSamples metric={top.metric} note={top.note} />;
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
              <span class="muted">Unknown. Build with -g to see lines.</span>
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

export function FunctionView({ scope }: ScopeProps): JSX.Element {
  const route = useRoute();
  const [name, metric] = [route.get("name"), metricOf(route)];
  const own = { ...scope.query, function: name };
  const lines = useAnswer("top", { ...own, metric, by: "line", sort: "total", limit: MAX_LINES });
  const history = useAnswer("series", { ...own, metric });
  const sizes = useAnswer("sizes", own);
  const lifetimes = useAnswer("lifetimes", { ...scope.latest, function: name }, scope.query.to);
  if (!name) return <Empty title="No function is chosen">Choose one in a service's overview.</Empty>;
  return (
    <>
      <div class="panel-head heading">
        <h2 class="function">{shortName(name)}</h2>
        <div class="controls">
          <MetricSwitch />
        </div>
      </div>
      {shortName(name) !== name && <p class="function muted">{name}</p>}
      <QualityBanner quality={lines.answer?.quality} selection={lines.answer} />
      <Panel
        title="Source lines"
        hint={`${metricTitle(metric)} ${metric.startsWith("live") ? "at the end of" : "in"} the range`}
      >
        <Answered asked={lines}>{(top) => <Lines top={top} />}</Answered>
      </Panel>
      <Panel title="History" hint="Drag to choose a range.">
        <Answered asked={history}>{(answer) => <History scope={scope} answer={answer} />}</Answered>
      </Panel>
      <div class="columns">
        <Panel title="Callers" hint="Each frame is called by the one below it.">
          <FlameGraph label="Callers" query={{ ...own, metric, invert: "on" }} zoomName="caller" />
        </Panel>
        <Panel title="Callees" hint="Each frame calls the ones below it.">
          <FlameGraph label="Callees" query={{ ...own, metric }} zoomName="callee" />
        </Panel>
      </div>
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
    </>
  );
}

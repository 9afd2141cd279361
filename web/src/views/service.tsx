import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series } from "../api/types";
import { colorAt, GREY, PALETTE_SIZE } from "../charts/colors";
import { LineChart } from "../charts/line-chart";
import { formatOf } from "../format";
import { shortestName } from "../names";
import { metricOf, MetricSwitch, metricTitle, Toggle } from "../parts/controls";
import { Downloads } from "../parts/downloads";
import { FlameControls, FlameGraph, flameQuery, NoSamples } from "../parts/flame-graph";
import { Answered, Panel } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { chooseRange, type TimeLine, timePlot } from "../parts/series";
import { Estimate, isSampled } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { HeatMap } from "./service-hosts";
import { FunctionTable, tableQuery } from "./service-table";

const REST = "[rest]";

function History({ scope, answer, rss }: ScopeProps & { answer: Series; rss?: Series }): JSX.Element {
  const route = useRoute();
  const plot = useMemo(() => {
    const lines = answer.series.map(({ labels: { function: name = "" }, points }, index): TimeLine => ({
      points,
      isEstimate: isSampled(answer.quality),
      ...(name === REST
        ? { label: "Other functions", color: GREY }
        : { label: shortestName(name), color: colorAt(index), title: name, href: route.to("function", { name }) }),
    }));
    const points =
      answer.metric === "live_bytes" && rss?.step === answer.step && rss.to === answer.to && rss.series[0]?.points;
    return timePlot(scope, answer, points ? [...lines, { label: "RSS", color: GREY, isLine: true, points }] : lines);
  }, [scope, answer, rss, route]);
  if (!plot.xs.length) return <NoSamples metric="alloc_bytes" note={answer.note} />;
  return <LineChart label="History, stacked by function" plot={plot} height={260} onDrag={chooseRange(route)} />;
}

export function ServiceView({ scope }: ScopeProps): JSX.Element {
  const route = useRoute();
  const metric = metricOf(route);
  const query = { ...scope.query, metric };
  const showsRss = route.get("rss") !== "off";
  const history = useAnswer("series", { ...query, group_by: "function", limit: PALETTE_SIZE });
  const rss = useAnswer("series", metric === "live_bytes" && showsRss ? { ...query, metric: "rss_bytes" } : null);
  const top = useAnswer("top", { ...query, ...tableQuery(route) });
  const total = top.answer && (
    <>
      <b>
        <Estimate value={top.answer.total} bounds={top.answer} format={formatOf(top.answer.metric)} />
      </b>{" "}
      {top.answer.metric.startsWith("live") ? "at the end" : "in all"}. Drag to choose a range.
    </>
  );
  return (
    <>
      <QualityBanner quality={top.answer?.quality} selection={top.answer} />
      <Panel
        title={metricTitle(metric)}
        hint={total}
        controls={
          <>
            {metric === "live_bytes" && (
              <Toggle label="RSS" isOn={showsRss} onClick={() => route.go({ rss: showsRss ? "off" : null })} />
            )}
            <MetricSwitch />
          </>
        }
      >
        <Answered asked={history}>{(answer) => <History scope={scope} answer={answer} rss={rss.answer} />}</Answered>
      </Panel>
      <div class="columns profile">
        <Panel title="Functions" controls={top.answer?.rows.length ? <Downloads query={query} /> : undefined}>
          <Answered asked={top}>{(answer) => <FunctionTable top={answer} />}</Answered>
        </Panel>
        <Panel title="Flame graph" controls={<FlameControls />}>
          <FlameGraph label="Flame graph" query={{ ...query, ...flameQuery(route) }} />
        </Panel>
      </div>
      <HeatMap scope={scope} metric={metric} />
    </>
  );
}

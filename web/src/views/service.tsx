import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series, Top } from "../api/types";
import { colorAt, GREY, PALETTE_SIZE } from "../charts/colors";
import { LineChart } from "../charts/line-chart";
import { formatOf, time } from "../format";
import { shortestName } from "../names";
import { Toggle } from "../parts/controls";
import { Downloads } from "../parts/downloads";
import { FlameControls, FlameGraph, flameQuery } from "../parts/flame-graph";
import { chartedMetric, type ChosenMetric, MetricSwitch, metricTitle, toldMetrics, useMetric } from "../parts/metric";
import { Answered, Empty, Loading, Panel } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { chooseRange, type TimeLine, timePlot } from "../parts/series";
import { Estimate, isSampled, LinkQuery } from "../parts/text";
import { useRoute } from "../route";
import { isOnlyFiles, type ScopeProps } from "../scope";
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
        : {
            label: shortestName(name),
            color: colorAt(index),
            title: name,
            href: route.to("function", { name, metric: answer.metric }),
          }),
    }));
    const points =
      answer.metric === "live_bytes" && rss?.step === answer.step && rss.to === answer.to && rss.series[0]?.points;
    return timePlot(
      scope,
      answer,
      points && points.length ? [...lines, { label: "RSS", color: GREY, isLine: true, points }] : lines,
    );
  }, [scope, answer, rss, route]);
  const what = { live_bytes: "Live bytes", live_objects: "Live objects" }[answer.metric as string] ?? "The rate";
  return (
    <LineChart
      label="History, stacked by function"
      plot={plot}
      height={270}
      onDrag={chooseRange(route)}
      hint={`${what} over time. Drag to choose a range.`}
    />
  );
}

function Total({ top }: { top: Top }): JSX.Element {
  const route = useRoute();
  const hasEnded = top.time !== null && top.time < top.to - 1;
  const moment = top.metric.startsWith("alloc")
    ? "in all"
    : hasEnded
      ? `when last seen, at ${time(top.time)}`
      : "at the end";
  return (
    <>
      <b>
        <Estimate value={top.total} bounds={top} format={formatOf(top.metric)} />
      </b>{" "}
      {top.instance ? (
        <>
          in <a href={route.to("instance", { id: top.instance })}>the largest instance</a>
        </>
      ) : (
        moment
      )}
    </>
  );
}

function Profile({ scope, metric }: ScopeProps & { metric: ChosenMetric }): JSX.Element {
  const route = useRoute();
  const query = { ...scope.query, metric };
  const charted = chartedMetric(metric);
  const hasRss = charted === "live_bytes" && !isOnlyFiles(scope);
  const showsRss = route.get("rss") !== "off";
  const history = useAnswer("series", { ...query, metric: charted, group_by: "function", limit: PALETTE_SIZE });
  const rss = useAnswer("series", hasRss && showsRss ? { ...query, metric: "rss_bytes" } : null);
  const top = useAnswer("top", { ...query, ...tableQuery(route) });
  const total = top.answer?.metric === metric && top.answer.total !== null && <Total top={top.answer} />;
  const hasHistory = history.answer?.series.some(({ points }) => points.length > 1) ?? true;
  return (
    <LinkQuery.Provider value={{ metric }}>
      <QualityBanner quality={top.answer?.quality} selection={top.answer} />
      <Panel
        title={metricTitle(metric)}
        hint={total}
        controls={
          <>
            {hasRss && hasHistory && (
              <Toggle label="RSS" isOn={showsRss} onClick={() => route.go({ rss: showsRss ? "off" : null })} />
            )}
            <MetricSwitch scope={scope} metric={metric} />
          </>
        }
      >
        {hasHistory || history.failure ? (
          <Answered asked={history}>{(answer) => <History scope={scope} answer={answer} rss={rss.answer} />}</Answered>
        ) : (
          <p class="muted">
            There are too few readings for a chart.{" "}
            {toldMetrics(scope).includes("peak_bytes") && (
              <>
                Each of the <a href={route.to("instances")}>instances</a> has its own timeline.
              </>
            )}
          </p>
        )}
      </Panel>
      <div class="columns profile">
        <Panel title="Functions" controls={top.answer?.rows.length ? <Downloads query={query} /> : undefined}>
          <Answered asked={top}>{(answer) => <FunctionTable scope={scope} top={answer} />}</Answered>
        </Panel>
        <Panel title="Flame graph" controls={<FlameControls />}>
          <FlameGraph label="Flame graph" query={{ ...query, ...flameQuery(route) }} />
        </Panel>
      </div>
      <HeatMap scope={scope} metric={charted} />
    </LinkQuery.Provider>
  );
}

export function ServiceView({ scope }: ScopeProps): JSX.Element {
  const route = useRoute();
  const metric = useMetric(scope);
  if (isOnlyFiles(scope) && !toldMetrics(scope).length)
    return (
      <Empty title="These files have no stacks">
        A collector's log shows under <a href={route.to("gc")}>GC</a>.
      </Empty>
    );
  return metric ? <Profile scope={scope} metric={metric} /> : <Loading />;
}

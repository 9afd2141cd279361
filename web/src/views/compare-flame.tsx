import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Answers, Comparison, SideFigures } from "../api/types";
import { changeColor, MATCHED_FRAME, QUIET_FRAME } from "../charts/colors";
import type { FlameModel } from "../charts/flame";
import { Legend } from "../charts/frame";
import { change, formatOf } from "../format";
import { shortestName } from "../names";
import { Switch } from "../parts/controls";
import {
  FlameControls,
  flameQuery,
  FrameHeading,
  isMatch,
  MIN_SHARE,
  type Node,
  NoSamples,
  withRoot,
  Zoomable,
} from "../parts/flame-graph";
import { Answered, Panel } from "../parts/panel";
import { about, isSampled } from "../parts/text";
import type { Query } from "../query";
import { useRoute } from "../route";
import { measureName, measureOf } from "./compare-rows";

type Differences = Answers["compare/flamegraph"];

const KEYS = [
  { label: "More in head", color: changeColor(1) },
  { label: "Less in head", color: changeColor(-1) },
  { label: "About the same", color: QUIET_FRAME },
];

const changeOf = ({ base, head }: SideFigures): string => (base ? change(head / base - 1) : "new");

/** A colour's strength follows the amount, not the ratio, so that noise in a narrow frame stays pale. */
function modelOf(tree: Differences, answer: Comparison, search: string): FlameModel<Node<SideFigures>> {
  const nodes = withRoot<SideFigures>(tree);
  const difference = (node: SideFigures): number => node.head - node.base;
  const scale = nodes.reduce(
    (most, node) => Math.max(most, Math.abs(difference(node))),
    2 * answer.min_effect * tree.base,
  );
  const matters = (node: SideFigures): boolean => Math.abs(difference(node)) > answer.min_effect * node.base;
  const value = (node: SideFigures, side: keyof SideFigures): string =>
    about(formatOf(tree.metric)(node[side]), isSampled(answer.quality[side]));
  return {
    nodes,
    zoom: tree.zoom,
    weight: (node) => node.base + node.head,
    label: (node) => shortestName(node.name) + (matters(node) ? `  ${changeOf(node)}` : ""),
    color: (node) =>
      search && node.id && isMatch(node, search)
        ? MATCHED_FRAME
        : !search && matters(node)
          ? changeColor(difference(node) / scale)
          : QUIET_FRAME,
    describe: (node) => (
      <>
        <FrameHeading frame={node} />
        <dl>
          <dt>Base</dt>
          <dd>{value(node, "base")}</dd>
          <dt>Head</dt>
          <dd>{value(node, "head")}</dd>
          <dt>Change</dt>
          <dd>
            {changeOf(node)} {measureOf(tree)}
          </dd>
        </dl>
      </>
    ),
  };
}

function Graph({ tree, answer }: { tree: Differences; answer: Comparison }): JSX.Element {
  const search = useRoute().get("search");
  const model = useMemo(() => modelOf(tree, answer, search), [tree, answer, search]);
  if (!tree.nodes.length) return <NoSamples metric={tree.metric} />;
  return (
    <>
      <Zoomable<SideFigures> label="Differential flame graph" model={model} zoomName="zoom">
        <span>Widths add both sides' {measureOf(tree)}. Colours are measured, not judged.</span>
      </Zoomable>
      <Legend keys={KEYS} />
    </>
  );
}

export function DifferentialFlame({ answer, query }: { answer: Comparison; query: Query }): JSX.Element {
  const route = useRoute();
  const worst = answer.rows.find((row) => row.verdict === answer.verdict)?.metric;
  const metric = [route.get("metric"), worst, answer.metrics[0]].find((name) =>
    answer.metrics.some((judged) => judged === name),
  );
  const asked = useAnswer("compare/flamegraph", {
    ...query,
    ...flameQuery(route),
    metric,
    zoom: route.get("zoom"),
    min_share: MIN_SHARE,
  });
  const options = Object.fromEntries(
    answer.metrics.map((name) => [name, measureName(name).replace(/^./, (first) => first.toUpperCase())]),
  );
  return (
    <Panel
      title="Differential flame graph"
      controls={
        <>
          <Switch label="Metric" name="metric" options={options} current={metric} />
          <FlameControls />
        </>
      }
    >
      <Answered asked={asked}>{(tree) => <Graph tree={tree} answer={answer} />}</Answered>
    </Panel>
  );
}

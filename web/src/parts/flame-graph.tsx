/** A flame graph of the API's, with its zoom in the URL and a line that says what is shown. */
import type { ComponentChildren, JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Answers, Frame, Metric, ProfileFigures, Tree } from "../api/types";
import { frameColor, MATCHED_FRAME, QUIET_FRAME } from "../charts/colors";
import { Flame, type FlameModel } from "../charts/flame";
import { formatOf, share } from "../format";
import type { Query } from "../query";
import { type Route, useRoute } from "../route";
import { SearchBox, Switch } from "./controls";
import { Answered, Empty, Why } from "./panel";
import { QualityBanner } from "./quality";
import { about, Estimate, FunctionLink, interval, isSampled, Location } from "./text";

/** Narrower frames would be under two pixels. */
export const MIN_SHARE = 0.003;

export type Node<Figures> = Tree<Figures>["nodes"][number];

export const withRoot = <Figures,>(tree: Tree<Figures> & Figures): Node<Figures>[] => [
  { ...tree, id: "", name: "all", file: null, line: null, depth: -1 },
  ...tree.nodes,
];

export const isMatch = (node: Frame, search: string): boolean => node.name.toLowerCase().includes(search.toLowerCase());

export const FrameHeading = ({ frame }: { frame: Frame }): JSX.Element => (
  <>
    <div class="function">{frame.name}</div>
    <Location frame={frame} />
  </>
);

interface ZoomableProps<Figures> {
  label: string;
  model: FlameModel<Node<Figures>>;
  zoomName: string;
  children?: ComponentChildren;
}

export function Zoomable<Figures>({ label, model, zoomName, children }: ZoomableProps<Figures>): JSX.Element {
  const route = useRoute();
  const zoomed = model.nodes.find((node) => node.id === model.zoom);
  return (
    <>
      <Flame label={label} model={model} onZoom={(id) => route.go({ [zoomName]: id })} />
      <div class="status muted">
        {zoomed ? (
          <span>
            Zoomed to <FunctionLink name={zoomed.name} /> <Location frame={zoomed} /> ·{" "}
            <a href={route.with({ [zoomName]: null })}>Zoom out</a>
          </span>
        ) : (
          <span>Click a frame to zoom in. Narrow ones appear as you do.</span>
        )}
        {children}
      </div>
    </>
  );
}

export function NoSamples({ metric, note }: { metric: Metric; note?: string | null }): JSX.Element {
  return (
    <Empty title={metric.startsWith("live") ? "Nothing is live here" : "Nothing was recorded here"}>
      <Why note={note} files="Choose another metric or a longer range.">
        Choose another metric or a longer range. If the data is sampled, a lower HEAPFLEET_SAMPLE_BYTES sees more.
      </Why>
    </Empty>
  );
}

function modelOf(tree: Answers["flamegraph"], search: string): FlameModel<Node<ProfileFigures>> {
  const format = formatOf(tree.metric);
  const amount = (value: number): string =>
    `${about(format(value), isSampled(tree.quality))}, ${share(value / (tree.total ?? 0))}`;
  return {
    nodes: withRoot<ProfileFigures>(tree),
    zoom: tree.zoom,
    weight: (node) => node.total ?? 0,
    color: (node) =>
      !node.id ? QUIET_FRAME : !search ? frameColor(node.name) : isMatch(node, search) ? MATCHED_FRAME : QUIET_FRAME,
    describe: (node) => (
      <>
        <FrameHeading frame={node} />
        <dl>
          <dt>Total</dt>
          <dd>{amount(node.total ?? 0)}</dd>
          <dt>95% interval</dt>
          <dd>{interval(node, format)}</dd>
          {node.self != null && (
            <>
              <dt>Self</dt>
              <dd>{amount(node.self)}</dd>
            </>
          )}
        </dl>
      </>
    ),
  };
}

interface ProfileProps {
  label: string;
  tree: Answers["flamegraph"];
  zoomName: string;
}

function Profile({ label, tree, zoomName }: ProfileProps): JSX.Element {
  const search = useRoute().get("search");
  const model = useMemo(() => modelOf(tree, search), [tree, search]);
  if (!tree.nodes.length) return <NoSamples metric={tree.metric} note={tree.note} />;
  const { matched } = tree;
  return (
    <Zoomable<ProfileFigures> label={label} model={model} zoomName={zoomName}>
      {matched && (
        <span role="status">
          Matches hold <Estimate value={matched.total} bounds={matched} format={formatOf(tree.metric)} />,{" "}
          {share((matched.total ?? 0) / (tree.total ?? 0))} of all
        </span>
      )}
    </Zoomable>
  );
}

interface FlameGraphProps {
  label: string;
  query: Query;
  zoomName?: string;
  showsQuality?: boolean;
}

export function FlameGraph({ label, query, zoomName = "zoom", showsQuality }: FlameGraphProps): JSX.Element {
  const asked = useAnswer("flamegraph", { ...query, zoom: useRoute().get(zoomName), min_share: MIN_SHARE });
  return (
    <Answered asked={asked}>
      {(tree) => (
        <>
          {showsQuality && <QualityBanner quality={tree.quality} selection={tree} />}
          <Profile label={label} tree={tree} zoomName={zoomName} />
        </>
      )}
    </Answered>
  );
}

/** What FlameControls set. */
export const flameQuery = (route: Route): Query => route.pick(["invert", "search"]);

export const FlameControls = (): JSX.Element => (
  <>
    <SearchBox label="Search functions" />
    <Switch label="Direction" name="invert" options={{ off: "Top down", on: "Inverted" }} resets={["zoom"]} />
  </>
);

/** Draws a tree that the server has pruned. It does not zoom by itself, since that needs nodes that were left out. */
import flamegraph from "d3-flame-graph";
import { select } from "d3-selection";
import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";

import { shortestName } from "../names";
import { QUIET_FRAME } from "./colors";
import { type Place, Tip, useWidth } from "./frame";

export interface FlameNode {
  id: string;
  name: string;
  depth: number;
}

/** The graph is drawn anew when this is another object. */
export interface FlameModel<Node> {
  /** The root first, with depth -1 and an id of "". Each is followed by its descendants. */
  nodes: Node[];
  zoom: string | null;
  weight: (node: Node) => number;
  color: (node: Node) => string;
  label?: (node: Node) => string;
  describe: (node: Node) => ComponentChildren;
}

interface Cell<Node> {
  node: Node;
  name: string;
  value: number;
  isAncestor: boolean;
  parent?: Cell<Node>;
  children: Cell<Node>[];
}

const ROW_PIXELS = 21;
const LABEL_PIXELS = 35;
const SHOWN_CALLERS = 3;

function cellsOf<Node extends FlameNode>(model: FlameModel<Node>): Cell<Node>[] {
  const zoomed = model.nodes.find((node) => node.id === model.zoom);
  const path: Cell<Node>[] = [];
  return model.nodes.map((node) => {
    const isAncestor = zoomed !== undefined && node.depth < zoomed.depth;
    const name = model.label?.(node) ?? shortestName(node.name);
    const cell = {
      node,
      name,
      value: model.weight(isAncestor ? zoomed : node),
      isAncestor,
      parent: path[node.depth],
      children: [],
    };
    cell.parent?.children.push(cell);
    return (path[node.depth + 1] = cell);
  });
}

function neighbour<Node>(cell: Cell<Node>, key: string): Cell<Node> | undefined {
  const siblings = cell.parent?.children ?? [];
  const at = siblings.indexOf(cell);
  return {
    ArrowUp: cell.parent,
    ArrowDown: cell.children[0],
    ArrowLeft: siblings[at - 1],
    ArrowRight: siblings[at + 1],
  }[key];
}

interface FlameProps<Node> {
  label: string;
  model: FlameModel<Node>;
  onZoom: (id: string) => void;
}

export function Flame<Node extends FlameNode>({ label, model, onZoom }: FlameProps<Node>): JSX.Element {
  const [element, width] = useWidth();
  const cells = useMemo(() => cellsOf(model), [model]);
  const [hovered, setHovered] = useState<Place & { cell: Cell<Node> }>();
  const [cursorId, setCursorId] = useState<string>();
  const cursor = cells.find((cell) => cell.node.id === cursorId);
  const zoom = useRef(onZoom);
  zoom.current = onZoom;
  const place = useRef<{ zoom: string | null; top: number }>();

  useLayoutEffect(() => {
    if (!element.current || !width) return;
    const tooltip = Object.assign(() => undefined, {
      show: (event: MouseEvent, { data }: { data: Cell<Node> }) =>
        setHovered({ cell: data, x: event.clientX, y: event.clientY }),
      hide: () => setHovered(undefined),
    });
    const rows = cells.reduce((most, cell) => Math.max(most, cell.node.depth + 2), 1);
    const chart = flamegraph<Cell<Node>>()
      .width(width)
      .height(rows * ROW_PIXELS)
      .cellHeight(ROW_PIXELS)
      .inverted(true)
      .transitionDuration(0)
      .setColorMapper(({ data }) => (data.isAncestor ? QUIET_FRAME : model.color(data.node)))
      .tooltip(tooltip)
      .onClick(({ data }) => zoom.current(data.node.id));
    const box = element.current;
    select(box).datum(cells[0]).call(chart);
    /* The library grows each frame from nothing whatever the duration, which would flicker at every refresh. */
    for (const frame of box.querySelectorAll("g")) {
      frame.querySelector("rect")?.setAttribute("width", frame.getAttribute("width") ?? "0");
      /* A label is costly to lay out, even where it is too narrow to show. */
      if (Number(frame.getAttribute("width")) < LABEL_PIXELS) frame.querySelector("foreignObject")?.remove();
      else frame.querySelector("div")?.replaceChildren(frame.getAttribute("name") ?? "");
    }
    /* A refresh keeps the reader's place. A zoom shows its frame, however deep, under a few of its callers. */
    const depth = model.nodes.find((node) => node.id === model.zoom)?.depth ?? 0;
    box.scrollTop = place.current?.zoom === model.zoom ? place.current.top : (depth - SHOWN_CALLERS) * ROW_PIXELS;
    return () => {
      place.current = { zoom: model.zoom, top: box.scrollTop };
      chart.destroy();
    };
  }, [element, cells, model, width]);

  useLayoutEffect(() => {
    if (!cursor) return;
    const frame = select(element.current)
      .selectAll<SVGGElement, { data: Cell<Node> }>("g")
      .filter(({ data }) => data === cursor)
      .node();
    frame?.classList.add("cursor");
    frame?.scrollIntoView({ block: "nearest" });
    const box = frame?.getBoundingClientRect();
    setHovered(box && { cell: cursor, x: box.left, y: box.top + ROW_PIXELS / 2 });
    return () => {
      frame?.classList.remove("cursor");
      setHovered(undefined);
    };
  }, [element, cursor, width]);

  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key.startsWith("Arrow"))
      setCursorId(cursor ? (neighbour(cursor, event.key) ?? cursor).node.id : (model.zoom ?? ""));
    else if (event.key === "Enter" && cursor) onZoom(cursor.node.id);
    else if (event.key === "Escape") onZoom("");
    else return;
    event.preventDefault();
  };
  return (
    <>
      <div
        class="flame"
        ref={element}
        role="application"
        tabIndex={0}
        aria-label={`${label}. Arrow keys move between frames, Enter zooms in and Escape zooms out.`}
        onKeyDown={onKeyDown}
        onBlur={() => setCursorId(undefined)}
      />
      <div aria-live="polite">
        {hovered && cells.includes(hovered.cell) && <Tip at={hovered}>{model.describe(hovered.cell.node)}</Tip>}
      </div>
    </>
  );
}

/** What the charts share: their width, tooltip and legend. */
import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

export function useWidth(): [RefObject<HTMLDivElement>, width: number] {
  const element = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(Math.floor(entry?.contentRect.width ?? 0)));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
  return [element, width];
}

export interface Place {
  x: number;
  y: number;
}

const TIP_GAP = 14;

/** Beside a point of the window, on the side that has more room. */
export function Tip({ at, children }: { at: Place; children: ComponentChildren }): JSX.Element {
  const horizontal = at.x < innerWidth / 2 ? { left: at.x + TIP_GAP } : { right: innerWidth - at.x + TIP_GAP };
  const vertical = at.y < 0.7 * innerHeight ? { top: at.y + TIP_GAP } : { bottom: innerHeight - at.y + TIP_GAP };
  return (
    <div class="popup tip" style={{ ...horizontal, ...vertical }}>
      {children}
    </div>
  );
}

export interface Key {
  label: string;
  color: string;
  isLine?: boolean;
  isDots?: boolean;
  href?: string;
  title?: string;
}

export const Swatch = ({ of }: { of: Omit<Key, "label"> }): JSX.Element => (
  <i class={`swatch ${of.isDots ? "dot" : of.isLine ? "line" : ""}`} style={{ color: of.color }} />
);

export function Legend({ keys, hint }: { keys: Key[]; hint?: string }): JSX.Element {
  return (
    <ul class="legend">
      {keys.map((key, index) => (
        <li key={index} title={key.title}>
          <Swatch of={key} />
          {key.href ? <a href={key.href}>{key.label}</a> : <span>{key.label}</span>}
        </li>
      ))}
      {hint && <li class="hint muted">{hint}</li>}
    </ul>
  );
}

export function Readings({ heading, rows }: { heading: string; rows: [Key, string][] }): JSX.Element {
  return (
    <>
      <div class="muted">{heading}</div>
      {rows.map(([key, text], index) => (
        <div key={index} class="reading">
          <Swatch of={key} />
          <span>{key.label}</span>
          <b>{text}</b>
        </div>
      ))}
    </>
  );
}

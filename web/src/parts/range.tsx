import type { JSX, TargetedSubmitEvent } from "preact";
import { useId, useRef } from "preact/hooks";

import { time } from "../format";
import { useRoute } from "../route";
import type { Scope } from "../scope";

const PRESETS = new Map([
  ["", "Latest hour of data"],
  ["now-5m", "Last 5 minutes"],
  ["now-15m", "Last 15 minutes"],
  ["now-6h", "Last 6 hours"],
  ["now-24h", "Last 24 hours"],
  ["now-7d", "Last 7 days"],
  ["now-30d", "Last 30 days"],
  ["0", "All data"],
]);

const boundText = (bound: string): string => (Number(bound) ? time(Number(bound)) : bound);

function rangeText(from: string, to: string): string {
  const preset = PRESETS.get(from);
  if (preset && !to) return preset;
  const [start, end] = [boundText(from) || "first data", boundText(to) || "now"];
  const day = /^\S+ /.exec(start)?.[0] ?? "";
  return `${start} to ${day && end.startsWith(day) ? end.slice(day.length) : end}`;
}

export function RangePicker({ scope }: { scope?: Scope }): JSX.Element {
  const route = useRoute();
  const id = useId();
  const menu = useRef<HTMLDivElement>(null);
  const close = (): void => menu.current?.hidePopover();
  const apply = (event: TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const form = new FormData(event.currentTarget);
    const read = (name: string): number => new Date(form.get(name) as string).getTime() / 1000;
    route.go({ from: read("from"), to: read("to") });
    close();
  };
  const fill = (): void => {
    for (const input of menu.current?.querySelectorAll("input") ?? [])
      input.value = scope ? time(scope.query[input.name as "from" | "to"]).replace(" ", "T") : "";
  };
  return (
    <>
      <button class="plain" popovertarget={id} onClick={fill}>
        {rangeText(route.get("from"), route.get("to"))} <span aria-hidden="true">▾</span>
      </button>
      <div id={id} ref={menu} class="popup range" popover="auto">
        <div class="presets">
          {[...PRESETS].map(([from, text]) => (
            <a key={from} href={route.with({ from, to: null })} onClick={close}>
              {text}
            </a>
          ))}
        </div>
        <form onSubmit={apply}>
          <label>
            From <input name="from" type="datetime-local" step="1" required />
          </label>
          <label>
            To <input name="to" type="datetime-local" step="1" required />
          </label>
          <button>Apply</button>
          <span class="muted">Times are in {Intl.DateTimeFormat().resolvedOptions().timeZone}.</span>
        </form>
      </div>
    </>
  );
}

/** Controls whose state is one parameter of the URL. */
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { useRoute } from "../route";

const TYPING_PAUSE_MS = 200;

interface SwitchProps {
  label: string;
  name: string;
  /** By value. The first is the default. */
  options: Record<string, string>;
  /** Parameters that lose their meaning with a new choice. */
  resets?: string[];
  current?: string;
}

export function Switch({ label, name, options, resets = [], current }: SwitchProps): JSX.Element {
  const route = useRoute();
  const values = Object.keys(options);
  const chosen = current ?? (values.includes(route.get(name)) ? route.get(name) : values[0]);
  const cleared = Object.fromEntries(resets.map((reset) => [reset, null]));
  return (
    <div class="switch" role="group" aria-label={label}>
      {values.map((value) => (
        <button key={value} aria-pressed={value === chosen} onClick={() => route.go({ ...cleared, [name]: value })}>
          {options[value]}
        </button>
      ))}
    </div>
  );
}

export const Toggle = ({
  label,
  isOn,
  onClick,
}: {
  label: string;
  isOn: boolean;
  onClick: () => void;
}): JSX.Element => (
  <button class="plain" aria-pressed={isOn} onClick={onClick}>
    <i class="light" /> {label}
  </button>
);

export function SearchBox({ label }: { label: string }): JSX.Element {
  const route = useRoute();
  const applied = route.get("search");
  const [typed, setTyped] = useState<string>();
  const latestRoute = useRef(route);
  latestRoute.current = route;
  useEffect(() => setTyped((text) => (text === applied ? undefined : text)), [applied, typed]);
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => latestRoute.current.replace({ search: typed }), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      class="search"
      type="search"
      aria-label={label}
      placeholder={label}
      spellcheck={false}
      value={typed ?? applied}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

import { Combobox } from "../parts/combobox";
import { type Route, useRoute } from "../route";
import type { Scope, ScopeProps } from "../scope";
import { releaseSelector, selectorOf } from "../selector";

type Fields = Record<string, string>;

const OPTIONS = {
  base_from: ["Base from", "first data"],
  base_to: ["Base to", "now"],
  head_from: ["Head from", "first data, or now-1h"],
  head_to: ["Head to", "now"],
  judge: ["Metrics to judge", "automatic, or live_bytes,peak_bytes"],
  per: ["Divide allocations by", "second, instance or a work unit"],
  min_effect: ["Smallest change that matters", "0.05, for 5%"],
  warmup: ["Warm-up to leave out", "automatic"],
};

/** With no sides given, a service's latest release is compared with the one before. */
export function comparisonQuery(route: Route, { services }: Scope): Fields {
  const service = services.find(({ name }) => name === route.get("service"));
  const filters = route.all("where").filter((filter) => !/^\s*(version|instance)\b/.test(filter));
  const [base, head] = (service && service.releases.length > 1 ? service.releases.slice(-2) : []).map(({ version }) =>
    releaseSelector(route.get("service"), version, filters),
  );
  return {
    base: route.get("base") || (base ?? ""),
    head: route.get("head") || (head ?? ""),
    ...Object.fromEntries(Object.keys(OPTIONS).map((name) => [name, route.get(name)])),
  };
}

export function CompareForm({ scope, query }: ScopeProps & { query: Fields }): JSX.Element {
  const route = useRoute();
  const [fields, setFields] = useState(query);
  const applied = JSON.stringify(query);
  useLayoutEffect(() => setFields(JSON.parse(applied) as Fields), [applied]);
  const completions = scope.services.flatMap(({ name, releases }) => [
    ...releases.map(({ version }) => releaseSelector(name, version)).reverse(),
    selectorOf(name, []),
  ]);
  const set = (name: string, text: string): void => setFields({ ...fields, [name]: text });
  const apply = (changes: Fields = {}): void => route.go({ ...fields, ...changes, zoom: null });
  const side = (name: "base" | "head", label: string): JSX.Element => (
    <div class="field">
      <span class="muted" aria-hidden="true">
        {label}
      </span>
      <Combobox
        label={label}
        placeholder='checkout{version="1.4"}'
        value={fields[name] ?? ""}
        completions={completions}
        onInput={(text) => set(name, text)}
        onChoose={(text) => apply({ [name]: text })}
      />
    </div>
  );
  return (
    <form
      class="card"
      onSubmit={(event) => {
        event.preventDefault();
        apply();
      }}
    >
      <div class="sides">
        {side("base", "Base")}
        {side("head", "Head")}
        <button>Compare</button>
      </div>
      <details open={Object.keys(OPTIONS).some((name) => query[name])}>
        <summary>Ranges and options</summary>
        <div class="options">
          {Object.entries(OPTIONS).map(([name, [label, placeholder]]) => (
            <label key={name}>
              {label}
              <input
                value={fields[name]}
                placeholder={placeholder}
                spellcheck={false}
                onInput={(event) => set(name, event.currentTarget.value)}
              />
            </label>
          ))}
        </div>
      </details>
    </form>
  );
}

import type { JSX } from "preact";
import { useState } from "preact/hooks";

import { useAnswer } from "../api/client";
import { useRoute } from "../route";
import { filterOf, isFilter, selectorOf } from "../selector";
import { Combobox } from "./combobox";

const MAX_VALUES = 1000;
const UNHELPFUL_LABELS = ["service", "instance", "exe"];

export function Filters(): JSX.Element {
  const route = useRoute();
  const filters = route.all("where");
  const [typed, setTyped] = useState("");
  const [wantsLabels, setWantsLabels] = useState(false);
  const [isRefused, setRefused] = useState(false);
  const query = { select: selectorOf(route.get("service"), []), ...route.pick(["from", "to"]), limit: MAX_VALUES };
  const labels = useAnswer("labels", wantsLabels ? query : null).answer?.labels ?? [];

  /* Each label's most used values come first, so that the first screenful shows every label. */
  const completions = labels
    .filter(({ name }) => typed || !UNHELPFUL_LABELS.includes(name))
    .filter(({ name, values }) => typed || name !== "heap" || values.some(({ value }) => value !== "malloc"))
    .flatMap(({ name, values }) => values.map(({ value }, rank) => ({ rank, text: filterOf(name, value) })))
    .sort((a, b) => Math.floor(a.rank / 3) - Math.floor(b.rank / 3))
    .map(({ text }) => text);

  const add = (text: string): void => {
    setRefused(Boolean(text) && !isFilter(text));
    if (!isFilter(text)) return;
    setTyped("");
    route.go({ where: [...new Set([...filters, text])] });
  };
  return (
    <div class="filters">
      {filters.map((filter) => (
        <a
          key={filter}
          class="chip"
          aria-label={`Remove the filter ${filter}`}
          href={route.with({ where: filters.filter((other) => other !== filter) })}
        >
          <span>{filter}</span> ×
        </a>
      ))}
      <Combobox
        label="Filter by label"
        placeholder="Filter: version=1.4, host=~eu-.*"
        value={typed}
        completions={completions}
        onInput={setTyped}
        onChoose={add}
        onFocus={() => setWantsLabels(true)}
      />
      {isRefused && (
        <span class="muted" role="alert">
          Write label=value, or use !=, =~ or !~.
        </span>
      )}
    </div>
  );
}

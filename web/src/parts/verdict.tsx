import type { JSX } from "preact";

import type { Verdict } from "../api/types";

const LABELS = {
  regression: "Regression",
  improvement: "Improvement",
  no_change: "No change",
  inconclusive: "Inconclusive",
};

export const VerdictBadge = ({ verdict }: { verdict: Verdict }): JSX.Element => (
  <span class={`badge ${verdict}`}>{LABELS[verdict]}</span>
);

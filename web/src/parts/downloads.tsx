import type { JSX } from "preact";

import { apiUrl } from "../api/client";
import type { Query } from "../query";

const FORMATS = { pprof: "pprof", folded: "Folded", csv: "CSV" };

/** `query` is a selection or a comparison. */
export function Downloads({ query }: { query: Query }): JSX.Element {
  return (
    <span class="controls" role="group" aria-label="Download">
      <span class="muted">Download</span>
      {Object.entries(FORMATS).map(([format, label]) => (
        <a key={format} class="plain" download href={apiUrl("export", { ...query, format })}>
          {label}
        </a>
      ))}
    </span>
  );
}

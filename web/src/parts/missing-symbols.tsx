/** The builds whose code has no names in a selection, and the command that supplies them. */
import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { Selected } from "../api/types";
import { plural, share } from "../format";
import { serverUrl } from "../query";

const LISTED_BUILDS = 5;

/** What a banner's figures were taken from. Without a metric, they are of allocated bytes. */
export type Weighed = Pick<Selected, "select" | "from" | "to"> & { metric?: string };

export function MissingSymbols({
  selection: { select, from, to, metric },
}: {
  selection: Weighed;
}): JSX.Element | null {
  /* The banner's share is of bytes, whatever is being counted. */
  const inBytes = metric?.replace("objects", "bytes") ?? "alloc_bytes";
  const { answer } = useAnswer("symbols/missing", { select, from, to, metric: inBytes, at: "end", limit: 1000 });
  const total = answer?.total;
  const builds = answer?.builds.filter((build) => build.self > 0);
  if (!total || !builds?.length) return null;
  return (
    <details class="missing-symbols">
      <summary>Which code, and how to name it</summary>
      <ul>
        {builds.slice(0, LISTED_BUILDS).map(({ build_id, module, path, self, awaits }) => (
          <li key={build_id ?? path}>
            {share(self / total)} in <b title={path}>{module}</b>,{" "}
            {build_id ? (
              <>
                build id <code>{build_id}</code>
              </>
            ) : (
              "which has no build id. Link it with -Wl,--build-id or, for a file, import it with --binary."
            )}
            {awaits && (
              <>
                , whose debug file needs the dwz file <code>{awaits}</code>
              </>
            )}
          </li>
        ))}
        {builds.length > LISTED_BUILDS && (
          <li>
            {plural(builds.length - LISTED_BUILDS, "more build")}: see <code>heapfleet symbols missing</code>
          </li>
        )}
      </ul>
      {builds.some((build) => build.build_id) && (
        <>
          Upload the unstripped programs or their debug files, and these profiles gain their names:
          <pre>{`heapfleet symbols upload --server '${serverUrl()}' FILE_OR_DIRECTORY`}</pre>
        </>
      )}
    </details>
  );
}

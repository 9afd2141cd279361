import type { JSX } from "preact";
import { useContext } from "preact/hooks";

import type { Quality } from "../api/types";
import { plural, share } from "../format";
import { useRoute } from "../route";
import { OnlyFiles } from "../scope";
import { MissingSymbols, type Weighed } from "./missing-symbols";

/** With fewer samples, a total's 95% interval is wider than ±20%. */
const THIN_SAMPLES = 100;
const NOTABLE_UNNAMED_SHARE = 0.05;

const LOSSES: Record<string, [label: string, noun: string, consequence: string]> = {
  dropped_samples: ["Lost", "sample", "went unrecorded, so totals read low."],
  untracked_samples: ["Lost", "sample", "could not be followed, so live bytes read low."],
  dropped_frees: ["Lost", "free", "went unrecorded, which looks like a leak."],
  dropped_work: ["Lost", "call", "to hf_add_work went uncounted. Check the units' names."],
  bad_calls: ["Lost", "call", "to heapfleet.h broke its rules. Check the arguments."],
  truncated_stacks: ["Cut", "stack", "lost the outer frames, and can show as a root."],
  overflow_samples: ["Cut", "sample", "did not fit the agent's tables. See [other]."],
};

/** `state` is that of the instances to look at. */
type Caveat = [label: string, text: string, state?: string];

function caveatsOf(quality: Quality, isFiles: boolean): Caveat[] {
  const caveats: Caveat[] = [];
  if (quality.instances && quality.sample_bytes > 1 && quality.samples < THIN_SAMPLES)
    caveats.push([
      "Thin data",
      `${quality.samples ? `Only ${plural(quality.samples, "sample")}` : "Few samples or none"}, so figures are rough.${isFiles ? "" : " Select more, or lower HEAPFLEET_SAMPLE_BYTES."}`,
    ]);
  if (quality.retention) caveats.push(["Retention", `${quality.retention}.`]);
  if (quality.lost_instances)
    caveats.push([
      "Lost",
      `${plural(quality.lost_instances, "instance")} fell silent without a last state: killed, or cut off from the server.`,
      "lost",
    ]);
  if (quality.missing_pushes)
    caveats.push(["Lost", `${plural(quality.missing_pushes, "reading")} never arrived, so totals read low.`]);
  if (quality.warned_instances)
    caveats.push(["Blind", `The agent of ${plural(quality.warned_instances, "instance")} may miss allocations.`, ""]);
  for (const [key, [label, noun, consequence]] of Object.entries(LOSSES))
    if (quality.loss[key]) caveats.push([label, `${plural(quality.loss[key], noun)} ${consequence}`]);
  if (quality.unnamed_share >= NOTABLE_UNNAMED_SHARE)
    caveats.push(["Unnamed", `${share(quality.unnamed_share)} of the bytes come from code without symbols.`]);
  return caveats;
}

interface BannerProps {
  quality?: Quality;
  selection?: Weighed;
  of?: string;
}

export function QualityBanner({ quality, selection, of }: BannerProps): JSX.Element | null {
  const route = useRoute();
  const isFiles = useContext(OnlyFiles);
  const caveats = quality ? caveatsOf(quality, isFiles) : [];
  if (!caveats.length) return null;
  return (
    <div class="banner" role="note">
      {caveats.map(([label, text, state]) => (
        <div key={text}>
          <b>{of ? `${label} in ${of}` : label}:</b> {text}{" "}
          {state !== undefined && route.view !== "instance" && !of && (
            <a href={route.to("instances", { state })}>See which</a>
          )}
          {label === "Unnamed" && selection && <MissingSymbols selection={selection} />}
        </div>
      ))}
    </div>
  );
}

/** Where the resident set goes, for a fleet or for one instance. */
import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { Memory } from "../api/types";
import { colorAt, GREY } from "../charts/colors";
import { Swatch } from "../charts/frame";
import { bytes, seconds, sentence, share } from "../format";
import { Answered, Empty, Panel, Table, Why } from "../parts/panel";
import { about, interval } from "../parts/text";
import type { Query } from "../query";
import type { ScopeProps } from "../scope";

const PARTS: Record<string, [title: string, meaning: string, color: string]> = {
  live: ["Live", "Requested and not yet freed", colorAt(0)],
  rounding: ["Rounding", "Added to each block by the allocator", colorAt(2)],
  inherited: ["Inherited", "The parent's blocks, shared since fork", colorAt(7)],
  other_blocks: ["Other blocks", "In use by the allocator's count, but not by the samples'", colorAt(7)],
  holes: ["Holes", "Free, between blocks in use", colorAt(1)],
  unreturned: ["Unreturned pages", "Free, and could go back to the system", colorAt(5)],
  other_free: ["Other free", "In the allocator's caches, or not told apart", colorAt(6)],
  metadata: ["Metadata", "The allocator's own", colorAt(4)],
  file_backed: ["File-backed", "Code, mapped files and shared memory", colorAt(3)],
  other_anonymous: ["Other anonymous", "Stacks, static data and direct mappings", GREY],
};

function Breakdown({ memory }: { memory: Memory }): JSX.Element {
  const parts = memory.parts
    .filter((part) => part.bytes)
    .map((part) => {
      const [title, meaning, color] = PARTS[part.name] ?? [part.name, "", GREY];
      return { ...part, title, meaning, color };
    });
  const limit = memory.cgroup?.limit_bytes;
  const hint = (
    <>
      <b>{bytes(memory.rss_bytes)}</b> in all.{" "}
      {limit ? `The fullest cgroup is at ${share(memory.cgroup?.used_share)} of its ${bytes(limit)} limit.` : ""}
    </>
  );
  return (
    <Panel title="RSS" hint={hint}>
      <div class="shares" aria-hidden="true">
        {parts.map((part) => (
          <i key={part.name} title={part.title} style={{ flexGrow: 100 * (part.share ?? 0), background: part.color }} />
        ))}
      </div>
      <Table headings={["Part", ">Bytes", ">Could be", ">Share"]}>
        {parts.map((part) => (
          <tr key={part.name}>
            <td>
              <Swatch of={part} /> {part.title}
              <div class="muted meaning">{part.meaning}</div>
            </td>
            <td class="number">{about(bytes(part.bytes), part.low !== part.high)}</td>
            <td class="number muted">{interval(part, bytes)}</td>
            <td class="number">{share(part.share)}</td>
          </tr>
        ))}
      </Table>
      {memory.warnings.length > 0 && (
        <ul class="remarks muted">
          {memory.warnings.map(({ code, text }) => (
            <li key={code}>{sentence(text)}</li>
          ))}
        </ul>
      )}
    </Panel>
  );
}

function Fragmentation({ estimate }: { estimate: Memory["fragmentation"] }): JSX.Element {
  return (
    <Panel title="Fragmentation" hint="A model, not a measurement">
      {estimate ? (
        <>
          <div class="figure">{about(bytes(estimate.unusable_bytes), true)}</div>
          <p>of the {bytes(estimate.free_bytes)} that is free is too scattered for the usual mix of sizes.</p>
          <div class="shares" aria-hidden="true">
            <i style={{ flexGrow: 100 * estimate.share_of_free, background: colorAt(1) }} />
            <i style={{ flexGrow: 100 * (1 - estimate.share_of_free), background: GREY }} />
          </div>
          <dl>
            <dt>Of free memory</dt>
            <dd>{share(estimate.share_of_free)}</dd>
            <dt>Of RSS</dt>
            <dd>{share(estimate.share_of_rss)}</dd>
            <dt>Cost to a host</dt>
            <dd>{seconds(estimate.count_seconds)}</dd>
            <dt>Cost to the server</dt>
            <dd>{seconds(estimate.estimate_seconds)}</dd>
          </dl>
        </>
      ) : (
        <Empty title="No estimate">
          It needs the sizes of the free blocks. Set <code class="unbroken">HEAPFLEET_ALLOCATOR_STATS=walk</code> on a
          glibc host, or report them through heapfleet.h. They are kept for each instance's latest reading alone.
        </Empty>
      )}
    </Panel>
  );
}

export function MemoryPanels({ query, round }: { query: Query; round?: number }): JSX.Element {
  const asked = useAnswer("memory", { ...query, limit: 1 }, round);
  return (
    <Answered asked={asked}>
      {(memory) =>
        memory.rss_bytes === null ? (
          <Empty title="No resident set was read">
            <Why note={memory.note} files="Imported files do not tell it.">
              It is read at each push of a running process, so a short run has none.
            </Why>
          </Empty>
        ) : (
          <div class="columns memory">
            <Breakdown memory={memory} />
            <Fragmentation estimate={memory.fragmentation} />
          </div>
        )
      }
    </Answered>
  );
}

export const MemoryView = ({ scope }: ScopeProps): JSX.Element => (
  <MemoryPanels query={scope.latest} round={scope.query.to} />
);

import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { FrequentSize, Sizes } from "../api/types";
import { BLUE, ORANGE } from "../charts/colors";
import { bytes, count, share, terse, whole } from "../format";
import { Switch } from "../parts/controls";
import { SizeHistogram, sizeLayer } from "../parts/distributions";
import { Answered, Empty, Panel, Table, Tile, Why } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { about, isSampled } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";

const LISTED_SIZES = 12;

interface FrequentProps {
  title: string;
  sizes: FrequentSize[];
  unlisted: number | null;
  isEstimate: boolean;
}

function Frequent({ title, sizes, unlisted, isEstimate }: FrequentProps): JSX.Element {
  if (!sizes.length)
    return (
      <Panel title={title}>
        <Empty title="None">
          <Why files="The imported files tell no exact sizes.">
            Exact sizes are known for malloc's heap as a whole, so remove any filter of a heap or a thread's label.
          </Why>
        </Empty>
      </Panel>
    );
  return (
    <Panel
      title={title}
      hint={unlisted ? `No other size has more than ${about(bytes(unlisted), isEstimate)}.` : undefined}
    >
      <Table headings={[">Block size", ">Allocated", ">Share", ">Typically", ">Latest"]}>
        {sizes.map((one) => (
          <tr key={one.size}>
            <td class="number">
              <code>{whole(one.size)} B</code>
            </td>
            <td class="number">
              {about(bytes(one.bytes), isEstimate)}
              {one.error > 0 && (
                <div class="muted">
                  or {bytes(one.error)} less{one.certain ? "" : "; rank unsure"}
                </div>
              )}
            </td>
            <td class="number filled" style={{ "--share": one.share ?? 0 }}>
              {share(one.share)}
            </td>
            <td class="number muted">{share(one.typical_share)}</td>
            <td class="number muted">{share(one.current_share)}</td>
          </tr>
        ))}
      </Table>
    </Panel>
  );
}

function Answer({ sizes }: { sizes: Sizes }): JSX.Element {
  const isEstimate = isSampled(sizes.quality);
  const unsized = sizes.unsized_bytes ? about(bytes(sizes.unsized_bytes), isEstimate) : "";
  if (!sizes.classes.length && unsized)
    return (
      <Empty title="No sizes">The imported files tell of {unsized} allocated, but not in blocks of what size.</Empty>
    );
  if (!sizes.classes.length) return <SizeHistogram layers={[]} />;
  const [total, objects] = [sizes.bytes ?? NaN, sizes.objects ?? NaN];
  return (
    <>
      <QualityBanner quality={sizes.quality} selection={sizes} />
      <div class="tiles">
        <Tile title="Allocated" hint={unsized ? "in blocks of known size" : "in the range"}>
          {about(bytes(total), isEstimate)}
        </Tile>
        {unsized && (
          <Tile title="Of unknown size" hint="imported, and in no other figure">
            {unsized}
          </Tile>
        )}
        <Tile title="Blocks" hint="in the range">
          {about(count(objects), isEstimate)}
        </Tile>
        <Tile title="Mean size" hint="as requested">
          {about(bytes(total / objects), isEstimate)}
        </Tile>
        <Tile
          title="Lost to rounding"
          hint={
            sizes.rounding_bytes === null
              ? "not known"
              : `${share(sizes.rounding_bytes / total)} on top of the requests`
          }
        >
          {about(bytes(sizes.rounding_bytes), isEstimate)}
        </Tile>
      </div>
      <Panel
        title="Size classes"
        hint="Share of the allocated bytes"
        controls={<Switch label="Classes" name="ratio" options={{ "1.19": "Fine", "2.0": "Powers of two" }} />}
      >
        <SizeHistogram
          layers={[
            sizeLayer({ label: "In the range", color: BLUE }, sizes.classes),
            sizeLayer({ label: "Typical mix", color: ORANGE, isLine: true }, sizes.classes, "typical_share"),
          ]}
        />
      </Panel>
      <div class="columns">
        <Frequent title="Top sizes" sizes={sizes.top_sizes} unlisted={sizes.unlisted_bytes} isEstimate={isEstimate} />
        {sizes.top_sizes.length > 0 && !sizes.large_sizes.length ? (
          <Panel title="Large blocks">
            <Empty title="None">No sampled block had {terse(bytes(sizes.large))} or more.</Empty>
          </Panel>
        ) : (
          <Frequent
            title={`From ${terse(bytes(sizes.large))} up`}
            sizes={sizes.large_sizes}
            unlisted={sizes.unlisted_large_bytes}
            isEstimate={isEstimate}
          />
        )}
      </div>
    </>
  );
}

export function SizesView({ scope }: ScopeProps): JSX.Element {
  const asked = useAnswer("sizes", { ...scope.query, ...useRoute().pick(["ratio"]), limit: LISTED_SIZES });
  return <Answered asked={asked}>{(sizes) => <Answer sizes={sizes} />}</Answered>;
}

import type { JSX } from "preact";

import { useAnswer } from "../api/client";
import type { Comparison } from "../api/types";
import { BLUE, ORANGE } from "../charts/colors";
import { count, plural, share, time } from "../format";
import { SizeHistogram, sizeLayer } from "../parts/distributions";
import { Downloads } from "../parts/downloads";
import { Answered, Empty, Panel } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { isSampled, LinkQuery } from "../parts/text";
import { VerdictBadge } from "../parts/verdict";
import type { Query } from "../query";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { DifferentialFlame } from "./compare-flame";
import { CompareForm, comparisonQuery } from "./compare-form";
import { Changes, Findings, measureOf, sideQuery } from "./compare-rows";
import { ShareButtons } from "./compare-share";

/** The ranges as the answer used them, so that every panel reads the same data. */
const pinned = (query: Query, { base, head, base_from, base_to, head_from, head_to }: Comparison): Query => ({
  ...query,
  base,
  head,
  base_from,
  base_to,
  head_from,
  head_to,
});

function remarksOf(answer: Comparison): string[] {
  const total = answer.rows.find((row) => row.kind === "total" && row.metric === answer.metrics[0]);
  const sensitivity =
    total &&
    (answer.detectable === null
      ? `This data could not have shown any growth in total ${measureOf(total)}.`
      : `It could have detected growth of ${share(answer.detectable)} or more in total ${measureOf(total)}.`);
  return [answer.more_data?.text, sensitivity, ...answer.notes].flatMap((remark) => remark ?? []);
}

function Side({ answer, side }: { answer: Comparison; side: "base" | "head" }): JSX.Element {
  const quality = answer.quality[side];
  const compared = quality.compared_instances ?? quality.instances;
  return (
    <>
      <dt>{side === "base" ? "Base" : "Head"}</dt>
      <dd>
        <code>{answer[side]}</code>{" "}
        <span class="muted">
          {compared < quality.instances && `${compared} of `}
          {plural(quality.instances, "instance")},{" "}
          {!isSampled(quality) ? "exact" : quality.samples ? `${count(quality.samples)} samples` : "sampled"}, from{" "}
          {time(answer[`${side}_from`])} {useRoute().get(`${side}_to`) ? `to ${time(answer[`${side}_to`])}` : "on"}
        </span>
      </dd>
    </>
  );
}

function BothSizes({ answer }: { answer: Comparison }): JSX.Element {
  const { head, head_from, head_to, base, base_from, base_to } = answer;
  const sizes = useAnswer("sizes", { select: head, from: head_from, to: head_to, base, base_from, base_to, limit: 1 });
  return (
    <Panel title="Block sizes" hint="Each side's share of its allocated bytes">
      <Answered asked={sizes}>
        {(both) => (
          <SizeHistogram
            layers={[
              sizeLayer({ label: "Base", color: BLUE }, both.base?.classes ?? []),
              sizeLayer({ label: "Head", color: ORANGE, isLine: true }, both.classes),
            ]}
          />
        )}
      </Answered>
    </Panel>
  );
}

function Result({ answer, query }: { answer: Comparison; query: Query }): JSX.Element {
  return (
    <LinkQuery.Provider value={sideQuery(useRoute(), answer, "head")}>
      <section class={`card verdict ${answer.verdict}`}>
        <div class="panel-head">
          <VerdictBadge verdict={answer.verdict} />
          <div class="controls">
            <ShareButtons query={query} />
            {answer.metrics.length > 0 && <Downloads query={query} />}
          </div>
        </div>
        <h2 class="sentence">{answer.reason}</h2>
        <dl>
          <Side answer={answer} side="base" />
          <Side answer={answer} side="head" />
        </dl>
        <ul class="remarks">
          {remarksOf(answer).map((remark) => (
            <li key={remark}>{remark}</li>
          ))}
        </ul>
      </section>
      <QualityBanner
        quality={answer.quality.base}
        selection={{ select: answer.base, from: answer.base_from, to: answer.base_to }}
        of="the base"
      />
      <QualityBanner
        quality={answer.quality.head}
        selection={{ select: answer.head, from: answer.head_from, to: answer.head_to }}
        of="the head"
      />
      <Changes answer={answer} />
      <Findings answer={answer} />
      {answer.metrics.length > 0 && <DifferentialFlame answer={answer} query={query} />}
      <BothSizes answer={answer} />
    </LinkQuery.Provider>
  );
}

export function Compare({ scope }: ScopeProps): JSX.Element {
  const query = comparisonQuery(useRoute(), scope);
  /* In the URL, `metric` is that of the flame graph. */
  const { judge, ...others } = query;
  const question = { ...others, metric: judge };
  const asked = useAnswer("compare", query.base && query.head ? question : null);
  return (
    <>
      <CompareForm scope={scope} query={query} />
      {query.base && query.head ? (
        <Answered asked={asked}>{(answer) => <Result answer={answer} query={pinned(question, answer)} />}</Answered>
      ) : (
        <Empty title="Choose two selections">
          Two releases, a canary and the rest, a host and its peers, or the same instances over two ranges.
        </Empty>
      )}
    </>
  );
}

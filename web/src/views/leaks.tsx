import type { JSX } from "preact";
import { useMemo } from "preact/hooks";

import { useAnswer } from "../api/client";
import type { Series, Suspect } from "../api/types";
import { colorAt } from "../charts/colors";
import { LineChart } from "../charts/line-chart";
import { bytes, perSecond, plural, seconds } from "../format";
import { releaseName } from "../names";
import { Answered, Empty, Why } from "../parts/panel";
import { QualityBanner } from "../parts/quality";
import { timePlot } from "../parts/series";
import { about, Estimate, FunctionLink, isSampled, Location, Stack } from "../parts/text";
import { useRoute } from "../route";
import type { ScopeProps } from "../scope";
import { selectorOf } from "../selector";

const MAX_SUSPECTS = 20;
const MAX_CHARTED_RELEASES = 6;

function Growth({ scope, answer, versions }: ScopeProps & { answer: Series; versions: string[] }): JSX.Element {
  const plot = useMemo(() => {
    const isSuspect = ({ labels }: Series["series"][number]): number => Number(versions.includes(labels.version ?? ""));
    const lines = answer.series
      .filter(({ labels }) => labels.part === "self")
      .sort((a, b) => isSuspect(a) - isSuspect(b))
      .slice(-MAX_CHARTED_RELEASES)
      .map(({ labels, points }, index) => ({
        label: releaseName(labels.version) ? `Release ${labels.version}` : "Live bytes",
        color: colorAt(index),
        isLine: true,
        isEstimate: isSampled(answer.quality),
        points,
      }));
    return { ...timePlot(scope, answer, lines), marks: [], xRange: undefined };
  }, [scope, answer, versions]);
  return <LineChart label="Its live bytes, by release" plot={plot} height={204} />;
}

function SuspectCard({
  scope,
  suspect,
  isEstimate,
}: ScopeProps & { suspect: Suspect; isEstimate: boolean }): JSX.Element {
  const route = useRoute();
  const { service, name } = suspect;
  const isRunning = suspect.running_instances > 0;
  const versions = suspect.versions.filter((version) => releaseName(version));
  const growth = useAnswer("series", {
    ...scope.query,
    select: selectorOf(service, route.all("where")),
    function: name,
    group_by: "version",
  });
  return (
    <section class="card finding regression">
      <h2>
        <span class="badge">Leak suspect</span> <FunctionLink name={name} query={{ service }} />{" "}
        <Location frame={suspect} />
        {!route.get("service") && <span class="muted"> in {service}</span>}
      </h2>
      <div class="columns">
        <div>
          <dl>
            <dt>{isRunning ? "Grows by" : "Grew by"}</dt>
            <dd>
              <b>
                <Estimate value={suspect.bytes_per_second} bounds={suspect} format={perSecond(bytes)} />
              </b>{" "}
              an instance, or {about(bytes(suspect.bytes_per_second * 3600), true)} an hour
            </dd>
            <dt>{isRunning ? "Holds" : "Held"}</dt>
            <dd>
              {about(bytes(suspect.live_bytes), isEstimate)} on{" "}
              {isRunning
                ? plural(suspect.running_instances, "running instance")
                : "the fastest. None of them runs any more."}
            </dd>
            <dt>Where</dt>
            <dd>
              {suspect.instances} of {plural(suspect.examined_instances, "instance")}
              {versions.length > MAX_CHARTED_RELEASES
                ? `, in ${versions.length} releases`
                : versions.length > 0 && `, in ${versions.length > 1 ? "releases" : "release"} ${versions.join(", ")}`}
              .{" "}
              <a class="unbroken" href={route.to("instance", { service, id: suspect.instance })}>
                Open the fastest
              </a>
            </dd>
            <dt>Memory limit</dt>
            <dd>
              {suspect.seconds_to_limit === null
                ? "None is known"
                : `Reached in ${about(seconds(suspect.seconds_to_limit), true)}`}
            </dd>
          </dl>
          <h3>The stack that grew most</h3>
          <Stack frames={suspect.frames} query={{ service }} />
        </div>
        <Answered asked={growth}>
          {(answer) => <Growth scope={scope} answer={answer} versions={suspect.versions} />}
        </Answered>
      </div>
    </section>
  );
}

export function Leaks({ scope }: ScopeProps): JSX.Element {
  const asked = useAnswer("leaks", { ...scope.query, limit: MAX_SUSPECTS });
  return (
    <Answered asked={asked}>
      {({ suspects, omitted, quality, note }) => (
        <>
          <QualityBanner quality={quality} selection={{ ...scope.query, metric: "live_bytes" }} />
          {suspects.map((suspect) => (
            <SuspectCard
              key={`${suspect.service} ${suspect.name}`}
              scope={scope}
              suspect={suspect}
              isEstimate={isSampled(quality)}
            />
          ))}
          {omitted > 0 && <p class="muted">And {plural(omitted, "slower suspect")}. Filter to see them.</p>}
          {!suspects.length && (
            <Empty title={quality.instances ? "No leak suspects" : "Too little to judge leaks by"}>
              {quality.instances ? (
                `No function's live bytes keep growing on ${plural(quality.instances, "instance")}. A slower leak shows over a longer range.`
              ) : (
                <Why note={note} files="It takes two readings of one process's live bytes, and these files have fewer.">
                  Choose a longer range.
                </Why>
              )}
            </Empty>
          )}
        </>
      )}
    </Answered>
  );
}

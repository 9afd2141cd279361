import type { ComponentChildren, JSX } from "preact";
import { useContext } from "preact/hooks";

import type { Asked, Failure } from "../api/client";
import { sentence } from "../format";
import { useRoute } from "../route";
import { OnlyFiles } from "../scope";

interface Titled {
  title: ComponentChildren;
  children?: ComponentChildren;
}

interface PanelProps extends Titled {
  hint?: ComponentChildren;
  controls?: ComponentChildren;
}

export function Panel({ title, hint, controls, children }: PanelProps): JSX.Element {
  return (
    <section class="card panel">
      <div class="panel-head">
        <h2>{title}</h2>
        <span class="muted">{hint}</span>
        {controls && <div class="controls">{controls}</div>}
      </div>
      {children}
    </section>
  );
}

/** `children` say what to do next. */
export function Empty({ title, children }: Titled): JSX.Element {
  return (
    <div class="empty">
      <p class="empty-title">{title}</p>
      <div class="muted">{children}</div>
    </div>
  );
}

export const Loading = (): JSX.Element => (
  <div class="empty loading muted" role="status" aria-busy="true">
    Loading…
  </div>
);

export function FailureBanner({ failure }: { failure: Failure }): JSX.Element {
  const route = useRoute();
  const unfiltered = route.with({ where: null, from: null, to: null });
  const canClear = route.view !== "compare" && unfiltered !== route.with({});
  return (
    <div class="banner failure" role="alert">
      <b>{failure.message}</b> {!failure.isRefusal && "Check that the server runs, then refresh."}
      {failure.isRefusal && canClear && <a href={unfiltered}>Clear the filters and the range</a>}
    </div>
  );
}

/** Why there is nothing. What helps with agents, which is the server's `note` or else `children`, is no help with files. */
export function Why({
  note,
  files,
  children,
}: {
  note?: string | null;
  files: string;
  children: ComponentChildren;
}): JSX.Element {
  const isFiles = useContext(OnlyFiles);
  return <>{isFiles ? files : note ? sentence(note) : children}</>;
}

interface AnsweredProps<Answer> {
  asked: Asked<Answer>;
  children: (answer: Answer) => ComponentChildren;
}

/** Shows an answer, or that it is loading, or why there is none. */
export function Answered<Answer>({ asked, children }: AnsweredProps<Answer>): JSX.Element {
  if (asked.failure) return <FailureBanner failure={asked.failure} />;
  if (!asked.answer) return <Loading />;
  return (
    <div class="answer" aria-busy={asked.isLoading}>
      {children(asked.answer)}
    </div>
  );
}

export function Tile({ title, children, hint }: Omit<PanelProps, "controls">): JSX.Element {
  return (
    <div class="card tile">
      <div class="muted">{title}</div>
      <div class="figure">{children}</div>
      <div class="muted">{hint}</div>
    </div>
  );
}

/** A heading that starts with ">" is that of a column of numbers. */
export function Table({ headings, children }: { headings: string[]; children: ComponentChildren }): JSX.Element {
  return (
    <table>
      <thead>
        <tr>
          {headings.map((heading) => (
            <th scope="col" key={heading} class={heading.startsWith(">") ? "number" : undefined}>
              {heading.replace(/^>/, "")}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>{children}</tbody>
    </table>
  );
}

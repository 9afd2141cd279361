import type { ComponentChildren, JSX } from "preact";

import type { Asked } from "../api/client";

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

interface AnsweredProps<Answer> {
  asked: Asked<Answer>;
  children: (answer: Answer) => ComponentChildren;
}

/** Shows an answer, or that it is loading, or why there is none. */
export function Answered<Answer>({ asked, children }: AnsweredProps<Answer>): JSX.Element {
  if (asked.failure)
    return (
      <div class="banner failure" role="alert">
        <b>{asked.failure}</b> Change the filters or the range, or refresh to try again.
      </div>
    );
  if (!asked.answer)
    return (
      <div class="empty loading muted" role="status" aria-busy="true">
        Loading…
      </div>
    );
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

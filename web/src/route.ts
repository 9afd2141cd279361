/** The whole state is in the URL's fragment: #/view?name=value. */
import { createContext } from "preact";
import { useContext, useEffect, useMemo, useState } from "preact/hooks";

import { encodeQuery, type Query } from "./query";

/** These say what is being looked at, and so carry over from one view to the next. */
const SCOPE_PARAMETERS = ["service", "where", "from", "to", "paused"];

export class Route {
  readonly view: string;
  private readonly parameters: URLSearchParams;

  constructor(fragment: string) {
    const [, view = "", query] = /^#?\/?([^?]*)(.*)$/.exec(fragment) ?? [];
    this.view = view;
    this.parameters = new URLSearchParams(query);
  }

  get(name: string): string {
    return this.parameters.get(name) ?? "";
  }

  all(name: string): string[] {
    return this.parameters.getAll(name);
  }

  /** The first choice is the default. */
  choice<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
    return choices.find((choice) => choice === this.get(name)) ?? choices[0];
  }

  pick(names: readonly string[]): Query {
    return Object.fromEntries(names.map((name) => [name, this.all(name)]));
  }

  /** A link to this view with some parameters changed. Null removes one. */
  with(changes: Query): string {
    return `#/${this.view}${encodeQuery({ ...this.pick([...this.parameters.keys()]), ...changes })}`;
  }

  /** A link to another view of the same scope. */
  to(view: string, query: Query = {}): string {
    return `#/${view}${encodeQuery({ ...this.pick(SCOPE_PARAMETERS), ...query })}`;
  }

  go(changes: Query): void {
    location.hash = this.with(changes);
  }

  /** Leaves no step for Back, as suits typing. */
  replace(changes: Query): void {
    location.replace(this.with(changes));
  }
}

export const CurrentRoute = createContext(new Route(""));
export const useRoute = (): Route => useContext(CurrentRoute);

export function useLocation(): Route {
  const [fragment, setFragment] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setFragment(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return useMemo(() => new Route(fragment), [fragment]);
}

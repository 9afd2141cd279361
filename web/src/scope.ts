/** What every panel of a view looks at: one selector and one range, fixed so that their figures agree. */
import { createContext } from "preact";
import { useEffect, useState } from "preact/hooks";

import { type Asked, useAnswer } from "./api/client";
import type { Answers, Service } from "./api/types";
import { Route } from "./route";
import { selectorOf } from "./selector";

const USUAL_SPAN_S = 3600;
const LEAST_ROUND_S = 10;
const EMPTY_ROUND_S = 3;
const ROUNDS_IN_A_SPAN = 240;

export interface Scope {
  query: { select: string; from: number; to: number };
  /** For what the server knows only of each instance's latest reading: it has no end unless one was chosen. */
  latest: { select: string; from: number; to?: number };
  services: Service[];
  note: string | null;
}

export interface ScopeProps {
  scope: Scope;
}

/** Whether all that is shown comes from imported files, for which advice about the agent is of no use. */
export const OnlyFiles = createContext(false);

export const isOnlyFiles = ({ services }: Scope): boolean =>
  services.length > 0 && services.every((service) => service.imported === service.instances);

/** Time before the first data is cut off. With no range chosen, it is the last hour that has any. */
function scopeOf({ select, from, to, note, services }: Answers["services"], route: Route): Scope {
  const lastSeen = Math.max(0, ...services.map((service) => service.last_seen));
  const firstSeen = Math.min(to, ...services.map((service) => service.first_seen));
  const isChosen = Boolean(route.get("from") || route.get("to"));
  const end = isChosen || services.some((service) => service.running) ? to : Math.min(to, lastSeen);
  const start = Math.max(firstSeen - 0.001, isChosen ? (from ?? 0) : end - USUAL_SPAN_S);
  const query = { select, from: Number(start.toFixed(3)), to: end };
  return { query, latest: { ...query, to: route.get("to") ? end : undefined }, services, note };
}

/** A view that `isUnscoped` shows no filters and no range, so those that the URL carries through it must not count. */
export function useScope(given: Route, isUnscoped = false): Asked<Scope> {
  const route = isUnscoped ? new Route(given.with({ where: null, from: null, to: null })) : given;
  const [round, setRound] = useState(0);
  const select = selectorOf(route.get("service"), route.all("where"));
  const asked = useAnswer("services", { select, ...route.pick(["from", "to"]) }, round);
  const [scope, setScope] = useState<Scope>();
  /* Not when the route changes, since the answer in hand is still for the last one. */
  // eslint-disable-next-line react-hooks/exhaustive-deps
  useEffect(() => setScope(asked.answer && scopeOf(asked.answer, route)), [asked.answer]);

  const isFollowing = !route.get("to") && !route.get("paused");
  const span = scope?.services.length ? scope.query.to - scope.query.from : 0;
  const period = Math.round(span ? Math.max(LEAST_ROUND_S, span / ROUNDS_IN_A_SPAN) : EMPTY_ROUND_S);
  useEffect(() => {
    if (!isFollowing) return;
    const timer = setInterval(() => {
      const isInUse = document.querySelector(".flame:is(:hover, :focus-visible), .chart:hover, [aria-busy=true]");
      if (!document.hidden && !isInUse) setRound((last) => last + 1);
    }, 1000 * period);
    return () => clearInterval(timer);
  }, [isFollowing, period]);
  return { ...asked, answer: scope?.query.select === select || asked.isLoading ? scope : undefined };
}

import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

import { sentence } from "../format";
import { encodeQuery, type Query } from "../query";
import type { Answers, Partly } from "./types";

/** Its message is a sentence for the user. */
export class Failure extends Error {
  /** `isRefusal` says that the question is at fault, so asking it again will not help. */
  constructor(
    message: string,
    readonly isRefusal = false,
  ) {
    super(message);
  }
}

/** While a new answer loads, `answer` is still the last one. Read it by the fields that it echoes. */
export interface Asked<Answer> {
  answer?: Answer;
  failure?: Failure;
  isLoading: boolean;
}

/** Everything is asked again when this number changes. */
export const Refreshes = createContext(0);

/** Shows what a cluster's answer lacks, until the function that it returns is called. */
export const ShowShortfall = createContext<((text: string) => () => void) | undefined>(undefined);

export const apiUrl = (path: string, query: Query): string => `api/v1/${path}${encodeQuery(query)}`;

/** Rejects with a Failure. */
export async function ask(url: string, signal?: AbortSignal): Promise<Response> {
  const response = await fetch(url, { signal }).catch(() => {
    throw new Failure("The server cannot be reached.");
  });
  if (response.ok) return response;
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  if (!isProblem) throw new Failure(`The server, or a proxy before it, answered HTTP ${response.status}.`);
  // The session has ended. Signing in leads back to this view.
  if (response.status === 401) location.assign(`sign-in${location.hash}`);
  throw new Failure(sentence(((await response.json()) as { detail: string }).detail), response.status < 500);
}

/** A null query asks nothing. A new `round` asks the same again. */
export function useAnswer<Path extends keyof Answers>(
  path: Path,
  query: Query | null,
  round = 0,
): Asked<Answers[Path]> {
  const url = query && apiUrl(path, query);
  const refreshes = useContext(Refreshes);
  const [last, setLast] = useState<{ url?: string; answer?: Answers[Path]; failure?: Failure }>({});
  useEffect(() => {
    if (!url) return;
    const abort = new AbortController();
    void ask(url, abort.signal)
      .then(async (response) => ({ answer: (await response.json()) as Answers[Path] }))
      .catch((error: unknown) => ({
        failure: error instanceof Failure ? error : new Failure("The server's answer was cut short."),
      }))
      .then((outcome) => {
        if (!abort.signal.aborted) setLast({ url, ...outcome });
      });
    return () => abort.abort();
  }, [url, refreshes, round]);
  const showShortfall = useContext(ShowShortfall);
  const shortfall = url && (last.answer as Partly | undefined)?.incomplete?.text;
  useEffect(() => (shortfall ? showShortfall?.(shortfall) : undefined), [shortfall, showShortfall]);
  if (!url) return { isLoading: false };
  return { answer: last.answer, failure: last.url === url ? last.failure : undefined, isLoading: last.url !== url };
}

/** One banner above a view, for as long as any answer in it lacks some of a cluster's partitions. */
import type { JSX } from "preact";
import { useCallback, useState } from "preact/hooks";

import { sentence } from "../format";

/** The latest shortfall that is still shown, and the value for `ShowShortfall`. */
export function useShortfall(): [string | undefined, (text: string) => () => void] {
  const [shown, setShown] = useState<{ text: string }[]>([]);
  const show = useCallback((text: string) => {
    const entry = { text };
    setShown((entries) => [entry, ...entries]);
    return () => setShown((entries) => entries.filter((other) => other !== entry));
  }, []);
  return [shown[0]?.text, show];
}

export function Incomplete({ text }: { text?: string }): JSX.Element | null {
  if (!text) return null;
  return (
    <p class="incomplete" role="alert">
      {sentence(text)}
    </p>
  );
}

import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { apiUrl, ask } from "../api/client";
import { encodeQuery, type Query } from "../query";

const NOTICE_MS = 3000;

export function ShareButtons({ query }: { query: Query }): JSX.Element {
  const [notice, setNotice] = useState("");
  const dialog = useRef<HTMLDialogElement>(null);
  const [markdown, setMarkdown] = useState("");
  useEffect(() => {
    const timer = setTimeout(() => setNotice(""), NOTICE_MS);
    return () => clearTimeout(timer);
  }, [notice]);

  /* Browsers keep the clipboard from a page that came over plain HTTP, as many on a private network do. */
  const copy = async (): Promise<void> => {
    const text = await (await ask(apiUrl("compare/markdown", query))).text();
    try {
      await navigator.clipboard.writeText(text);
      setNotice("Copied");
    } catch {
      setMarkdown(text);
      dialog.current?.showModal();
    }
  };
  return (
    <>
      <span class="muted" role="status">
        {notice}
      </span>
      <button class="plain" onClick={() => void copy().catch((error: unknown) => setNotice((error as Error).message))}>
        Copy as Markdown
      </button>
      <a class="plain" href={`compare${encodeQuery(query)}`}>
        Plain page
      </a>
      <dialog ref={dialog} class="card" aria-label="The comparison as Markdown">
        <label>
          The browser keeps its clipboard from this page, so select this and copy it.
          <textarea readOnly rows={16} value={markdown} onClick={(event) => event.currentTarget.select()} />
        </label>
        <button onClick={() => dialog.current?.close()}>Close</button>
      </dialog>
    </>
  );
}

import type { JSX } from "preact";

import { serverUrl } from "../query";

export function Welcome(): JSX.Element {
  const server = serverUrl();
  return (
    <section class="card welcome">
      <h2>Connect your first service</h2>
      <p class="muted">Nothing has reported yet. This page changes by itself when something does.</p>
      <h3>Link it with the agent, and tell it where this server is</h3>
      <pre>
        {"cc app.c $(pkg-config --libs heapfleet) -o app\n"}
        {`HEAPFLEET_SERVER='${server}' HEAPFLEET_SERVICE=app HEAPFLEET_VERSION=1.0 ./app`}
      </pre>
      <h3>Or profile any command, with no rebuild</h3>
      <pre>{`heapfleet run --server '${server}' -- python3 -c 'import json'`}</pre>
    </section>
  );
}

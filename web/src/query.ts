export type Query = Record<string, string | number | string[] | null | undefined>;

/** "?a=1&b=2", or "". Absent and empty values are left out, and a list repeats its name. */
export function encodeQuery(query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? ""].flat().flatMap((value) => (value === "" ? [] : [[name, String(value)]])),
  );
  return pairs.length ? `?${new URLSearchParams(pairs).toString()}` : "";
}

/** This server, for use between single quotes in a shell. */
export const serverUrl = (): string => new URL(".", location.href).href.replace(/\/$/, "").replaceAll("'", "%27");

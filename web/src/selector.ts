/** Filters are written as people type them, `host=~eu-.*`, and quoted only on their way into a selector. */

const FILTER = /^\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)(.*)$/s;

const quote = (text: string): string => `"${text.replace(/["\\]/g, "\\$&")}"`;

/** The filter that matches just this value, even one that starts with a tilde or a quote. */
export const filterOf = (label: string, value: string): string =>
  `${label}=${/^[~"\s]|\s$/.test(value) ? quote(value) : value}`;

export const isFilter = (text: string): boolean => FILTER.test(text);

/** What is no filter stays as it is, for the server to refuse by name. */
function matcherOf(filter: string): string {
  const [, label, operator, typed] = FILTER.exec(filter) ?? [];
  if (!label || !operator) return filter;
  const value = typed?.trim() ?? "";
  return label + operator + (/^"([^"\\]|\\.)*"$/s.test(value) ? value : quote(value));
}

export function selectorOf(service: string, filters: string[]): string {
  const isPlain = /^([a-zA-Z_][\w-]*)?$/.test(service);
  const matchers = [...(isPlain ? [] : [filterOf("service", service)]), ...filters].map(matcherOf);
  return (isPlain ? service : "") + (matchers.length ? `{${matchers.join(",")}}` : "");
}

/** The reverse of selectorOf. */
export const partsOf = (selector: string): { service?: string; filters: string[] } => ({
  service: /^\s*([^\s{]+)/.exec(selector)?.[1],
  filters: selector.match(/\w+\s*(=~|!~|!=|=)\s*("([^"\\]|\\.)*"|[^\s,}]+)/gs) ?? [],
});

export const releaseSelector = (service: string, version: string, filters: string[] = []): string =>
  selectorOf(service, [...filters, filterOf("version", version)]);

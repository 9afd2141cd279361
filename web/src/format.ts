/** Figures in human units, with three significant digits, as the command prints them. */

export type Format = (value: number | null | undefined) => string;
type Units = [[factor: number, name: string], ...[factor: number, name: string][]];

const ABSENT = "–";
const known =
  (format: (value: number) => string): Format =>
  (value) =>
    value == null || !Number.isFinite(value) ? ABSENT : format(value);

/** Amounts of the first unit are often whole, and then need no decimals. */
function scaled(units: Units): Format {
  return known((value) => {
    const [factor, name] = units.findLast(([least]) => Math.abs(value) >= least) ?? units[0];
    const amount = value / factor;
    const decimals = Math.abs(amount) >= 99.95 ? 0 : Math.abs(amount) >= 9.995 ? 1 : 2;
    const digits =
      factor === units[0][0]
        ? String(Number(amount.toPrecision(Math.abs(amount) >= 1e3 ? 4 : 3)))
        : amount.toFixed(decimals);
    return `${digits} ${name}`.trim();
  });
}

export const bytes = scaled([
  [1, "B"],
  [2 ** 10, "KiB"],
  [2 ** 20, "MiB"],
  [2 ** 30, "GiB"],
  [2 ** 40, "TiB"],
  [2 ** 50, "PiB"],
]);
export const count = scaled([
  [1, ""],
  [1e3, "k"],
  [1e6, "M"],
  [1e9, "G"],
  [1e12, "T"],
]);
const nonzeroSeconds = scaled([
  [1e-9, "ns"],
  [1e-6, "µs"],
  [1e-3, "ms"],
  [1, "s"],
  [60, "min"],
  [3600, "h"],
  [86400, "d"],
]);
export const seconds: Format = (value) => (value === 0 ? "0 s" : nonzeroSeconds(value));
export const milliseconds = known((value) => seconds(value / 1000));
export const whole = known((value) => value.toLocaleString("en-US"));

export const share = known((fraction) => {
  const percent = 100 * fraction;
  if (percent < 0.05) return percent ? "<0.1%" : "0%";
  if (percent >= 99.5 && percent < 100) return ">99%";
  return `${percent < 9.95 ? percent.toFixed(1) : whole(Math.round(percent))}%`;
});

export const change = known((fraction) =>
  Math.abs(fraction) < 0.0005 ? "0%" : (fraction < 0 ? "−" : "+") + share(Math.abs(fraction)).replace(">", ""),
);

export const formatOf = (metric: string): Format => (metric.endsWith("objects") ? count : bytes);
export const perSecond = (format: Format): Format => known((value) => `${format(value)}/s`);

/** For an axis, whose values are round: "2.00 MiB" reads "2 MiB". */
export const terse = (text: string): string => text.replace(/(\.\d*?)0+(?!\d)/, "$1").replace(/\.(?!\d)/, "");

export const plural = (amount: number, noun: string): string => `${whole(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** In the browser's time zone: "2026-03-01 14:05:09". */
export const time = known((unixSeconds) => new Date(unixSeconds * 1000).toLocaleString("sv-SE"));

/** The server's notes and errors are clauses in the API's terms. Text in quotes is the user's, and stays. */
export function sentence(clause: string): string {
  const text = clause.replace(
    /"(?:[^"\\]|\\.)*"|\b(alloc|live|peak)_(bytes|objects)\b|(\d{4}-\d\d-\d\dT[\d:.]+Z)|`/g,
    (match, kind?: string, unit?: string, moment?: string) => {
      if (kind) return `${kind === "alloc" ? "allocated" : kind} ${unit}`;
      return moment ? time(Date.parse(moment) / 1000) : match.replace(/^`/, "");
    },
  );
  const startsWithWord = /^[a-z]+ /.test(clause);
  return (startsWithWord ? text.charAt(0).toUpperCase() + text.slice(1) : text).replace(/(?<![.?])$/, ".");
}

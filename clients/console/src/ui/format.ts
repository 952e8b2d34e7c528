const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });
const share = new Intl.NumberFormat("en", { style: "percent", maximumFractionDigits: 1 });
const relative = new Intl.RelativeTimeFormat("en");

export const count = (value: number): string => compact.format(value);

export const percent = (ratio: number): string => share.format(ratio);

export const plural = (n: number, noun: string): string =>
  `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

/** Costs have no currency: they are in whatever prices were given in. Small ones keep their first digits. */
export const cost = (value: number | string): string =>
  Number(value).toLocaleString(
    "en",
    Number(value) < 1 && Number(value) > 0
      ? { maximumSignificantDigits: 3 }
      : { minimumFractionDigits: 2, maximumFractionDigits: 2 },
  );

export const gibibytes = (bytes: number): string => `${+(bytes / 2 ** 30).toFixed(2)} GiB`;

/** 28800 becomes "8 hours", in the largest unit that it is a whole number of. */
export function span(seconds: number): string {
  const units = Object.entries({ day: 86_400, hour: 3600, minute: 60 });
  const [unit, length] = units.find(([, length]) => seconds > 0 && seconds % length === 0) ?? ["second", 1];
  return plural(seconds / length, unit);
}

/** A fraction, as the number in a field for a percentage. */
export const inPercent = (ratio: number | null | undefined): number | string =>
  ratio === null || ratio === undefined ? "" : +(ratio * 100).toPrecision(12);

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function duration(seconds: number): string {
  if (seconds < 0.001) return "< 1 ms";
  return seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toFixed(1)} s`;
}

/** The API's messages are clauses, which the console shows as sentences. */
export const sentence = (text: string): string =>
  text.replace(/^[a-z]+ /, (word) => word.charAt(0).toUpperCase() + word.slice(1)).replace(/[^.!?]$/, "$&.");

/** AWAITING_PROMOTION becomes "Awaiting promotion". */
export const words = (value: string): string => value.charAt(0) + value.slice(1).toLowerCase().replaceAll("_", " ");

export function ago(time: number, now: number): string {
  const minutes = (time - now) / 60_000;
  for (const [unit, length] of [
    ["day", 1440],
    ["hour", 60],
    ["minute", 1],
  ] as const) {
    if (Math.abs(minutes) >= length) return relative.format(Math.round(minutes / length), unit);
  }
  return "just now";
}

export function resources(slots: { resourceType: string; quantity: string }[]): string {
  const amount = (type: string, n: number) => (type === "mem" ? gibibytes(n) : n);
  return slots.map(({ resourceType, quantity }) => `${amount(resourceType, +quantity)} ${resourceType}`).join(", ");
}

// Numbers as messages and reports spell them.

/** `1234567` as `1,234,567`. It avoids `toLocaleString`, whose first call takes longer than loading the planner. */
export function grouped(value: number, digits = 0): string {
  const withCommas = (whole: string) => whole.replace(/\B(?=(\d{3})+$)/g, ",");
  return value.toFixed(digits).replace(/^\d+/, withCommas);
}

export const dollars = (amount: number, digits = 2): string => `$${grouped(amount, digits)}`;

export function gibibytes(amount: number): string {
  const showsFraction = amount < 10 && amount % 1 > 0;
  return `${grouped(amount, showsFraction ? 2 : 0)} GiB`;
}

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Seconds as `45s`, `4m10s` or `1h05m`. */
export function elapsed(seconds: number): string {
  const wholeSeconds = Math.floor(seconds);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  const twoDigits = (count: number) => String(count).padStart(2, "0");
  if (minutes === 0) return `${wholeSeconds}s`;
  if (minutes < 60) return `${minutes}m${twoDigits(wholeSeconds % 60)}s`;
  return `${hours}h${twoDigits(minutes % 60)}m`;
}

export const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

// Numbers as messages and reports spell them.

/** Without `toLocaleString`, whose first call loads more than all of the planner. */
export const grouped = (value: number, digits = 0): string =>
  value.toFixed(digits).replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ","));

export const dollars = (amount: number, digits = 2): string => `$${grouped(amount, digits)}`;

export const gibibytes = (amount: number): string => `${grouped(amount, amount < 10 && amount % 1 > 0 ? 2 : 0)} GiB`;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** Seconds as `45s`, `4m10s` or `1h05m`. */
export function elapsed(seconds: number): string {
  const [whole, minutes] = [Math.floor(seconds), Math.floor(seconds / 60)];
  const rest = (count: number) => String(count % 60).padStart(2, "0");
  if (minutes === 0) return `${whole}s`;
  return minutes < 60 ? `${minutes}m${rest(whole)}s` : `${Math.floor(minutes / 60)}h${rest(minutes)}m`;
}

export const percent = (share: number): string => `${Number((100 * share).toPrecision(3))}%`;

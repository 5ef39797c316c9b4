// Standard output is for usage lines, so all else goes to standard error.

const quietMs = 60_000;
const warnedAt = new Map<string, number>();

/** Says at most once a minute that something has gone wrong. */
export function warn(what: string, cause?: unknown): void {
  if (performance.now() - (warnedAt.get(what) ?? -Infinity) < quietMs) return;
  warnedAt.set(what, performance.now());
  console.error(cause instanceof Error ? `${what} ${cause.message}` : what);
}

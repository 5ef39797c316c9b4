import { readdirSync, readFileSync } from "node:fs";

function statusOf(id: string): { id: number; parent: number; residentKiB: number }[] {
  try {
    const status = readFileSync(`/proc/${id}/status`, "utf8");
    const field = (name: string) => Number(new RegExp(`^${name}:\\s+(\\d+)`, "m").exec(status)?.[1] ?? 0);
    return [{ id: Number(id), parent: field("PPid"), residentKiB: field("VmRSS") }];
  } catch {
    // It has just ended.
    return [];
  }
}

function descendantsKiB(): number {
  const all = readdirSync("/proc")
    .filter((name) => /^\d+$/.test(name))
    .flatMap(statusOf);
  const under = (id: number): number =>
    all.reduce((sum, each) => sum + (each.parent === id ? each.residentKiB + under(each.id) : 0), 0);
  return under(process.pid);
}

/** The most memory that the processes which `work` starts hold at one time. */
export async function peakMiB(work: () => Promise<unknown>): Promise<number> {
  let peak = 0;
  const watcher = setInterval(() => (peak = Math.max(peak, descendantsKiB())), 25);
  await work().finally(() => clearInterval(watcher));
  return peak / 1024;
}

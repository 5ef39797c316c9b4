// A change as a few lines of text, for a preview. `tandem diff` says the same in Markdown.
import { printable } from "../../settings/finding.ts";
import { hoursPerMonth } from "../cost/index.ts";
import { releaseEffects } from "../graphs/describe.ts";
import type { Plan } from "../types/stack.ts";
import { dollars } from "../words.ts";
import { type GraphChange, graphChanges } from "./graphs.ts";
import { lossesOf } from "./losses.ts";
import { changedSettings, type SettingChange } from "./settings.ts";
import { shareChanges } from "./shares.ts";

export const settingChanges = (old: Plan, next: Plan): SettingChange[] =>
  changedSettings({ ...old.settings, extends: 0 }, { ...next.settings, extends: 0 });

export const isPriceUnknown = (plan: Plan | undefined): boolean =>
  plan?.cost.hourlyUsd === 0 && plan.cost.lines.some(({ hourlyUsd }) => hourlyUsd === undefined);

export function outcomeOf({ kind, effect, before, after }: GraphChange): string {
  if (effect) return `**New generation.** The release ${releaseEffects[effect]}. Every worker loads the model again.`;
  if (kind === "started") return "**New graph.**";
  if (kind === "stopped") return "**Stops.**";
  if (kind === "unchanged") return "Keeps its pods.";
  const grows = after?.workloads.some(({ role, replicas }) =>
    before?.workloads.some((each) => each.role === role && each.replicas < replicas),
  );
  return `Scaled within its generation.${grows ? " Added pods take traffic before the gate." : ""} No running worker reloads.`;
}

/** etcd and NATS never change in place. */
export function newClusters(old: Plan, next: Plan): string[] {
  const replaced = (["etcd", "nats"] as const).filter(
    (part) => old.needs[part] && next.needs[part] && old[`${part}Name`] !== next[`${part}Name`],
  );
  return replaced.map(
    (part) =>
      `A new ${part === "nats" ? "NATS" : part} starts beside the old one. Graphs move to it by a release, and the old one is then deleted.`,
  );
}

const fewOf = (names: string[]) =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");

function settingLines(changes: SettingChange[]): string[] {
  // One edit of a shared anchor changes every graph alike.
  const alike = new Map<string, string[]>();
  for (const { path, before = "not set", after = "not set" } of changes) {
    const [, graph = "", rest] = /^graphs\.([^.]+)\.(.+)$/s.exec(path) ?? [];
    const line = `${rest ?? path}: ${before} → ${after}`;
    alike.set(line, [...(alike.get(line) ?? []), ...(graph ? [graph] : [])]);
  }
  return [...alike].map(([line, graphs]) => {
    const holder = graphs.length > 1 ? `graphs.{${fewOf(graphs)}}.` : graphs.map((name) => `graphs.${name}.`).join("");
    return holder + line;
  });
}

function graphLines(graphs: GraphChange[]): string[] {
  const changed = graphs.filter(({ kind }) => kind !== "unchanged");
  const lines = [...new Set(changed.map(outcomeOf))].map((outcome) => {
    const names = changed.filter((each) => outcomeOf(each) === outcome).map(({ name }) => name);
    return `Graph${names.length > 1 ? "s" : ""} ${fewOf(names)}: ${outcome}`;
  });
  return lines.length > 0 ? lines : ["Every graph keeps its pods, so no model reloads."];
}

function costLines(old: Plan, next: Plan): string[] {
  const cards = next.pools.flatMap(({ name, cards: all }) => {
    const [was = 0, is = 0] = [old, next].map(({ cardsUsed }) => cardsUsed.get(name));
    return was === is ? [] : [`Cards used in pool ${name}: ${was} → ${is} of ${all}.`];
  });
  const [was, is] = [old, next].map((plan) =>
    isPriceUnknown(plan) ? "not known" : `${dollars(plan.cost.hourlyUsd)} an hour`,
  );
  if (was === is) return [...cards, `Cost: ${is}${isPriceUnknown(next) ? "" : ", as before"}.`];
  const more = (next.cost.hourlyUsd - old.cost.hourlyUsd) * hoursPerMonth;
  const monthly = [old, next].some(isPriceUnknown)
    ? ""
    : `, ${dollars(Math.abs(more))} a month ${more > 0 ? "more" : "less"}`;
  return [...cards, `Cost: ${was} → ${is}${monthly}.`];
}

function causesAndEffects(causes: string[], effects: string[]): string {
  const indented = (lines: string[]) => lines.map((line) => `  ${printable(line).replaceAll("\n", " ")}`);
  const plainEffects = effects.map((line) => line.replace(/\*\*([\w :.]+)\*\*/, "$1"));
  return ["Changed since the last up:", ...indented(causes), "What that does:", ...indented(plainEffects)].join("\n");
}

/** For an upgrade from a version whose settings cannot be read. Of `old`, only the generations are known. */
export function upgradeSummaryOf(old: Plan, next: Plan, upgrade: string): string {
  const causes = [upgrade, "The last up's settings are not known, so no change to them is listed."];
  return causesAndEffects(causes, graphLines(graphChanges(old, next)));
}

/** Nothing where nothing changes. `upgrade` is the sentence that says that Tandem itself has changed. */
export function summaryOf(old: Plan, next: Plan, upgrade?: string): string | undefined {
  const [settings, graphs] = [settingChanges(old, next), graphChanges(old, next)];
  if (!upgrade && settings.length === 0 && graphs.every(({ kind }) => kind === "unchanged")) return undefined;
  const losses = lossesOf(old, next, graphs, String);
  const effects = [
    ...graphLines(graphs),
    ...shareChanges(old, next, String),
    ...newClusters(old, next),
    ...(losses.length > 0 ? losses : ["Nothing will be down or lost."]),
    ...costLines(old, next),
  ];
  const causes = [...(upgrade ? [upgrade] : []), ...settingLines(settings)];
  const unknownCause = "No setting. The cause is a file that they name, or a change to Tandem's own code.";
  return causesAndEffects(causes.length > 0 ? causes : [unknownCause], effects);
}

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

/** `extends` is left out: what it brings shows in the other settings. */
export const settingChanges = (old: Plan, next: Plan): SettingChange[] =>
  changedSettings({ ...old.settings, extends: undefined }, { ...next.settings, extends: undefined });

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
  const replaced: string[] = [];
  if (old.needs.etcd && next.needs.etcd && old.etcdName !== next.etcdName) replaced.push("etcd");
  if (old.needs.nats && next.needs.nats && old.natsName !== next.natsName) replaced.push("NATS");
  return replaced.map(
    (name) =>
      `A new ${name} starts beside the old one. Graphs move to it by a release, and the old one is then deleted.`,
  );
}

const mostNamesListed = 8;

function listNames(names: string[]): string {
  const listed = names.slice(0, mostNamesListed).join(", ");
  return names.length > mostNamesListed ? `${listed} and ${names.length - mostNamesListed} more` : listed;
}

/** One edit of a shared anchor changes every graph alike, so equal changes share a line: `graphs.{a, b}.image: x → y`. */
function settingLines(changes: SettingChange[]): string[] {
  const graphsByChange = new Map<string, string[]>();
  for (const { path, before = "not set", after = "not set" } of changes) {
    const [, graph, pathInGraph] = /^graphs\.([^.]+)\.(.+)$/s.exec(path) ?? [];
    const change = `${pathInGraph ?? path}: ${before} → ${after}`;
    const graphs = graphsByChange.get(change) ?? [];
    if (graph) graphs.push(graph);
    graphsByChange.set(change, graphs);
  }
  return [...graphsByChange].map(([change, graphs]) => {
    if (graphs.length === 0) return change;
    return graphs.length === 1 ? `graphs.${graphs[0]}.${change}` : `graphs.{${listNames(graphs)}}.${change}`;
  });
}

function secretLines({ secretVersions: before = {} }: Plan, { secretVersions: after = {} }: Plan): string[] {
  const changed = Object.keys(after).filter((entry) => Object.hasOwn(before, entry) && before[entry] !== after[entry]);
  return changed.map((entry) => `The secret ${entry} has a new value.`);
}

function graphLines(graphs: GraphChange[]): string[] {
  const changed = graphs.filter(({ kind }) => kind !== "unchanged");
  if (changed.length === 0) return ["Every graph keeps its pods, so no model reloads."];
  const outcomes = new Set(changed.map(outcomeOf));
  return [...outcomes].map((outcome) => {
    const names = changed.filter((change) => outcomeOf(change) === outcome).map(({ name }) => name);
    return `${names.length > 1 ? "Graphs" : "Graph"} ${listNames(names)}: ${outcome}`;
  });
}

function cardLines(old: Plan, next: Plan): string[] {
  return next.pools.flatMap(({ name, cards }) => {
    const before = old.cardsUsed.get(name) ?? 0;
    const after = next.cardsUsed.get(name) ?? 0;
    return before === after ? [] : [`Cards used in pool ${name}: ${before} → ${after} of ${cards}.`];
  });
}

const formatPrice = (plan: Plan) => (isPriceUnknown(plan) ? "not known" : `${dollars(plan.cost.hourlyUsd)} an hour`);

function costLine(old: Plan, next: Plan): string {
  const before = formatPrice(old);
  const after = formatPrice(next);
  if (before === after) return isPriceUnknown(next) ? `Cost: ${after}.` : `Cost: ${after}, as before.`;
  if (isPriceUnknown(old) || isPriceUnknown(next)) return `Cost: ${before} → ${after}.`;
  const monthlyChange = (next.cost.hourlyUsd - old.cost.hourlyUsd) * hoursPerMonth;
  const direction = monthlyChange > 0 ? "more" : "less";
  return `Cost: ${before} → ${after}, ${dollars(Math.abs(monthlyChange))} a month ${direction}.`;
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
  const settings = settingChanges(old, next);
  const graphs = graphChanges(old, next);
  if (!upgrade && settings.length === 0 && graphs.every(({ kind }) => kind === "unchanged")) return undefined;
  const losses = lossesOf(old, next, graphs, String);
  const effects = [
    ...graphLines(graphs),
    ...shareChanges(old, next, String),
    ...newClusters(old, next),
    ...(losses.length > 0 ? losses : ["Nothing will be down or lost."]),
    ...cardLines(old, next),
    costLine(old, next),
  ];
  const causes = [...(upgrade ? [upgrade] : []), ...settingLines(settings), ...secretLines(old, next)];
  const unknownCause = "No setting. The cause is a file that they name, or a change to Tandem's own code.";
  return causesAndEffects(causes.length > 0 ? causes : [unknownCause], effects);
}

// A deployment may serve several models, or hold only a part of what serves one. A graph serves one, by itself.
import { basename } from "node:path";
import { modelIn } from "./flags.ts";
import { engineOf, isFrontend, needless } from "./kinds.ts";
import type { Notes } from "./notes.ts";
import type { ParsedService } from "./types.ts";

export interface Group {
  name: string;
  namespace?: string;
  sources: ParsedService[];
}

const workersOf = ({ sources }: Group) => sources.filter((source) => engineOf(source) && !needless(source));
const prefills = ({ service, program }: ParsedService) =>
  service.type === "prefill" || /--is-prefill-worker|--disaggregation-mode[ =]prefill/.test(program.args.join(" "));

/** The engine and the model, where a worker names one. */
function served(worker: ParsedService | undefined): string | undefined {
  const model = worker && modelIn(worker.program.args);
  return model && `${engineOf(worker)?.name} ${model}`;
}

function splitByModel(group: Group, notes: Notes): Group[] {
  const workers = workersOf(group);
  const kinds = [...new Set(workers.flatMap((worker) => served(worker) ?? []))];
  if (kinds.length < 2) return [group];
  notes.about(group.name)("A graph has one model and one engine, so each has a graph, with a frontend of its own.");
  return kinds.map((kind) => ({
    ...group,
    name: basename(kind.replace(/^\w+ /, "")).toLowerCase(),
    sources: group.sources.filter((source) => !workers.includes(source) || (served(source) ?? kinds[0]) === kind),
  }));
}

/**
 * The groups that take in one which cannot answer by itself. A lone frontend joins every group in its namespace that
 * can answer. Lone prefill workers join the first of those that serves their model.
 */
function hostsOf(group: Group, groups: Group[]): Group[] {
  const canAnswer = (other: Group) => workersOf(other).some((worker) => !prefills(worker));
  const candidates = groups.filter((other) => other.namespace === group.namespace && canAnswer(other));
  const isOnlyFrontend = group.sources.every((source) => isFrontend(source) || needless(source));
  if (isOnlyFrontend) return candidates;

  const [firstWorker] = workersOf(group);
  if (!firstWorker || canAnswer(group)) return [];
  const host = candidates.find((other) => served(workersOf(other)[0]) === served(firstWorker));
  return host ? [host] : [];
}

export function regroup(deployments: Group[], notes: Notes): Group[] {
  const groups = deployments.flatMap((group) => splitByModel(group, notes));
  const hostsByGroup = new Map(groups.map((group) => [group, hostsOf(group, groups)]));
  const regrouped: Group[] = [];
  for (const [group, hosts] of hostsByGroup) {
    if (hosts.length > 0) {
      const names = hosts.map(({ name }) => name).join(", ");
      notes.about(group.name)(`It cannot answer by itself, and graphs share no parts, so it is now part of ${names}.`);
      continue;
    }
    const guests = groups.filter((other) => hostsByGroup.get(other)?.includes(group));
    regrouped.push({ ...group, sources: [group, ...guests].flatMap(({ sources }) => sources) });
  }
  return regrouped;
}

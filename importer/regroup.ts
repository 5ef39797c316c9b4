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

/** The groups that complete one which cannot answer by itself. */
function hostsOf(group: Group, groups: Group[]): Group[] {
  const workers = workersOf(group);
  const answering = groups.filter((other) => other.namespace === group.namespace && !workersOf(other).every(prefills));
  if (group.sources.every((source) => isFrontend(source) || needless(source))) return answering;
  if (workers.length === 0 || !workers.every(prefills)) return [];
  return answering.filter((other) => served(workersOf(other)[0]) === served(workers[0])).slice(0, 1);
}

export function regroup(deployments: Group[], notes: Notes): Group[] {
  const groups = deployments.flatMap((group) => splitByModel(group, notes));
  const moves = new Map(groups.map((group) => [group, hostsOf(group, groups)]));
  return groups.flatMap((group) => {
    const hosts = moves.get(group) ?? [];
    if (hosts.length > 0) {
      const names = hosts.map(({ name }) => name).join(", ");
      notes.about(group.name)(`It cannot answer by itself, and graphs share no parts, so it is now part of ${names}.`);
      return [];
    }
    const guests = groups.filter((other) => moves.get(other)?.includes(group));
    return { ...group, sources: [group, ...guests].flatMap(({ sources }) => sources) };
  });
}

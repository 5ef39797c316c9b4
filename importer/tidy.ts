// Makes a graph short: without what Tandem writes by itself, and with what its roles share said once.
import { isDeepStrictEqual } from "node:util";
import { engineFor } from "../plan/engines/index.ts";
import { isRefusedInArgs, ownedFlags, placesRanks } from "../plan/flags/owned.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Container } from "../plan/types/pods.ts";
import { engineSettings } from "../settings/graphs/role.ts";
import { graphSchema } from "../settings/graphs/schema.ts";
import type { Tree } from "../settings/merge.ts";
import { type TypedFlag, groupFlags } from "./flags.ts";
import { share } from "./notes.ts";
import type { ImportedGraph, ImportedRole } from "./types.ts";

const flagsOf = ({ settings }: ImportedRole) => groupFlags((settings.args ?? []) as string[]);

/** Variables such as the pod's address are in a patch, where they would replace Tandem's own unseen. */
function dropWrittenReferences({ settings, note }: ImportedRole, written: NonNullable<Container["env"]>): void {
  const pod = settings.pod as { containers?: Partial<Container>[] };
  const main = pod.containers?.find(({ name }) => name === "main");
  if (!main?.env) return;
  main.env = main.env.filter((variable) => {
    const own = written.find(({ name }) => name === variable.name);
    if (own && !isDeepStrictEqual(own, variable)) note(`Left out ${own.name}: Tandem decides it.`);
    return !own;
  });
  if (main.env.length === 0) delete main.env;
  if (Object.keys(main).length === 1) pod.containers = pod.containers?.filter((each) => each !== main);
  if (pod.containers?.length === 0) delete pod.containers;
}

/** Removes the flags that Tandem writes or forbids. One that Tandem writes with the same value goes without a note. */
function dropWrittenFlags(role: ImportedRole, writtenArgs: string[], { dynamo }: GraphPlan): void {
  const writtenFlags = groupFlags(writtenArgs);
  const keptArgs: string[] = [];
  for (const { name, words, value } of flagsOf(role)) {
    const written = writtenFlags.find((flag) => flag.name === name);
    if (!written && dynamo?.profile.removedFlags.includes(name)) {
      role.note(`Left out ${name}: Dynamo ${dynamo.version} stops at start on it.`);
    } else if (!written && !isRefusedInArgs(name) && !placesRanks(name)) {
      keptArgs.push(...words);
    } else if (!written || written.value !== value) {
      const source = isRefusedInArgs(name) ? `, from the setting ${ownedFlags.get(name)?.setting}` : "";
      role.note(`Left out ${name}: Tandem decides it${source}.`);
    }
  }
  role.settings.args = keptArgs;
}

/** Removes what Tandem writes by itself. `bare` is the plan of the graph without its arguments, variables and patches. */
export function dropWritten({ roles }: ImportedGraph, bare: GraphPlan): void {
  for (const imported of roles) {
    const main = bare.workloads.find(({ role }) => role === imported.role)?.template.spec.containers[0];
    dropWrittenFlags(imported, main?.args ?? [], bare);
    const writtenEnv = main?.env ?? [];
    const env = imported.settings.env as Tree;
    for (const { name, value } of writtenEnv) {
      if (env[name] === value) delete env[name];
    }
    dropWrittenReferences(imported, writtenEnv);
  }
}

/** Removes the entries that all the maps have in common, and returns them. */
function extractCommon(maps: Tree[], mayExtract: (key: string) => boolean = () => true): Tree {
  const common = Object.entries(maps[0] ?? {}).filter(
    ([key, value]) => mayExtract(key) && maps.every((map) => isDeepStrictEqual(map[key], value)),
  );
  for (const map of maps) {
    for (const [key] of common) delete map[key];
  }
  return Object.fromEntries(common);
}

/** Removes the flags that every worker has alike, and returns their words. */
function extractCommonArgs(workers: ImportedRole[]): string[] {
  const flagsByWorker = workers.map(flagsOf);
  // A flag that a worker is given twice keeps its place, since the last one counts.
  const hasOnce = (flags: TypedFlag[], { name, words }: TypedFlag) => {
    const uses = flags.filter((flag) => flag.name === name);
    return uses.length === 1 && isDeepStrictEqual(uses[0]?.words, words);
  };
  const common = (flagsByWorker[0] ?? []).filter((flag) => flagsByWorker.every((flags) => hasOnce(flags, flag)));
  const commonNames = new Set(common.map(({ name }) => name));
  for (const worker of workers) {
    const ownFlags = flagsOf(worker).filter(({ name }) => !commonNames.has(name));
    worker.settings.args = ownFlags.flatMap(({ words }) => words);
  }
  return common.flatMap(({ words }) => words);
}

/** The maps in which a role's entries add to the graph's, rather than replace them. */
const additiveMaps = ["env", "secretEnv", "podLabels", "podAnnotations"];

/** Moves to the graph what all of its workers have in common. */
export function hoistShared({ settings, roles }: ImportedGraph): void {
  const workers = roles.filter(({ path }) => path !== "frontend");
  const workerSettings = workers.map((worker) => worker.settings);
  const commonArgs = extractCommonArgs(workers);
  const commonMaps: Tree = {};
  for (const key of additiveMaps) commonMaps[key] = extractCommon(workerSettings.map((own) => own[key] as Tree));

  const isAdditive = (key: string) => key === "args" || additiveMaps.includes(key);
  const mayHoist = (key: string) => key in engineSettings && (workers.length === 1 || !isAdditive(key));
  const common = extractCommon(workerSettings, mayHoist);
  const args = [...commonArgs, ...((common.args ?? []) as string[])];
  Object.assign(settings, common, commonMaps, { args });
}

const leadingKeys = ["engine", "model", "revision", "servedName", "image", "dynamo", "topology"];
const keyOrder = [...leadingKeys, ...Object.keys(graphSchema.shape)];
const defaults: Tree = graphSchema.parse({ engine: engineFor.default.name });

const isEmpty = (value: unknown) =>
  value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);

export const inOrder = (settings: Tree, keys: string[]): Tree =>
  Object.fromEntries(Object.entries(settings).sort(([a], [b]) => keys.indexOf(a) - keys.indexOf(b)));

/** The graph's settings in the manual's order, without empty values and defaults, and without the roles' `omittedKeys`. */
export function assemble({ settings, roles }: ImportedGraph, omittedKeys: string[] = []): Tree {
  const graph: Tree = { ...settings };
  for (const role of roles) {
    const kept = Object.entries(role.settings).filter(([key, value]) => !omittedKeys.includes(key) && !isEmpty(value));
    if (kept.length > 0) share(graph, role.path, Object.fromEntries(kept), role.note);
  }
  const stated = Object.entries(graph).filter(([key, value]) => !isEmpty(value) && value !== defaults[key]);
  return inOrder(Object.fromEntries(stated), keyOrder);
}

// Makes a graph short: without what Tandem writes by itself, and with what its roles share said once.
import { isDeepStrictEqual } from "node:util";
import { engineFor } from "../plan/engines/index.ts";
import { placesRanks, structuralFlags } from "../plan/flags/owned.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Container } from "../plan/types/pods.ts";
import { engineSettings } from "../settings/graphs/role.ts";
import { graphSchema } from "../settings/graphs/schema.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { groupFlags } from "./flags.ts";
import type { Graph, ImportedRole } from "./graph.ts";
import { share } from "./notes.ts";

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

/** `bare` is the plan of the graph without its own arguments, variables and patches. */
export function dropWritten({ parts }: Graph, bare: GraphPlan): void {
  const { version = "", profile } = bare.dynamo ?? {};
  const removed = profile?.removedFlags ?? [];
  for (const part of parts) {
    const { role, settings, note } = part;
    const main = bare.workloads.find((each) => each.role === role)?.template.spec.containers[0];
    const written = groupFlags(main?.args ?? []);
    settings.args = flagsOf(part).flatMap(({ name, words, value }) => {
      const own = written.find((each) => each.name === name);
      if (!own && !(name in structuralFlags) && !placesRanks(name) && !removed.includes(name)) return words;
      const owner = structuralFlags[name] ? `, from the setting ${structuralFlags[name]}` : "";
      if (!own && removed.includes(name)) note(`Left out ${name}: Dynamo ${version} stops at start on it.`);
      else if (!own || own.value !== value) note(`Left out ${name}: Tandem decides it${owner}.`);
      return [];
    });
    const isWritten = (name: string, value: unknown) =>
      main?.env?.some((each) => each.name === name && each.value === value);
    const env = settings.env as Tree;
    for (const name of Object.keys(env)) if (isWritten(name, env[name])) delete env[name];
    dropWrittenReferences(part, main?.env ?? []);
  }
}

/** Takes what all the maps have in common out of them. */
function takeCommon(maps: Tree[], may: (key: string) => boolean = () => true): Tree {
  const common = Object.entries(maps[0] ?? {}).filter(
    ([key, value]) => may(key) && maps.every((map) => isDeepStrictEqual(map[key], value)),
  );
  for (const [key] of common) for (const map of maps) delete map[key];
  return Object.fromEntries(common);
}

/** Maps in which a role's entries add to the graph's. */
const addedUp = ["env", "secretEnv", "podLabels", "podAnnotations"];

export function hoistShared({ settings, parts }: Graph): void {
  const workers = parts.filter(({ path }) => path !== "frontend");
  // A flag that is given twice keeps its place, since the last one counts.
  const [first = [], ...others] = workers.map(flagsOf);
  const shared = first.filter(({ name, words }) =>
    [first, ...others].every((flags) =>
      isDeepStrictEqual(
        flags.filter((each) => each.name === name).map((each) => each.words),
        [words],
      ),
    ),
  );
  for (const part of workers)
    part.settings.args = flagsOf(part).flatMap(({ name, words }) =>
      shared.some((each) => each.name === name) ? [] : words,
    );
  const maps = addedUp.map((key) => [key, takeCommon(workers.map((part) => part.settings[key] as Tree))]);
  const lists = new Set(["args", ...addedUp]);
  const common = takeCommon(
    workers.map((part) => part.settings),
    (key) => key in engineSettings && (workers.length === 1 || !lists.has(key)),
  );
  const args = [...shared.flatMap(({ words }) => words), ...((common.args ?? []) as string[])];
  Object.assign(settings, common, Object.fromEntries(maps), { args });
}

const isEmpty = (value: unknown) =>
  value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
const order = [
  "engine",
  "model",
  "revision",
  "servedName",
  "image",
  "dynamo",
  "topology",
  ...Object.keys(graphSchema.shape),
];
const defaults: Tree = graphSchema.parse({ engine: engineFor.default.name });

const filled = (settings: Tree): Tree =>
  Object.fromEntries(Object.entries(settings).filter(([, value]) => !isEmpty(value)));

export const inOrder = (settings: Tree, keys: string[]): Tree =>
  Object.fromEntries(Object.entries(settings).sort(([a], [b]) => keys.indexOf(a) - keys.indexOf(b)));

/** The graph's settings, in the manual's order and without those that say nothing. */
export function assemble({ settings, parts }: Graph, leaving: string[] = []): Tree {
  const graph: Tree = { ...settings };
  for (const { path, settings: own, note } of parts) {
    const kept = filled(Object.fromEntries(Object.entries(own).filter(([key]) => !leaving.includes(key))));
    if (!isEmpty(kept)) share(graph, path, kept, note);
  }
  const said = Object.entries(filled(graph)).filter(([key, value]) => isTree(value) || value !== defaults[key]);
  return inOrder(Object.fromEntries(said), order);
}

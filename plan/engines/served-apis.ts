// Which routes a graph's model is served on, as far as its settings and its config say.
import { poolingArchitectures, poolingConversions, type PoolingTask } from "../../catalog/pooling.ts";
import { modelsPath } from "../../endpoint/routes.ts";
import { apiPaths, type Gate, type PoolingApi, type TextApi } from "../../release/gate-spec.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { jsonIn, switchIn, valueIn } from "../args/read.ts";
import type { GraphShape, RolePlan } from "../types/graphs.ts";

export interface Pooling {
  task: PoolingTask;
  /** The setting that says so. */
  path: string;
  /** Whether the stack itself tells Dynamo's workers. */
  hasWorkerFlag: boolean;
}

export const poolingApis: Partial<Record<PoolingTask, PoolingApi>> = { embed: "embeddings", rerank: "rerank" };

export const answeringRole = ({ roles }: GraphShape): RolePlan | undefined =>
  roles.find(({ name }) => name === "decode" || name === "worker");

/** Dynamo reads each of a worker's switches from a variable too. */
function isOn(role: RolePlan, prefix: string, flag: string): boolean {
  const variable = `${prefix}${flag.slice(1).replaceAll("-", "_").toUpperCase()}`;
  return switchIn(role.settings.args, flag) ?? /^(1|true|yes|on)$/i.test(role.settings.env?.[variable] ?? "");
}

function taskOfConfig({ architectures }: Tree): PoolingTask | undefined {
  const [name] = [architectures].flat();
  return poolingArchitectures.find(([pattern]) => typeof name === "string" && pattern.test(name))?.[1];
}

const labelsOf = ({ id2label, num_labels }: Tree) => (isTree(id2label) ? Object.keys(id2label).length : num_labels);

/** What the config and the workers' own arguments say, whatever `task` does. Absent where nothing says that it pools. */
export function impliedPooling(graph: GraphShape): Pooling | undefined {
  const { engine } = graph;
  const role = answeringRole(graph);
  if (!role || engine.userPrograms) return undefined;
  const config = graph.model?.config ?? {};
  const ownTask = taskOfConfig(config);
  const inArgs = role.pathOf("args");

  const flagged = Object.entries(engine.pooling?.tasks ?? {})
    .filter(([, { flag }]) => flag && isOn(role, engine.pooling?.envPrefix ?? "", flag))
    .map(([task]) => task as PoolingTask);
  if (flagged[0])
    return { task: flagged.find((each) => each === ownTask) ?? flagged[0], path: inArgs, hasWorkerFlag: true };

  const { args } = role.settings;
  const overrides = JSON.stringify(jsonIn(args, "--hf-overrides") ?? {});
  const runner = valueIn(args, "--runner");
  if (runner === "generate") return undefined;
  const converted = poolingConversions.get(valueIn(args, "--convert") ?? valueIn(args, "--task") ?? "");
  const forced = runner === "pooling" || switchIn(args, "--is-embedding") === true;
  // Overrides can make a classifier of any class, which is how vLLM loads Qwen's rerankers.
  const overridden = /ForSequenceClassification/.test(overrides) ? "pool" : undefined;
  const task = converted ?? overridden ?? ownTask ?? (forced ? "embed" : undefined);
  if (!task) return undefined;
  const reranks = /classifier_from_token/.test(overrides) || labelsOf(config) === 1;
  return {
    task: reranks && (task === "classify" || overridden) ? "rerank" : task,
    path: converted || overridden || forced ? inArgs : `${graph.path}.model`,
    hasWorkerFlag: false,
  };
}

/** Whether a worker's own arguments make it write text. */
export function isToldToGenerate(graph: GraphShape): boolean {
  const role = answeringRole(graph);
  return role !== undefined && valueIn(role.settings.args, "--runner") === "generate";
}

/** Absent for a graph that writes text, which the mocker always does. */
export function poolingOf(graph: GraphShape): Pooling | undefined {
  const { task } = graph.settings;
  if (graph.engine.simulated || task === "generate") return undefined;
  const implied = impliedPooling(graph);
  return task ? { task, path: `${graph.path}.task`, hasWorkerFlag: implied?.hasWorkerFlag ?? false } : implied;
}

// vLLM also takes a model for one that embeds by files that the plan has not seen.
const textRoutes = [apiPaths.chat, apiPaths.completions, apiPaths.responses, apiPaths.embeddings];

/** The routes that a graph serves and that its proxy exposes, but for Anthropic's. */
export function routesOf(graph: GraphShape, gate: Gate | undefined): string[] {
  const task = poolingOf(graph)?.task;
  const api = task && poolingApis[task];
  const own = api ? [apiPaths[api]] : task ? [] : textRoutes;
  const routes = [
    ...(graph.servedName ? [...own, modelsPath] : []),
    ...(graph.engine.routes ?? []),
    ...(gate?.kind === "route" ? [gate.path] : []),
  ];
  return [...new Set(routes)];
}

/** Dynamo serves a model with no chat template only where it is told to leave chat out. */
export function textApisOf(graph: GraphShape): TextApi[] {
  const both: TextApi[] = ["chat", "completions"];
  const role = answeringRole(graph);
  if (!role || !graph.engine.dynamo || graph.engine.simulated) return both;
  const named = valueIn(role.settings.args, "--endpoint-types") ?? role.settings.env?.DYN_ENDPOINT_TYPES;
  const apis = both.filter((api) => named?.toLowerCase().includes(api));
  return apis.length > 0 ? apis : both;
}

/** The models that clients may ask a graph for. */
export const namesOf = ({ servedName, settings }: GraphShape): string[] =>
  servedName ? [...new Set([servedName, ...Object.keys({ ...settings.lora, ...settings.swapModels }).sort()])] : [];

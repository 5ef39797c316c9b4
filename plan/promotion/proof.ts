// What a verified graph ran, as a stack's outputs record it for another stack to be held to.
import type { Pins } from "../../release/cluster.ts";
import { isCommit } from "../../release/contract.ts";
import type { engineSettings } from "../../settings/graphs/role.ts";
import { isTree, type Tree } from "../../settings/merge.ts";
import { isHidden } from "../diff/settings.ts";
import { digest } from "../names.ts";
import { mainOf } from "../pools/host-memory.ts";
import type { GraphPlan, RolePlan } from "../types/graphs.ts";
import type { PodSpec } from "../types/pods.ts";

export interface Proof {
  /** Of the model. For weights of the user's own, a digest of the list of their files. */
  commit?: string;
  /** By role, the digests of the images that passed the gate. */
  digests: Record<string, string[]>;
  /** Every setting that another stack must share, by its path in the graph. A role's `card` is its accelerator. */
  settings: Record<string, string>;
  /** What the gate asked and measured. */
  gate: Record<string, number>;
}

/** One of those settings, and the path at which the user would change it. */
export interface Fact {
  value: string;
  path: string;
}

const ofGraph = [
  "model",
  "engine",
  "task",
  "dynamo",
  "router",
  "kvTransfer",
  "multimodal",
  "toolCallParser",
  "reasoningParser",
  "lora",
  "loraRank",
  "swapModels",
] as const;
// These size a pod or place it. Every other setting of a role must be the same, so a new one is safe by default.
const mayDiffer = new Set([
  "cpu",
  "memory",
  "memoryLimit",
  "hugePages",
  "pool",
  "replicas",
  "podLabels",
  "podAnnotations",
  "pod",
  "secretEnv",
  "readinessProbe",
  "livenessProbe",
]);

function* flatten(key: string, value: unknown, path: string): Iterable<[string, Fact]> {
  if (isTree(value)) {
    for (const [name, inner] of Object.entries(value)) yield* flatten(`${key}.${name}`, inner, `${path}.${name}`);
  } else if (value !== undefined && !(Array.isArray(value) && value.length === 0)) {
    // Outputs are plain, and a variable or a flag may hold what was meant to be secret.
    yield [key, { value: isHidden(key) ? digest(value) : String(value), path }];
  }
}

/** What a `pod` patch changes of the engine's own process. */
function processIn(pod: Tree | undefined): Tree {
  const { image, command, args, env } = (pod && mainOf(pod as unknown as PodSpec)) ?? {};
  return { image, command, args, env };
}

function* roleFacts({ engine }: GraphPlan, { name, settings, pool, pathOf }: RolePlan): Iterable<[string, Fact]> {
  // Without the stack's mirror, which may differ.
  const image = settings.image ?? engine.defaultImage?.(pool);
  for (const [key, value] of Object.entries({ ...settings, image })) {
    if (!mayDiffer.has(key)) yield* flatten(`${name}.${key}`, value, pathOf(key as keyof typeof engineSettings));
  }
  yield* flatten(`${name}.pod`, processIn(settings.pod), pathOf("pod"));
  yield [`${name}.card`, { value: pool.acceleratorName, path: pathOf("pool") }];
}

export function factsOf(graph: GraphPlan): Map<string, Fact> {
  const { settings, path, roles, revision } = graph;
  const { image, args, env, pod } = settings.frontend;
  const roleNames = roles.map(({ name }) => name).join(", ");
  return new Map([
    ...ofGraph.flatMap((key) => [...flatten(key, settings[key], `${path}.${key}`)]),
    // A commit is compared with the one that ran, however the other stack named it.
    ...flatten("revision", isCommit(revision) ? undefined : revision, `${path}.revision`),
    ...flatten("roles", roleNames, `${path}.topology`),
    ...roles.flatMap((role) => [...roleFacts(graph, role)]),
    ...flatten("frontend", { image, args, env, pod: processIn(pod) }, `${path}.frontend`),
  ]);
}

export function proofOf(graph: GraphPlan, { commit, images = {}, speed }: Pins): Proof {
  const { gate, revision } = graph;
  const asked = gate?.kind === "model" && {
    questions: gate.questions?.length ?? 0,
    comparisons: gate.comparison ? 1 : 0,
  };
  const ran = commit ?? (isCommit(revision) ? revision : undefined);
  return {
    ...(ran && { commit: ran }),
    digests: images,
    settings: Object.fromEntries([...factsOf(graph)].map(([key, { value }]) => [key, value])),
    gate: { ...asked, ...speed },
  };
}

/** The proofs in a stack's outputs, by graph, wherever a program of the user's has put its graphs' outputs. */
export function proofsIn(outputs: unknown): [graph: string, proof: Proof][] {
  if (typeof outputs !== "object" || outputs === null) return [];
  const { proof, service } = outputs as Tree;
  if (isTree(proof) && isTree(proof.settings) && isTree(proof.digests))
    return [[String(service), proof as unknown as Proof]];
  return Object.values(outputs).flatMap(proofsIn);
}

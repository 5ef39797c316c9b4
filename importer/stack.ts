// DynamoGraphDeployments as one stack.
import { type AcceleratorName, accelerators } from "../catalog/accelerators.ts";
import { planStack } from "../plan/index.ts";
import { exampleNodes, poolNameFor } from "../plan/stack/placeholders.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import { loadValues } from "../settings/load.ts";
import type { Tree } from "../settings/merge.ts";
import { poolSchema } from "../settings/pools/schema.ts";
import { removeSecrets } from "../settings/secrets.ts";
import { UserError } from "../settings/user-error.ts";
import { requestedCards, likelyAccelerator } from "./cards.ts";
import { resolveVariables, withConfigFile } from "./config-maps.ts";
import { engineIn, type Graph, importGraph } from "./graph.ts";
import type { Manifest } from "./manifests.ts";
import { uniqueName } from "./names.ts";
import { type Notes, share } from "./notes.ts";
import { isPlaceholder } from "./placeholders.ts";
import { programOf } from "./program.ts";
import { dropRefusedArgs, dropRefusedEntries, dropShortMemory, foldRefusedStages } from "./refused.ts";
import { regroup } from "./regroup.ts";
import { type Service, servicesOf } from "./services.ts";
import { withoutSidecar } from "./sidecar.ts";
import { assemble, dropWritten, hoistShared, inOrder } from "./tidy.ts";
import type { ParsedService, StackDraft } from "./types.ts";

export interface Options {
  accelerator?: AcceleratorName;
  image?: string;
}

export interface Imported {
  /** Absent where every deployment was refused. */
  settings?: Tree;
  plan?: Plan;
  refusals: string[];
}

export const isDeployment = ({ kind }: Manifest): boolean => kind === "DynamoGraphDeployment";

const planOf = (settings: Tree) => planStack(loadValues(settings, "import"));
const usualCardsPerNode = 8;

/** The fewest nodes that hold the graphs' workers. */
function sizePool({ accelerator, pool }: StackDraft, plan: () => Plan): void {
  const roles = plan().graphs.flatMap((graph) => graph.roles);
  const cards = roles.reduce((sum, role) => sum + role.replicas * role.cardsPerReplica, 0);
  const largest = Math.max(1, ...roles.map((role) => Math.ceil(role.cardsPerReplica / role.nodesPerReplica)));
  const usual = accelerators[accelerator].cardsPerNode;
  const perNode = Math.max(largest, usual, Math.min(cards, usualCardsPerNode));
  if (usual > 0 && perNode !== usual) pool.cardsPerNode = perNode;
  const pods = roles.reduce((sum, role) => sum + role.replicas * role.nodesPerReplica, 0);
  const least = Math.max(1, Math.ceil(cards / perNode), ...roles.map((role) => role.nodesPerReplica));
  // Pods of several sizes can leave gaps, and no packing is worse than one that has room for the largest each time.
  for (const count of [least, Math.ceil(pods / Math.floor(perNode / largest))]) {
    pool.nodes = pool.selector ? count : exampleNodes(accelerator, count);
    if (!plan().findings.some(({ rule }) => rule === "pool-capacity")) return;
  }
}

/** The cards are the importer's guess, so it also finds how many of them a worker needs. */
function widenToFit({ parts }: Graph, name: string, replan: () => Plan): void {
  const workers = parts.filter(
    ({ settings, path }) => path !== "frontend" && !settings.command && !settings.nodesPerWorker,
  );
  const stated = workers.map(({ settings }) => settings.tensorParallel as number | undefined);
  const errors = () =>
    replan().findings.filter(({ level, path }) => level === "error" && path.startsWith(`graphs.${name}.`));
  if (!errors().some(({ rule }) => rule === "model-fit")) return;
  for (let least = 2; least <= usualCardsPerNode; least *= 2) {
    const widened = workers.filter((_, index) => (stated[index] ?? 1) < least);
    for (const { settings } of widened) settings.tensorParallel = least;
    if (errors().length > 0) continue;
    for (const { note } of widened)
      note(`It has tensorParallel: ${least}, as the model does not fit fewer of these cards.`);
    return;
  }
  workers.forEach(({ settings }, index) => (settings.tensorParallel = stated[index]));
  replan();
}

function sourceOf(service: Service, manifests: Manifest[]): ParsedService {
  resolveVariables(service, manifests);
  const program = withConfigFile(withoutSidecar(service) ?? programOf(service), service, manifests);
  return { service, program, cards: requestedCards(service, manifests) };
}

export function importStack(manifests: Manifest[], options: Options, notes: Notes): Imported {
  const note = notes.about("");
  const refusals: string[] = [];
  function attempt<Result>(name: string, read: () => Result): Result[] {
    try {
      return [read()];
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      refusals.push(`${name || "The deployment"} is not imported. ${error.message}`);
      return [];
    }
  }

  const deployments = manifests.filter(isDeployment);
  const read = deployments.flatMap((manifest) => {
    const { name = "", namespace } = manifest.metadata;
    return attempt(name, () => {
      const services = servicesOf(manifest, notes, deployments.length > 1 ? `${name}/` : "");
      return { name, namespace, sources: services.map((service) => sourceOf(service, manifests)) };
    });
  });
  const accelerator = options.accelerator ?? likelyAccelerator(read.flatMap(({ sources }) => sources));
  const target: StackDraft = { accelerator, image: options.image, stack: {}, pool: { accelerator, nodes: 1 } };
  const names = new Set<string>();
  const graphs = regroup(read, notes).flatMap(({ name, namespace, sources }) =>
    attempt(name, (): [string, Graph] => {
      // A deployment that is refused half way must leave nothing in the stack.
      const draft = structuredClone(target);
      const graph = importGraph(sources, draft);
      Object.assign(target, draft);
      const short = uniqueName(name, 24, names);
      if (short !== name) notes.about(name)(`The graph is named ${short}.`);
      if (isPlaceholder(namespace)) notes.about(name)("Left out its namespace: it is a placeholder.");
      else share(target.stack, "namespace", namespace, notes.about(name));
      return [short, graph];
    }),
  );
  if (graphs.length === 0) return { refusals };
  for (const { kind, metadata } of manifests.filter((each) => !isDeployment(each))) {
    const why =
      kind === "ResourceClaimTemplate"
        ? "Tandem writes its own for the pool's cards"
        : "if the graph needs it, apply it yourself";
    note(`Left out ${kind} ${metadata.name ?? ""}: ${why}.`);
  }

  const needsPool = graphs.some(([, { settings, parts }]) =>
    engineIn(settings).userPrograms ? parts.some((part) => part.settings.cards) : !engineIn(settings).simulated,
  );
  const { namespace, ...shared } = target.stack;
  const settings = (leaving?: string[]): Tree => ({
    // It holds the Secrets and claims that the graphs name, and destroy must leave them.
    ...(namespace !== undefined && { namespace, existingNamespace: true }),
    ...shared,
    ...(needsPool && { pools: { [poolNameFor(accelerator)]: inOrder(target.pool, Object.keys(poolSchema.shape)) } }),
    graphs: Object.fromEntries(graphs.map(([name, graph]) => [name, assemble(graph, leaving)])),
  });
  if (needsPool) sizePool(target, () => planOf(settings()));
  if (needsPool && !options.accelerator)
    note(
      `The manifest does not say which Intel card to use, so the pool has ${accelerator}. Pass --accelerator for another.`,
    );

  function eachPlanned(leaving: string[], visit: (graph: Graph, planned: GraphPlan, plan: Plan) => void): void {
    const plan = planOf(settings(leaving));
    for (const [name, graph] of graphs) {
      const planned = plan.graphs.find((each) => each.name === name);
      if (planned) visit(graph, planned, plan);
    }
  }
  eachPlanned(["args", "env", "pod"], dropWritten);
  eachPlanned([], (graph, planned, plan) => {
    dropRefusedEntries(graph, planned.name, plan);
    dropRefusedArgs(graph, planned);
    foldRefusedStages(graph, planned.name, plan);
  });
  if (needsPool && !options.accelerator) {
    const replan = () => (sizePool(target, () => planOf(settings())), planOf(settings()));
    for (const [name, graph] of graphs) widenToFit(graph, name, replan);
  }
  eachPlanned(["memory"], dropShortMemory);
  for (const [, graph] of graphs) hoistShared(graph);
  const result = settings();
  for (const { path, message } of removeSecrets(result)) note(`Left out the value of ${path}. ${message}`);
  return { settings: result, plan: planOf(result), refusals };
}

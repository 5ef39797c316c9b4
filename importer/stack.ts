// DynamoGraphDeployments as one stack.
import type { AcceleratorName } from "../catalog/accelerators.ts";
import { planStack } from "../plan/index.ts";
import { poolNameFor } from "../plan/stack/placeholders.ts";
import type { GraphPlan } from "../plan/types/graphs.ts";
import type { Plan } from "../plan/types/stack.ts";
import { loadValues } from "../settings/load.ts";
import type { Tree } from "../settings/merge.ts";
import { poolSchema } from "../settings/pools/schema.ts";
import { removeSecrets } from "../settings/secrets.ts";
import { UserError } from "../settings/user-error.ts";
import { likelyAccelerator, requestedCards } from "./cards.ts";
import { resolveVariables, withConfigFile } from "./config-maps.ts";
import { importGraph } from "./graph.ts";
import type { Manifest } from "./manifests.ts";
import { uniqueName } from "./names.ts";
import { type Notes, share } from "./notes.ts";
import { isPlaceholder } from "./placeholders.ts";
import { programOf } from "./program.ts";
import { dropRefusedArgs, dropRefusedEntries, dropShortMemory, foldRefusedStages } from "./refused.ts";
import { type Group, regroup } from "./regroup.ts";
import { engineIn } from "./roles.ts";
import { type Service, servicesOf } from "./services.ts";
import { withoutSidecar } from "./sidecar.ts";
import { sizePool, widenToFit } from "./sizing.ts";
import { assemble, dropWritten, hoistShared, inOrder } from "./tidy.ts";
import type { ImportedGraph, ParsedService, StackDraft } from "./types.ts";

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

/** Runs one deployment's step. A refusal is recorded, so that the other deployments are still imported. */
function unlessRefused(name: string, refusals: string[], step: () => void): void {
  try {
    step();
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    refusals.push(`${name || "The deployment"} is not imported. ${error.message}`);
  }
}

function parseService(service: Service, manifests: Manifest[]): ParsedService {
  resolveVariables(service, manifests);
  const program = withConfigFile(withoutSidecar(service) ?? programOf(service), service, manifests);
  return { service, program, cards: requestedCards(service, manifests) };
}

function readDeployments(manifests: Manifest[], notes: Notes, refusals: string[]): Group[] {
  const deployments = manifests.filter(isDeployment);
  const groups: Group[] = [];
  for (const deployment of deployments) {
    const { name = "", namespace } = deployment.metadata;
    unlessRefused(name, refusals, () => {
      const services = servicesOf(deployment, notes, deployments.length > 1 ? `${name}/` : "");
      groups.push({ name, namespace, sources: services.map((service) => parseService(service, manifests)) });
    });
  }
  return groups;
}

function importGraphs(
  groups: Group[],
  draft: StackDraft,
  notes: Notes,
  refusals: string[],
): Map<string, ImportedGraph> {
  const graphs = new Map<string, ImportedGraph>();
  for (const { name, namespace, sources } of groups) {
    const note = notes.about(name);
    unlessRefused(name, refusals, () => {
      // A deployment that is refused half way must leave nothing in the stack.
      const trial = structuredClone(draft);
      const graph = importGraph(sources, trial);
      Object.assign(draft, trial);
      const graphName = uniqueName(name, 24, new Set(graphs.keys()));
      if (graphName !== name) note(`The graph is named ${graphName}.`);
      if (isPlaceholder(namespace)) note("Left out its namespace: it is a placeholder.");
      else share(draft.stack, "namespace", namespace, note);
      graphs.set(graphName, graph);
    });
  }
  return graphs;
}

function noteOtherObjects(manifests: Manifest[], notes: Notes): void {
  for (const { kind, metadata } of manifests.filter((manifest) => !isDeployment(manifest))) {
    const isClaimTemplate = kind === "ResourceClaimTemplate";
    const why = isClaimTemplate
      ? "Tandem writes its own for the pool's cards"
      : "if the graph needs it, apply it yourself";
    notes.about("")(`Left out ${kind} ${metadata.name ?? ""}: ${why}.`);
  }
}

function needsCards({ settings, roles }: ImportedGraph): boolean {
  const engine = engineIn(settings);
  return engine.userPrograms ? roles.some((role) => role.settings.cards) : !engine.simulated;
}

function stackSettings(draft: StackDraft, graphs: Map<string, ImportedGraph>, omittedKeys?: string[]): Tree {
  const { namespace, ...shared } = draft.stack;
  const needsPool = [...graphs.values()].some(needsCards);
  const pool = inOrder(draft.pool, Object.keys(poolSchema.shape));
  return {
    // The namespace is the user's: it holds the Secrets and claims that the graphs name.
    ...(namespace !== undefined && { namespace, existingNamespace: true }),
    ...shared,
    ...(needsPool && { pools: { [poolNameFor(draft.accelerator)]: pool } }),
    graphs: Object.fromEntries([...graphs].map(([name, graph]) => [name, assemble(graph, omittedKeys)])),
  };
}

/** Plans the stack several times, and each time takes out of the graphs what that plan shows to be needless or wrong. */
function refine(draft: StackDraft, graphs: Map<string, ImportedGraph>, notes: Notes, isCardGuessed: boolean): void {
  const replan = (omittedKeys?: string[]) => planOf(stackSettings(draft, graphs, omittedKeys));
  function forEachGraphIn(plan: Plan, visit: (graph: ImportedGraph, planned: GraphPlan) => void): void {
    for (const [name, graph] of graphs) {
      const planned = plan.graphs.find((each) => each.name === name);
      if (planned) visit(graph, planned);
    }
  }
  function resizeAndReplan(): Plan {
    sizePool(draft, replan);
    return replan();
  }

  const needsPool = [...graphs.values()].some(needsCards);
  if (needsPool) sizePool(draft, replan);
  if (needsPool && isCardGuessed) {
    notes.about("")(
      `The manifest does not say which Intel card to use, so the pool has ${draft.accelerator}. Pass --accelerator for another.`,
    );
  }
  forEachGraphIn(replan(["args", "env", "pod"]), dropWritten);
  const plan = replan();
  forEachGraphIn(plan, (graph, planned) => {
    dropRefusedEntries(graph, planned.name, plan);
    dropRefusedArgs(graph, planned);
    foldRefusedStages(graph, planned.name, plan);
  });
  if (needsPool && isCardGuessed) {
    for (const [name, graph] of graphs) widenToFit(graph, name, resizeAndReplan);
  }
  forEachGraphIn(replan(["memory"]), dropShortMemory);
}

export function importStack(manifests: Manifest[], options: Options, notes: Notes): Imported {
  const refusals: string[] = [];
  const deployments = readDeployments(manifests, notes, refusals);
  const accelerator = options.accelerator ?? likelyAccelerator(deployments.flatMap(({ sources }) => sources));
  const draft: StackDraft = { accelerator, image: options.image, stack: {}, pool: { accelerator, nodes: 1 } };
  const graphs = importGraphs(regroup(deployments, notes), draft, notes, refusals);
  if (graphs.size === 0) return { refusals };
  noteOtherObjects(manifests, notes);

  refine(draft, graphs, notes, !options.accelerator);
  for (const graph of graphs.values()) hoistShared(graph);
  const settings = stackSettings(draft, graphs);
  for (const { path, message } of removeSecrets(settings)) notes.about("")(`Left out the value of ${path}. ${message}`);
  return { settings, plan: planOf(settings), refusals };
}

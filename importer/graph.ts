// One DynamoGraphDeployment as one graph, with each role's settings still under that role.
import { accelerators } from "../catalog/accelerators.ts";
import { families } from "../catalog/families.ts";
import { engineFor } from "../plan/engines/index.ts";
import type { Engine } from "../plan/types/graphs.ts";
import { graphSchema } from "../settings/graphs/schema.ts";
import type { Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { modelIn } from "./flags.ts";
import { dynamoOf } from "./images.ts";
import { engineOf, isFrontend, needless } from "./kinds.ts";
import { componentRoles, frontendRole, workerRoles } from "./roles.ts";
import { cudaOnly } from "./services.ts";
import type { ImportedGraph, GraphService, ParsedService, StackDraft } from "./types.ts";

function withoutNeedless(sources: ParsedService[]): ParsedService[] {
  const kept: ParsedService[] = [];
  for (const source of sources) {
    const why = needless(source);
    if (why) source.service.note(`Left out: ${why}.`);
    else kept.push(source);
  }
  return kept;
}

/** The one engine that the workers run. With none that Tandem knows, the graph runs the user's own programs. */
function chooseEngine(sources: ParsedService[], { accelerator }: StackDraft): Engine {
  const workers = sources.filter(engineOf);
  const engine = (workers[0] && engineOf(workers[0])) ?? engineFor.userPrograms;
  const stranger = workers.find((worker) => engineOf(worker) !== engine);
  if (stranger) {
    throw new UserError(
      `${stranger.service.name} runs another engine than ${engine.name}, and names no model. Give it one.`,
    );
  }
  const { family, title } = accelerators[accelerator];
  if (!engine.families.includes(family)) {
    const cards = engine.families.map((each) => families[each].title).join(" or ");
    throw new UserError(
      `Tandem runs ${engine.name} on ${cards} cards, and not on ${title}. Pass another --accelerator.`,
    );
  }
  return engine;
}

/** The model that the user's own programs load behind Dynamo's frontend, which lets the gate do its work. */
function customModel(sources: ParsedService[]): string | undefined {
  const hasOwnFrontend = sources.some((source) => source.service.type === "frontend" && !isFrontend(source));
  if (hasOwnFrontend) return undefined;
  const model = modelIn(sources.flatMap(({ program }) => program.args));
  return graphSchema.shape.model.safeParse(model).data;
}

/** Refuses the services that one graph cannot hold together, and notes those that it leaves out. */
function checkServices(members: GraphService[], engine: Engine): void {
  const otherPrograms = engine.userPrograms ? [] : members.filter((member) => !engineOf(member));
  for (const { service, cards } of otherPrograms) {
    if (cards.count !== 0) {
      throw new UserError(
        `${service.name} runs another program on cards beside ${engine.name}, and a graph has one engine. Remove it.`,
      );
    }
    service.note(`Left out: a graph of ${engine.name} has only its workers and one frontend.`);
  }
  if (members.every(isFrontend)) {
    throw new UserError("It has no worker, and graphs do not share a frontend. Import the workers' deployments.");
  }
  const multinode = members.find(({ service }) => service.nodes > 1)?.service;
  if (multinode && engine.userPrograms) {
    throw new UserError(
      `${multinode.name} spans several nodes, which Tandem arranges only for vLLM. Fit it on one node.`,
    );
  }
}

export function importGraph(allSources: ParsedService[], draft: StackDraft): ImportedGraph {
  if (allSources.some(({ program }) => program.module?.startsWith("trtllm"))) throw cudaOnly();
  const sources = withoutNeedless(allSources);
  const engine = chooseEngine(sources, draft);
  const custom = engine.userPrograms === true;
  const model = custom ? customModel(sources) : undefined;
  const frontend = !custom || model ? sources.find(isFrontend) : undefined;

  function isForOtherCards(source: ParsedService): boolean {
    const computes = source.cards.count !== 0 || engineOf(source) !== undefined;
    return computes && !engine.simulated && source.cards.family !== accelerators[draft.accelerator].family;
  }
  const members = sources
    .filter((source) => source !== frontend)
    .map((source) => ({ ...source, retargeted: isForOtherCards(source), custom }));
  checkServices(members, engine);
  const nativeMembers = members.filter(({ retargeted }) => !retargeted);
  const retargeted = nativeMembers.length < members.length;
  if (nativeMembers.some(({ cards }) => cards.dra)) draft.pool.allocation = "dra";

  const settings: Tree = { engine: engine.name, model };
  const roles = custom
    ? componentRoles(members, settings, draft)
    : workerRoles(members.filter(engineOf), settings, draft);
  const [firstRole] = roles;
  if (!custom && firstRole?.settings.image) {
    // The images for other cards are replaced, so they say nothing of the release that will run.
    const withKeptImages = retargeted ? nativeMembers : sources;
    settings.dynamo = dynamoOf(String(firstRole.settings.image), withKeptImages, firstRole.note);
  }
  if (frontend) roles.push(frontendRole({ ...frontend, retargeted, custom: false }, roles, settings, draft));
  if (settings.kvTransfer === "direct") draft.pool.rdma = {};
  if (settings.servedName === settings.model) delete settings.servedName;
  return { settings, roles };
}

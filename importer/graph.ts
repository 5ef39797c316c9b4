// One DynamoGraphDeployment as one graph, with each role's settings still under that role.
import { isDeepStrictEqual } from "node:util";
import { accelerators } from "../catalog/accelerators.ts";
import { families } from "../catalog/families.ts";
import { engineFor, engines } from "../plan/engines/index.ts";
import { cardsOf, layoutOf } from "../plan/roles/layout.ts";
import type { Engine } from "../plan/types/graphs.ts";
import { plural } from "../plan/words.ts";
import { engineSettings } from "../settings/graphs/role.ts";
import { graphSchema } from "../settings/graphs/schema.ts";
import { formatTopology, type RoleName, roleNames } from "../settings/graphs/topology.ts";
import type { Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { readEnv } from "./env.ts";
import { modelIn, readFlags } from "./flags.ts";
import { dynamoOf, imageOf, ownImage } from "./images.ts";
import { engineOf, isFrontend, needless } from "./kinds.ts";
import { uniqueName } from "./names.ts";
import { type Note, share } from "./notes.ts";
import { foldParallelism } from "./parallel.ts";
import { readPod } from "./pod.ts";
import { cudaOnly } from "./services.ts";
import { unknownMark } from "./shell.ts";
import type { Member, ParsedService, StackDraft } from "./types.ts";

/** The settings of one kind of pod, which lie in the graph's. */
export interface ImportedRole {
  /** As the plan calls its workload. */
  role: string;
  /** From the graph. */
  path: string;
  settings: Tree;
  note: Note;
}

export interface Graph {
  settings: Tree;
  parts: ImportedRole[];
}

export const engineIn = (graph: Tree): Engine => engines.find(({ name }) => name === graph.engine) ?? engineFor.default;

function atLeastOne({ service: { replicas, note } }: ParsedService): number {
  if (replicas === 0)
    note("It has no replicas, and gets one. To park the whole graph, set topology to 0A, or 0P0D with prefill.");
  return replicas || 1;
}

/** The settings of a member's pod. Those that the whole graph shares go to `graph`. */
function settingsOf(member: Member, graph: Tree, target: StackDraft): Tree {
  const { service, program, custom } = member;
  const { note } = service;
  const environment = readEnv(member, target.stack);
  const steps = custom ? [] : [...new Set(program.otherSteps)];
  if (steps.length > 0)
    note(`Left out the rest of its script, as no shell runs: ${steps.join(", ").replaceAll(unknownMark, "")}.`);
  const read = { ...environment.settings, ...(!custom && readFlags(member, engineIn(graph))) };
  const own: Tree = {};
  for (const [key, value] of Object.entries(read)) {
    if (key === "role" || key in engineSettings) own[key] = value;
    else if (isFrontend(member) && (key === "model" || key === "servedName"))
      note("Left out its model: it learns that from the workers.");
    else share(graph, key, value, note);
  }
  return { ...own, ...readPod(member, environment.patch, graph, target) };
}

function workerParts(workers: Member[], graph: Tree, target: StackDraft): ImportedRole[] {
  const { family, title } = accelerators[target.accelerator];
  const native = target.image ? undefined : workers.find(({ retargeted }) => !retargeted);
  const read = workers.map((member) => {
    const { service, cards, retargeted } = member;
    const { role: flagged, ...rest } = settingsOf(member, graph, target);
    if (service.nodes > 1) rest.nodesPerWorker = service.nodes;
    const copies = foldParallelism(rest, engineIn(graph), service.note);
    const [held, used] = [(cards.count ?? 0) * service.nodes, copies * cardsOf(layoutOf(rest))];
    if (held > 0 && held !== used)
      service.note(`It asks for ${plural(held, "card")}, and gets the ${used} that its flags use.`);
    if (retargeted && rest.blockSize && rest.blockSize !== families[family].blockSize)
      service.note(
        `blockSize is kept, and ${title} usually runs with ${families[family].blockSize}. Remove it to use that.`,
      );
    if (retargeted && native) service.note(`Its image is for other cards, so it runs that of ${native.service.name}.`);
    const settings: Tree = { image: imageOf((retargeted && native) || member, target), ...rest };
    return { member, copies, flagged, settings, role: roleNames.find((name) => name === (flagged ?? service.type)) };
  });
  const split = read.some(({ role }) => role === "prefill");
  const counts: Partial<Record<RoleName, number>> = {};
  const parts = new Map<RoleName, ImportedRole>();
  for (const { member, copies, flagged, settings, role: stated } of read) {
    // A worker is called decode in many a graph that has no prefill, and has no flag in many that have.
    const role = stated === "prefill" || stated === "encode" ? stated : split ? "decode" : "worker";
    const { note } = member.service;
    if (flagged === "decode" && !split) note("The graph has no prefill worker, so this one is aggregated.");
    const first = parts.get(role) ?? { role, path: role, settings, note };
    const own = Object.keys({ ...first.settings, ...settings }).filter(
      (key) => !isDeepStrictEqual(first.settings[key], settings[key]),
    );
    if (own.length > 0)
      note(
        `Left out its own ${own.join(", ")}: a graph has one kind of ${role === "worker" ? role : `${role} worker`}, so its replicas run as the first.`,
      );
    parts.set(role, first);
    counts[role] = (counts[role] ?? 0) + copies * atLeastOne(member);
  }
  if (!counts.decode && !counts.worker)
    throw new UserError("It has no worker that decodes, so it cannot answer by itself. Add one to the deployment.");
  if (!graph.model)
    throw new UserError(
      "Its workers name no model. Give them --model, or add the ConfigMap that holds their --config file.",
    );
  graph.topology = formatTopology(counts);
  return roleNames.flatMap((role) => parts.get(role) ?? []);
}

function componentParts(members: Member[], graph: Tree, target: StackDraft): ImportedRole[] {
  const taken = new Set(["frontend"]);
  const entry = graph.model ? undefined : members.find(({ service }) => service.type === "frontend");
  return members.map((member) => {
    const { service, program, cards } = member;
    if (program.command.length === 0)
      throw new UserError(`${service.name} has no command, so it is not known what it runs. Give it one.`);
    if (program.command.join().includes(unknownMark))
      service.note(
        "Its command takes a variable that only the running pod knows, and Kubernetes will not expand it. Start it from a shell.",
      );
    const role = member === entry ? "frontend" : uniqueName(service.name, 16, taken);
    const replicas = atLeastOne(member);
    const settings = {
      image: imageOf(member, target),
      command: program.command.map((word) => word.replaceAll(unknownMark, "")),
      replicas: replicas === 1 ? undefined : replicas,
      cards: (cards.count ?? 1) || undefined,
      ...settingsOf(member, graph, target),
    };
    return { role, path: `components.${role}`, settings, note: service.note };
  });
}

/** The model that the user's own programs load, which lets Dynamo's frontend and the gate do their work. */
function modelOf(sources: ParsedService[]): string | undefined {
  return graphSchema.shape.model.safeParse(modelIn(sources.flatMap(({ program }) => program.args))).data;
}

function frontendPart(member: Member, workers: ImportedRole[], graph: Tree, target: StackDraft): ImportedRole {
  const { main, note } = member.service;
  const replicas = atLeastOne(member);
  const shared =
    member.retargeted || graph.dynamo !== undefined || workers.some(({ settings }) => settings.image === main.image);
  if (shared && main.image !== workers[0]?.settings.image)
    note("It runs the graph's image, so that all parts are one Dynamo release.");
  const settings = {
    replicas: replicas === 1 ? undefined : replicas,
    image: shared || target.image ? undefined : ownImage(member),
    ...settingsOf({ ...member, retargeted: false }, graph, target),
  };
  return { role: "frontend", path: "frontend", settings, note };
}

export function importGraph(all: ParsedService[], target: StackDraft): Graph {
  if (all.some(({ program }) => program.module?.startsWith("trtllm"))) throw cudaOnly();
  const sources = all.filter((source) => {
    const why = needless(source);
    if (why) source.service.note(`Left out: ${why}.`);
    return !why;
  });
  const [engine = engineFor.userPrograms] = new Set(sources.flatMap((source) => engineOf(source) ?? []));
  const custom = engine.userPrograms === true;
  const { family, title } = accelerators[target.accelerator];
  const other = sources.find((source) => (engineOf(source) ?? engine) !== engine);
  if (other)
    throw new UserError(
      `${other.service.name} runs another engine than ${engine.name}, and names no model. Give it one.`,
    );
  if (!engine.families.includes(family)) {
    const cards = engine.families.map((each) => families[each].title).join(" or ");
    throw new UserError(
      `Tandem runs ${engine.name} on ${cards} cards, and not on ${title}. Pass another --accelerator.`,
    );
  }

  const computes = (source: ParsedService) => source.cards.count !== 0 || engineOf(source) !== undefined;
  const foreign = (source: ParsedService) => !engine.simulated && computes(source) && source.cards.family !== family;
  const ownFrontend = sources.some((source) => source.service.type === "frontend" && !isFrontend(source));
  const model = custom && !ownFrontend ? modelOf(sources) : undefined;
  const frontend = !custom || model ? sources.find(isFrontend) : undefined;
  const members = sources
    .filter((source) => source !== frontend)
    .map((source) => ({ ...source, retargeted: foreign(source), custom }));
  for (const { service, cards } of custom ? [] : members.filter((each) => !engineOf(each))) {
    if (cards.count !== 0)
      throw new UserError(
        `${service.name} runs another program on cards beside ${engine.name}, and a graph has one engine. Remove it.`,
      );
    service.note(`Left out: a graph of ${engine.name} has only its workers and one frontend.`);
  }
  if (members.every(isFrontend))
    throw new UserError("It has no worker, and graphs do not share a frontend. Import the workers' deployments.");
  const spread = members.find(({ service }) => service.nodes > 1)?.service.name;
  if (spread && custom)
    throw new UserError(`${spread} spans several nodes, which Tandem arranges only for vLLM. Fit it on one node.`);
  if (members.some(({ cards, retargeted }) => cards.dra && !retargeted)) target.pool.allocation = "dra";

  const settings: Tree = { engine: engine.name, model };
  const parts = custom
    ? componentParts(members, settings, target)
    : workerParts(members.filter(engineOf), settings, target);
  const image = parts[0]?.settings.image;
  const retargeted = members.some((member) => member.retargeted);
  // The images for other cards are replaced, and say nothing of the release that runs.
  const telling = retargeted ? members.filter((member) => !member.retargeted) : sources;
  if (!custom && image) settings.dynamo = dynamoOf(String(image), telling, parts[0]?.note);
  if (frontend) parts.push(frontendPart({ ...frontend, retargeted, custom: false }, parts, settings, target));
  if (settings.kvTransfer === "direct") target.pool.rdma = {};
  if (settings.servedName === settings.model) delete settings.servedName;
  return { settings, parts };
}

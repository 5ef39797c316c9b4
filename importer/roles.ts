// A deployment's services as the roles of a graph: its workers, its frontend, or the user's own components.
import { isDeepStrictEqual } from "node:util";
import { accelerators } from "../catalog/accelerators.ts";
import { families } from "../catalog/families.ts";
import { engineFor, engines } from "../plan/engines/index.ts";
import { cardsOf, layoutOf } from "../plan/roles/layout.ts";
import type { Engine } from "../plan/types/graphs.ts";
import { plural } from "../plan/words.ts";
import { engineSettings } from "../settings/graphs/role.ts";
import { formatTopology, type RoleName, roleNames } from "../settings/graphs/topology.ts";
import type { Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import { readEnv } from "./env.ts";
import { readFlags } from "./flags.ts";
import { imageOf, ownImage } from "./images.ts";
import { isFrontend } from "./kinds.ts";
import { uniqueName } from "./names.ts";
import { share } from "./notes.ts";
import { foldParallelism } from "./parallel.ts";
import { readPod } from "./pod.ts";
import { unknownMark } from "./shell.ts";
import type { ImportedRole, GraphService, ParsedService, StackDraft } from "./types.ts";

export const engineIn = (graph: Tree): Engine => engines.find(({ name }) => name === graph.engine) ?? engineFor.default;

function replicasOf({ service: { replicas, note } }: ParsedService): number {
  if (replicas > 0) return replicas;
  note("It has no replicas, and gets one. To park the whole graph, set topology to 0A, or 0P0D with prefill.");
  return 1;
}

const unlessOne = (count: number) => (count === 1 ? undefined : count);

/** Returns the settings of a service's own pods, and puts those that the whole graph shares into `graph`. */
function settingsOf(member: GraphService, graph: Tree, draft: StackDraft): Tree {
  const { service, program, custom } = member;
  const { note } = service;
  const environment = readEnv(member, draft.stack);
  if (!custom && program.otherSteps.length > 0) {
    const steps = [...new Set(program.otherSteps)].join(", ").replaceAll(unknownMark, "");
    note(`Left out the rest of its script, as no shell runs: ${steps}.`);
  }
  const fromFlags = custom ? {} : readFlags(member, engineIn(graph));
  const own: Tree = {};
  for (const [key, value] of Object.entries({ ...environment.settings, ...fromFlags })) {
    const namesModel = key === "model" || key === "servedName";
    if (key === "role" || key in engineSettings) own[key] = value;
    else if (namesModel && isFrontend(member)) note("Left out its model: it learns that from the workers.");
    else share(graph, key, value, note);
  }
  return { ...own, ...readPod(member, environment.patch, graph, draft) };
}

interface Worker {
  member: GraphService;
  settings: Tree;
  /** The workers that stand for each of the service's replicas. */
  copies: number;
  /** The role that the service's flags give. */
  flaggedRole: unknown;
}

/** `native` is a worker whose image suits the pool's cards, which the workers for other cards then run too. */
function readWorker(member: GraphService, native: GraphService | undefined, graph: Tree, draft: StackDraft): Worker {
  const { service, cards, retargeted } = member;
  const { note } = service;
  const { role: flaggedRole, ...settings } = settingsOf(member, graph, draft);
  if (service.nodes > 1) settings.nodesPerWorker = service.nodes;
  const copies = foldParallelism(settings, engineIn(graph), note);

  const cardsAsked = (cards.count ?? 0) * service.nodes;
  const cardsUsed = copies * cardsOf(layoutOf(settings));
  if (cardsAsked > 0 && cardsAsked !== cardsUsed) {
    note(`It asks for ${plural(cardsAsked, "card")}, and gets the ${cardsUsed} that its flags use.`);
  }
  const { family, title } = accelerators[draft.accelerator];
  const { blockSize } = families[family];
  if (retargeted && settings.blockSize && settings.blockSize !== blockSize) {
    note(`blockSize is kept, and ${title} usually runs with ${blockSize}. Remove it to use that.`);
  }
  const imageSource = retargeted && native ? native : member;
  if (imageSource !== member) note(`Its image is for other cards, so it runs that of ${imageSource.service.name}.`);
  return { member, copies, flaggedRole, settings: { image: imageOf(imageSource, draft), ...settings } };
}

const statedRole = ({ flaggedRole, member }: Worker) => flaggedRole ?? member.service.type;

/** Many a graph with no prefill calls its worker decode, and many a graph with prefill gives decode no flag. */
function roleOf(worker: Worker, hasPrefill: boolean): RoleName {
  const stated = statedRole(worker);
  if (stated === "prefill" || stated === "encode") return stated;
  return hasPrefill ? "decode" : "worker";
}

/** All the services of one role run with the settings of the first. */
function noteDifferences({ settings, member }: Worker, first: ImportedRole): void {
  const keys = Object.keys({ ...first.settings, ...settings });
  const differing = keys.filter((key) => !isDeepStrictEqual(first.settings[key], settings[key]));
  if (differing.length === 0) return;
  const kind = first.role === "worker" ? "worker" : `${first.role} worker`;
  member.service.note(
    `Left out its own ${differing.join(", ")}: a graph has one kind of ${kind}, so its replicas run as the first.`,
  );
}

/** Also sets the graph's topology. */
export function workerRoles(members: GraphService[], graph: Tree, draft: StackDraft): ImportedRole[] {
  const native = draft.image ? undefined : members.find(({ retargeted }) => !retargeted);
  const workers = members.map((member) => readWorker(member, native, graph, draft));
  const hasPrefill = workers.some((worker) => statedRole(worker) === "prefill");
  const counts: Partial<Record<RoleName, number>> = {};
  const roles = new Map<RoleName, ImportedRole>();
  for (const worker of workers) {
    const { note } = worker.member.service;
    const role = roleOf(worker, hasPrefill);
    if (worker.flaggedRole === "decode" && !hasPrefill)
      note("The graph has no prefill worker, so this one is aggregated.");
    const first = roles.get(role);
    if (first) noteDifferences(worker, first);
    else roles.set(role, { role, path: role, settings: worker.settings, note });
    counts[role] = (counts[role] ?? 0) + worker.copies * replicasOf(worker.member);
  }
  if (!counts.decode && !counts.worker) {
    throw new UserError("It has no worker that decodes, so it cannot answer by itself. Add one to the deployment.");
  }
  if (!graph.model) {
    throw new UserError(
      "Its workers name no model. Give them --model, or add the ConfigMap that holds their --config file.",
    );
  }
  graph.topology = formatTopology(counts);
  return roleNames.flatMap((role) => roles.get(role) ?? []);
}

export function componentRoles(members: GraphService[], graph: Tree, draft: StackDraft): ImportedRole[] {
  const takenNames = new Set(["frontend"]);
  // With no model there is no frontend of Dynamo's, so the user's own takes the requests.
  const ownFrontend = graph.model ? undefined : members.find(({ service }) => service.type === "frontend");
  return members.map((member) => {
    const { service, program, cards } = member;
    if (program.command.length === 0) {
      throw new UserError(`${service.name} has no command, so it is not known what it runs. Give it one.`);
    }
    if (program.command.some((word) => word.includes(unknownMark))) {
      service.note(
        "Its command takes a variable that only the running pod knows, and Kubernetes will not expand it. Start it from a shell.",
      );
    }
    const role = member === ownFrontend ? "frontend" : uniqueName(service.name, 16, takenNames);
    const replicas = replicasOf(member);
    const settings = {
      image: imageOf(member, draft),
      command: program.command.map((word) => word.replaceAll(unknownMark, "")),
      replicas: unlessOne(replicas),
      cards: cards.count === 0 ? undefined : (cards.count ?? 1),
      ...settingsOf(member, graph, draft),
    };
    return { role, path: `components.${role}`, settings, note: service.note };
  });
}

export function frontendRole(
  member: GraphService,
  workers: ImportedRole[],
  graph: Tree,
  draft: StackDraft,
): ImportedRole {
  const { main, note } = member.service;
  const replicas = replicasOf(member);
  const runsGraphImage =
    member.retargeted || graph.dynamo !== undefined || workers.some(({ settings }) => settings.image === main.image);
  if (runsGraphImage && main.image !== workers[0]?.settings.image) {
    note("It runs the graph's image, so that all parts are one Dynamo release.");
  }
  const settings = {
    replicas: unlessOne(replicas),
    image: runsGraphImage || draft.image ? undefined : ownImage(member),
    ...settingsOf({ ...member, retargeted: false }, graph, draft),
  };
  return { role: "frontend", path: "frontend", settings, note };
}

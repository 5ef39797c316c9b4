// The rest of a service's pod: resources and placement. What no setting stands for becomes a `pod` patch.
import { formatTaint } from "../plan/diff/support-taints.ts";
import type { Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import * as v from "../settings/values.ts";
import { isCardResource } from "./cards.ts";
import { isSharedMemory, readVolumes } from "./volumes.ts";
import { engineOf } from "./kinds.ts";
import { readMetadata } from "./metadata.ts";
import { leaveOut, saysNothing, share, withoutEmpty } from "./notes.ts";
import type { Service } from "./services.ts";
import type { GraphService, StackDraft } from "./types.ts";

const mentionsNvidia = (value: unknown) => /nvidia/i.test(JSON.stringify(value) ?? "");

const powers = ["", "k", "M", "G", "T"];

/** A Kubernetes quantity of memory, in a unit that a stack takes. */
function sizeOf(quantity: string | undefined): string | undefined {
  const [, amount, unit = "", binary] = /^\+?([\d.]+(?:e\d+)?)([kKMGT]?)(i?)$/.exec(quantity ?? "") ?? [];
  if (!amount || v.size.safeParse(quantity).success) return quantity;
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** powers.indexOf(unit.replace("K", "k"));
  return bytes > 0 ? `${Math.ceil(bytes / 2 ** 20)}Mi` : undefined;
}

/** A volume of the pod's own at /dev/shm counts before the operator's setting. */
function sharedMemoryOf({ main, pod, sharedMemory, note }: Service): string | false | undefined {
  const mount = main.volumeMounts.find(({ mountPath }) => isSharedMemory(mountPath));
  if (!mount) return sharedMemory === "0" ? false : sizeOf(sharedMemory);
  const { emptyDir } = pod.volumes.find(({ name }) => name === mount.name) ?? {};
  // A volume in memory with no size of its own may grow to the pod's limit.
  const size = sizeOf(emptyDir?.sizeLimit) ?? sizeOf(sharedMemory) ?? sizeOf(emptyDir && main.resources.limits.memory);
  if (!size)
    note("Left out the volume at /dev/shm, which states no size. If the default is too small, set sharedMemory.");
  return size;
}

function resourcesOf({ service }: GraphService, worker: boolean): Tree {
  const { main, note } = service;
  const { requests, limits } = main.resources;
  const { cpu, memory, "hugepages-2Mi": hugePages, ...rest } = { ...limits, ...requests };
  const others = Object.entries(rest).filter(([name]) => !isCardResource(name));
  const why = "Tandem sets no limit. As in Kubernetes, a limit with no request stands for one";
  leaveOut({ "limits.cpu": limits.cpu, "limits.memory": limits.memory }, note, why);
  leaveOut(Object.fromEntries(others), note, "request it under pod, or for RDMA set the pool's rdma");
  const own = { sharedMemory: sharedMemoryOf(service), hugePages: sizeOf(hugePages) };
  if (!worker) leaveOut(own, note, "a frontend has none");
  return { cpu, memory: sizeOf(memory), ...(worker && own) };
}

/** Workers' nodes are the pool's, and a frontend's are the stack's support nodes. */
function readPlacement(
  { service: { pod, note }, retargeted }: GraphService,
  holdsCards: boolean,
  draft: StackDraft,
): void {
  const { nodeSelector, tolerations, runtimeClassName, affinity } = pod;
  if (retargeted) {
    leaveOut({ nodeSelector, tolerations, runtimeClassName, affinity }, note, "the pool's nodes are others");
    return;
  }
  const taints = tolerations.map(formatTaint).filter((taint) => v.taint.safeParse(taint).success);
  if (taints.length < tolerations.length) note("Left out a toleration with no key: name each taint.");
  for (const [key, value] of Object.entries(withoutEmpty({ selector: nodeSelector, taints }))) {
    if (holdsCards) share(draft.pool, key, value, note);
    else share(draft.stack, `support.${key}`, value, note);
  }
  if (holdsCards) share(draft.pool, "runtimeClass", runtimeClassName, note);
  else leaveOut({ runtimeClassName }, note, "only a pool has one");
}

/** The fields of a container that settings stand for, or that Tandem decides. The others go into the patch. */
// prettier-ignore
const handledContainerFields = [
  "name", "image", "imagePullPolicy", "command", "args", "env", "envFrom", "resources", "volumeMounts", "workingDir",
  "readinessProbe", "livenessProbe", "startupProbe", "ports", "lifecycle", "securityContext",
];
/** The same, for a pod. */
// prettier-ignore
const handledPodFields = [
  "containers", "volumes", "resourceClaims", "nodeSelector", "tolerations", "runtimeClassName", "affinity",
  "imagePullSecrets", "securityContext", "terminationGracePeriodSeconds",
];

const otherFields = (fields: Tree, handled: string[]): Tree =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => !handled.includes(key)));

/** Only a custom component has settings for these. */
const customSettingsOf = ({ workingDir, readinessProbe, livenessProbe }: Service["main"]) => ({
  workingDir,
  readinessProbe,
  livenessProbe,
});

function noteWhatTandemDecides({ service: { main, pod, note }, custom, cards }: GraphService): void {
  const { startupProbe, ports, lifecycle, imagePullPolicy } = main;
  const startAndProbes = { ...(!custom && customSettingsOf(main)), startupProbe, ports, lifecycle, imagePullPolicy };
  leaveOut(startAndProbes, note, "Tandem starts and probes its pods in its own way");
  const securityContext = [main.securityContext, otherFields(pod.securityContext, ["supplementalGroups"])];
  leaveOut({ securityContext }, note, "Tandem gives a pod the least that its cards need");
  leaveOut({ terminationGracePeriodSeconds: pod.terminationGracePeriodSeconds }, note, "drainTimeout decides it");
  const claimsForCards = cards.dra ? 1 : 0;
  if (pod.resourceClaims.length > claimsForCards) {
    note("Left out the resourceClaims that are not for cards. For RDMA, set the pool's rdma.");
  }
}

function readGroups(
  { service: { pod, note }, retargeted }: GraphService,
  holdsCards: boolean,
  { pool }: StackDraft,
): void {
  const { supplementalGroups } = pod.securityContext;
  if (holdsCards && !retargeted && supplementalGroups.length > 0) share(pool, "groups", supplementalGroups, note);
  else leaveOut({ supplementalGroups }, note, "set the pool's groups to those of its nodes");
}

function readPullSecrets({ pod }: Service, { stack }: StackDraft): void {
  if (pod.imagePullSecrets.length === 0) return;
  stack.registry ??= { pullSecrets: [] };
  const registry = stack.registry as { pullSecrets: string[] };
  registry.pullSecrets = [...new Set([...registry.pullSecrets, ...pod.imagePullSecrets.map(({ name }) => name)])];
}

/** The pod's affinity, where it still means something. `readPlacement` has noted that of a pod for other cards. */
function usableAffinity({ service: { pod, note }, retargeted }: GraphService): unknown {
  if (retargeted) return undefined;
  if (!mentionsNvidia(pod.affinity)) return pod.affinity;
  leaveOut({ affinity: pod.affinity }, note, "it names labels that only the operator sets");
  return undefined;
}

function checkOtherContainers({ service: { name, pod, note }, retargeted }: GraphService): void {
  const others = [pod.containers, pod.initContainers];
  if (/"(nvidia|amd)\.com\/(gpu|mig-[^"]*)":/.test(JSON.stringify(others))) {
    throw new UserError(
      `A container beside the main one of ${name} asks for cards that are not Intel's. Import a deployment whose worker runs the engine itself.`,
    );
  }
  if (retargeted && !saysNothing(others)) {
    note("Its other containers are kept under pod, with their images. Check that they suit the new cards.");
  }
}

/** `envPatch` is what the environment adds to the main container. */
export function readPod(member: GraphService, envPatch: Tree, graph: Tree, draft: StackDraft): Tree {
  const { service, custom, cards, program } = member;
  const { main, pod } = service;
  const isWorker = custom || program.module !== "frontend";
  const holdsCards = cards.count !== 0 || (isWorker && !custom && !engineOf({ program })?.simulated);

  noteWhatTandemDecides(member);
  readGroups(member, holdsCards, draft);
  readPullSecrets(service, draft);
  readPlacement(member, holdsCards, draft);
  const { volumeMounts, volumes } = readVolumes(member, graph, draft);
  const affinity = usableAffinity(member);
  checkOtherContainers(member);

  const mainPatch = withoutEmpty({ ...otherFields(main, handledContainerFields), ...envPatch, volumeMounts });
  const containers = pod.containers.map(withoutEmpty);
  if (!saysNothing(mainPatch)) containers.unshift({ name: "main", ...mainPatch });
  return {
    ...resourcesOf(member, isWorker),
    ...(custom && customSettingsOf(main)),
    ...readMetadata(service),
    pod: withoutEmpty({ ...otherFields(pod, handledPodFields), affinity, containers, volumes }),
  };
}

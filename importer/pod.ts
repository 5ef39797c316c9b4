// The rest of a service's pod: resources, volumes and placement. What no setting stands for becomes a `pod` patch.
import { isUnder } from "../plan/names.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { UserError } from "../settings/user-error.ts";
import * as v from "../settings/values.ts";
import { isCardResource } from "./cards.ts";
import { hubFolder } from "./env.ts";
import { engineOf } from "./kinds.ts";
import { readMetadata } from "./metadata.ts";
import { leaveOut, saysNothing, share } from "./notes.ts";
import type { Service } from "./services.ts";
import type { Member, StackDraft } from "./types.ts";

const mentionsNvidia = (value: unknown) => /nvidia/i.test(JSON.stringify(value) ?? "");
const meaningful = (fields: Tree): Tree =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => !saysNothing(value)));

const powers = ["", "k", "M", "G", "T"];

/** A Kubernetes quantity of memory, in a unit that a stack takes. */
function sizeOf(quantity: string | undefined): string | undefined {
  const [, amount, unit = "", binary] = /^\+?([\d.]+(?:e\d+)?)([kKMGT]?)(i?)$/.exec(quantity ?? "") ?? [];
  if (!amount || v.size.safeParse(quantity).success) return quantity;
  const bytes = Number(amount) * (binary ? 1024 : 1000) ** powers.indexOf(unit.replace("K", "k"));
  return bytes > 0 ? `${Math.ceil(bytes / 2 ** 20)}Mi` : undefined;
}

const isSharedMemory = (mountPath: string) => /^\/dev\/shm\/?$/.test(mountPath);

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

function resourcesOf({ service }: Member, worker: boolean): Tree {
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

/** Claims, host folders and ConfigMaps become the stack's cache or the graph's mounts. The rest is returned. */
function readVolumes({ service: { main, pod, note }, program }: Member, graph: Tree, { stack }: StackDraft) {
  const hubFolders = main.env.flatMap(({ name, value }) => (hubFolder.test(name) && value ? value : []));
  const volumeMounts = main.volumeMounts.filter(({ name, mountPath, subPath }) => {
    const volume = pod.volumes.find((each) => each.name === name);
    const source = { claim: volume?.persistentVolumeClaim?.claimName, hostPath: volume?.hostPath?.path };
    const lasting = !saysNothing(source);
    const named = program.args.some((arg) => isUnder(arg.replace(/^--[\w-]+=/, ""), mountPath));
    const holdsHub =
      /\/(\.cache|huggingface(\/hub)?)\/?$/.test(mountPath) || hubFolders.some((each) => isUnder(each, mountPath));
    if (isSharedMemory(mountPath)) return false;
    if (!volume) note(`Left out the mount ${mountPath}: the pod has no volume ${name}.`);
    else if (isUnder(mountPath, "/dev")) note(`Left out the mount ${mountPath}: Tandem gives each pod its devices.`);
    else if (lasting && holdsHub && !named) {
      // Another service may read its model from a path in it, which makes it a mount.
      if (isTree(graph.mounts) && mountPath in graph.mounts) return false;
      share(stack, "cache", meaningful(source), note);
      note(
        `The volume ${name} is the stack's cache. Tandem keeps models in a folder of its own there, so it downloads them once more.`,
      );
    } else if (/\/\.cache\/|compil/.test(`${mountPath} ${name}`) && !named) {
      note(`Left out the mount ${mountPath}: compiled code is kept under the setting cache.`);
    } else if (subPath || volume.configMap?.items || !(lasting || volume.configMap)) return true;
    else {
      graph.mounts = {
        ...(graph.mounts as Tree),
        [mountPath]: meaningful({ ...source, configMap: volume.configMap?.name }),
      };
      if (lasting) note(`${mountPath} is mounted read-only.`);
    }
    return false;
  });
  const mountedElsewhere = JSON.stringify([volumeMounts, pod.containers, pod.initContainers]);
  const volumes = pod.volumes.filter(({ name }) => mountedElsewhere.includes(`"name":${JSON.stringify(name)}`));
  const unused = pod.volumes.filter(
    (each) => !volumes.includes(each) && !main.volumeMounts.some(({ name }) => name === each.name),
  );
  leaveOut(Object.fromEntries(unused.map(({ name }) => [`the volume ${name}`, true])), note, "no container mounts it");
  return { volumeMounts, volumes };
}

/** Workers' nodes are the pool's, and a frontend's are the stack's support nodes. */
function readPlacement(
  { service: { pod, note }, retargeted }: Member,
  holdsCards: boolean,
  { stack, pool }: StackDraft,
): void {
  const { nodeSelector, tolerations, runtimeClassName, affinity } = pod;
  if (retargeted)
    return leaveOut({ nodeSelector, tolerations, runtimeClassName, affinity }, note, "the pool's nodes are others");
  const taints = tolerations.map(
    ({ key, value, effect }) => `${key ?? ""}${value ? `=${value}` : ""}${effect ? `:${effect}` : ""}`,
  );
  const usable = taints.filter((taint) => v.taint.safeParse(taint).success);
  if (usable.length < taints.length) note("Left out a toleration with no key: name each taint.");
  const [settings, prefix] = holdsCards ? [pool, ""] : [stack, "support."];
  for (const [key, value] of Object.entries(meaningful({ selector: nodeSelector, taints: usable })))
    share(settings, prefix + key, value, note);
  if (holdsCards) share(pool, "runtimeClass", runtimeClassName, note);
  else leaveOut({ runtimeClassName }, note, "only a pool has one");
}

/** `patch` is what the environment adds to the main container. */
export function readPod(member: Member, patch: Tree, graph: Tree, target: StackDraft): Tree {
  const { service, custom, cards, program, retargeted } = member;
  const { note } = service;
  const { name, image, imagePullPolicy, command, args, env, envFrom, resources, volumeMounts, ...container } =
    service.main;
  const { workingDir, readinessProbe, livenessProbe, startupProbe, ports, lifecycle, securityContext, ...mainRest } =
    container;
  const { volumes, resourceClaims, nodeSelector, tolerations, runtimeClassName, affinity, ...pod } = service.pod;
  const { containers, imagePullSecrets, securityContext: podSecurity, terminationGracePeriodSeconds, ...podRest } = pod;
  const { supplementalGroups, ...identity } = podSecurity;
  const worker = custom || program.module !== "frontend";
  const holdsCards = cards.count !== 0 || (worker && !custom && !engineOf({ program })?.simulated);

  const own = { workingDir, readinessProbe, livenessProbe };
  leaveOut(
    { ...(!custom && own), startupProbe, ports, lifecycle, imagePullPolicy },
    note,
    "Tandem starts and probes its pods in its own way",
  );
  leaveOut({ securityContext: [securityContext, identity] }, note, "Tandem gives a pod the least that its cards need");
  leaveOut({ terminationGracePeriodSeconds }, note, "drainTimeout decides it");
  if (resourceClaims.length > (cards.dra ? 1 : 0))
    note("Left out the resourceClaims that are not for cards. For RDMA, set the pool's rdma.");
  if (holdsCards && !retargeted && supplementalGroups.length > 0)
    share(target.pool, "groups", supplementalGroups, note);
  else leaveOut({ supplementalGroups }, note, "set the pool's groups to those of its nodes");
  if (imagePullSecrets.length > 0) {
    const registry = (target.stack.registry ??= { pullSecrets: [] }) as { pullSecrets: string[] };
    registry.pullSecrets = [...new Set([...registry.pullSecrets, ...imagePullSecrets.map((each) => each.name)])];
  }
  readPlacement(member, holdsCards, target);

  const mounted = readVolumes(member, graph, target);
  const rest = Object.entries(meaningful({ ...podRest, affinity: retargeted ? undefined : affinity }));
  const foreign = rest.filter(([key, value]) => key === "affinity" && mentionsNvidia(value));
  leaveOut(Object.fromEntries(foreign), note, "it names labels that only the operator sets");
  const main = meaningful({ ...mainRest, ...patch, volumeMounts: mounted.volumeMounts });
  const sidecars = containers.map(meaningful);
  if (/"(nvidia|amd)\.com\/(gpu|mig-[^"]*)":/.test(JSON.stringify([sidecars, podRest.initContainers])))
    throw new UserError(
      `A container beside the main one of ${service.name} asks for cards that are not Intel's. Import a deployment whose worker runs the engine itself.`,
    );
  if (retargeted && !saysNothing([sidecars, podRest.initContainers]))
    note("Its other containers are kept under pod, with their images. Check that they suit the new cards.");
  return {
    ...resourcesOf(member, worker),
    ...(custom && own),
    ...readMetadata(service),
    pod: meaningful({
      ...Object.fromEntries(rest.filter((entry) => !foreign.includes(entry))),
      containers: [...(saysNothing(main) ? [] : [{ name: "main", ...main }]), ...sidecars],
      volumes: mounted.volumes,
    }),
  };
}

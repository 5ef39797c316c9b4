// A service's volumes. Claims, host folders and ConfigMaps become the stack's cache or the graph's mounts.
import { isUnder } from "../plan/names.ts";
import { isTree, type Tree } from "../settings/merge.ts";
import { hubFolder } from "./env.ts";
import { noteLeftOut, saysNothing, share, withoutEmpty } from "./notes.ts";
import type { Service } from "./services.ts";
import type { GraphService, StackDraft } from "./types.ts";

type Mount = Service["main"]["volumeMounts"][number];
type Volume = Service["pod"]["volumes"][number];

export const isSharedMemory = (mountPath: string): boolean => /^\/dev\/shm\/?$/.test(mountPath);

/** Where a volume keeps what outlasts a pod, as settings name it. */
const storageOf = (volume: Volume) => ({
  claim: volume.persistentVolumeClaim?.claimName,
  hostPath: volume.hostPath?.path,
});

function holdsHubCache({ mountPath }: Mount, { main }: Service): boolean {
  if (/\/(\.cache|huggingface(\/hub)?)\/?$/.test(mountPath)) return true;
  return main.env.some(({ name, value }) => hubFolder.test(name) && value && isUnder(value, mountPath));
}

/** What a mount is for. A folder that an argument names is no cache, whatever it is called. */
function purposeOf(mount: Mount, volume: Volume, { service, program }: GraphService) {
  const { name, mountPath, subPath } = mount;
  if (isUnder(mountPath, "/dev")) return "devices";
  const isPersistent = !saysNothing(storageOf(volume));
  const isNamed = program.args.some((arg) => isUnder(arg.replace(/^--[\w-]+=/, ""), mountPath));
  if (!isNamed && isPersistent && holdsHubCache(mount, service)) return "model cache";
  if (!isNamed && /\/\.cache\/|compil/.test(`${mountPath} ${name}`)) return "compile cache";
  const isPartial = subPath || volume.configMap?.items;
  return !isPartial && (isPersistent || volume.configMap) ? "graph mount" : "pod patch";
}

function useAsCache(mount: Mount, volume: Volume, { note }: Service, graph: Tree, { stack }: StackDraft): void {
  // Another service may read its model from a path in this volume, which has made it a mount.
  if (isTree(graph.mounts) && mount.mountPath in graph.mounts) return;
  share(stack, "cache", withoutEmpty(storageOf(volume)), note);
  note(
    `The volume ${volume.name} is the stack's cache. Tandem keeps models in a folder of its own there, so it downloads them once more.`,
  );
}

function useAsGraphMount({ mountPath }: Mount, volume: Volume, { note }: Service, graph: Tree): void {
  const storage = storageOf(volume);
  const source = withoutEmpty({ ...storage, configMap: volume.configMap?.name });
  graph.mounts = { ...(graph.mounts as Tree), [mountPath]: source };
  if (!saysNothing(storage)) note(`${mountPath} is mounted read-only.`);
}

/** Returns the mounts and volumes that no setting stands for, which go into the pod's patch. */
export function readVolumes(
  member: GraphService,
  graph: Tree,
  draft: StackDraft,
): { volumeMounts: Mount[]; volumes: Volume[] } {
  const { service } = member;
  const { main, pod, note } = service;
  const volumeMounts: Mount[] = [];
  for (const mount of main.volumeMounts.filter(({ mountPath }) => !isSharedMemory(mountPath))) {
    const leaveOutMount = (why: string) => noteLeftOut([`the mount ${mount.mountPath}`], note, why);
    const volume = pod.volumes.find(({ name }) => name === mount.name);
    if (!volume) {
      leaveOutMount(`the pod has no volume ${mount.name}`);
      continue;
    }
    const purpose = purposeOf(mount, volume, member);
    if (purpose === "devices") leaveOutMount("Tandem gives each pod its devices");
    else if (purpose === "compile cache") leaveOutMount("compiled code is kept under the setting cache");
    else if (purpose === "model cache") useAsCache(mount, volume, service, graph, draft);
    else if (purpose === "graph mount") useAsGraphMount(mount, volume, service, graph);
    else volumeMounts.push(mount);
  }

  // The init containers have no schema here, so a volume's name is looked for in the text of all that is kept.
  const keptText = JSON.stringify([volumeMounts, pod.containers, pod.initContainers]);
  const volumes = pod.volumes.filter(({ name }) => keptText.includes(`"name":${JSON.stringify(name)}`));
  const isMountedByMain = (volume: Volume) => main.volumeMounts.some(({ name }) => name === volume.name);
  const unused = pod.volumes.filter((volume) => !volumes.includes(volume) && !isMountedByMain(volume));
  const unusedNames = unused.map(({ name }) => `the volume ${name}`);
  noteLeftOut(unusedNames, note, "no container mounts it");
  return { volumeMounts, volumes };
}

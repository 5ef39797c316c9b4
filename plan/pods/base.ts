// The safe defaults that every pod starts from.
import type { Container, PodSpec, PodTemplate, Volume, VolumeMount } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";

/** The user that Dynamo's images are built for. */
export const userId = 1000;
export const fixedUser = { runAsUser: userId, runAsGroup: userId, fsGroup: userId };

/** A volume, and where containers see it. */
export interface Folder {
  volume: Volume;
  path: string;
  readOnly?: boolean;
}

export const scratch = (name: string, path: string): Folder => ({ volume: { name, emptyDir: {} }, path });

export const secretFolder = (volume: string, secretName: string, path: string): Folder => ({
  volume: { name: volume, secret: { secretName } },
  path,
  readOnly: true,
});

export const mountsOf = (folders: Folder[]): VolumeMount[] =>
  folders.map(({ volume, path, readOnly }) => ({ name: volume.name, mountPath: path, ...(readOnly && { readOnly }) }));

/** Folders may share a volume, which a pod lists once. */
function volumesOf(folders: Folder[]): Volume[] {
  const byName = new Map(folders.map(({ volume }) => [volume.name, volume]));
  return [...byName.values()];
}

export const lockedDown = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

/** Processor time has no limit, which would only add delay. */
export const reserve = (cpu: string, memory: string, memoryLimit: string): NonNullable<Container["resources"]> => ({
  requests: { cpu, memory },
  limits: { memory: memoryLimit },
});

export function pullSecrets({
  settings: { registry },
  names: shared,
}: Pick<StackShape, "settings" | "names">): Pick<PodSpec, "imagePullSecrets"> {
  const names = [...(registry.credentials ? [shared.pullSecret] : []), ...registry.pullSecrets];
  return names.length > 0 ? { imagePullSecrets: names.map((name) => ({ name })) } : {};
}

/** Text files that travel in the pod's own annotations, so that a change to one is a change to the pod. */
export function inlineFiles(
  path: string,
  files: Record<string, string>,
): { folder: Folder; annotations: Record<string, string> } {
  const key = (name: string) => `files.tandem/${name}`;
  const items = Object.keys(files).map((name) => ({
    path: name,
    fieldRef: { fieldPath: `metadata.annotations['${key(name)}']` },
  }));
  return {
    folder: { volume: { name: "files", downwardAPI: { items } }, path, readOnly: true },
    annotations: Object.fromEntries(Object.entries(files).map(([name, text]) => [key(name), text])),
  };
}

export const scrapeAnnotations = (port: number | undefined): Record<string, string> =>
  port ? { "prometheus.io/scrape": "true", "prometheus.io/port": String(port) } : {};

export interface PodParts {
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  main: Omit<Container, "name">;
  folders?: Folder[];
  /** What the init containers in `spec` mount. */
  stepFolders?: Folder[];
  spec?: Partial<PodSpec>;
}

/** A pod that meets the `restricted` level, runs where the stack's support pods do, and spreads from its like. */
export function restrictedPod(
  stack: StackShape,
  { labels, annotations, main, folders = [], stepFolders = [], spec }: PodParts,
): PodTemplate {
  return {
    metadata: { labels, ...(annotations && Object.keys(annotations).length > 0 && { annotations }) },
    spec: {
      automountServiceAccountToken: false,
      // A Service named etcd would otherwise inject ETCD_* variables.
      enableServiceLinks: false,
      securityContext: {
        runAsNonRoot: true,
        ...(!stack.settings.openShift && fixedUser),
        fsGroupChangePolicy: "OnRootMismatch",
        seccompProfile: { type: "RuntimeDefault" },
      },
      ...stack.support.placement,
      ...pullSecrets(stack),
      topologySpreadConstraints: [
        {
          maxSkew: 1,
          topologyKey: "kubernetes.io/hostname",
          whenUnsatisfiable: "ScheduleAnyway",
          labelSelector: { matchLabels: labels },
        },
      ],
      containers: [
        {
          name: "main",
          securityContext: { ...lockedDown, readOnlyRootFilesystem: true },
          terminationMessagePolicy: "FallbackToLogsOnError",
          volumeMounts: mountsOf(folders),
          ...main,
        },
      ],
      volumes: volumesOf([...folders, ...stepFolders]),
      ...spec,
    },
  };
}

import { basename, dirname } from "node:path/posix";
import type { Plugin } from "../../catalog/plugins.ts";
import { label } from "../../release/contract.ts";
import { envList } from "../env.ts";
import { componentLabels } from "../labels.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { PoolPlan } from "../types/pools.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, inlineFiles, lockedDown, mountsOf, pullSecrets, reserve, scrapeAnnotations } from "./base.ts";
import { changePod } from "./patch.ts";

export const pluginLabels = (pool: PoolPlan, plugin: Plugin): Record<string, string> => ({
  ...componentLabels("device-plugin"),
  "app.kubernetes.io/name": plugin.name,
  [label.pool]: pool.name,
});

export function pluginPod(plan: StackShape, pool: PoolPlan, plugin: Plugin, serviceAccountName?: string): PodTemplate {
  const files = Object.entries(plugin.files ?? {});
  const inline =
    files[0] &&
    inlineFiles(dirname(files[0][0]), Object.fromEntries(files.map(([path, text]) => [basename(path), text])));
  const folders: Folder[] = [
    ...Object.entries(plugin.mounts).map(([path, { hostPath, readOnly }], index) => ({
      path,
      readOnly,
      volume: {
        name: `host-${index}`,
        hostPath: { path: hostPath, ...(!/^\/(dev|sys)\b/.test(hostPath) && { type: "DirectoryOrCreate" }) },
      },
    })),
    ...(inline ? [inline.folder] : []),
  ];
  const confined = {
    ...lockedDown,
    readOnlyRootFilesystem: true,
    seccompProfile: { type: "RuntimeDefault" },
    seLinuxOptions: { type: "container_device_plugin_t" },
  };
  return changePod(plan, {
    metadata: {
      labels: pluginLabels(pool, plugin),
      annotations: { ...inline?.annotations, ...scrapeAnnotations(plugin.metricsPort) },
    },
    spec: {
      ...pool.placement,
      ...pullSecrets(plan),
      priorityClassName: "system-node-critical",
      hostNetwork: plugin.hostNetwork,
      serviceAccountName,
      automountServiceAccountToken: serviceAccountName !== undefined,
      containers: [
        {
          name: "main",
          image: plugin.image,
          command: plugin.command && [...plugin.command],
          args: plugin.args && [...plugin.args],
          env: envList({
            NODE_NAME: { field: "spec.nodeName" },
            HOST_IP: { field: "status.hostIP" },
            POD_NAMESPACE: { field: "metadata.namespace" },
            ...plugin.env,
          }),
          ports: plugin.metricsPort ? [{ name: "metrics", containerPort: plugin.metricsPort }] : undefined,
          resources: reserve("40m", "100Mi", "1Gi"),
          securityContext: plugin.privileged ? { privileged: true, runAsUser: 0 } : confined,
          volumeMounts: mountsOf(folders),
        },
      ],
      volumes: folders.map(({ volume }) => volume),
    },
  });
}

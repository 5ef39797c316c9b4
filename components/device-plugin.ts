import { basename, dirname } from "node:path/posix";
import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plugin } from "../catalog/plugins.ts";
import type { PodTemplate } from "../plan/kubernetes.ts";
import { pluginNamespace } from "../plan/names.ts";
import {
  type Folder,
  inlineFiles,
  lockedDown,
  mountsOf,
  pullSecrets,
  reserve,
  scrapeAnnotations,
} from "../plan/pods/base.ts";
import { envList } from "../plan/pods/env.ts";
import type { PoolPlan } from "../plan/types.ts";
import { label } from "../release/contract.ts";
import { Component, type ComponentArgs } from "./component.ts";
import { after, componentLabels, metadata, noWait, type Place, placeIn } from "./place.ts";

export interface DevicePluginArgs extends ComponentArgs {
  /** The pool whose nodes run it. */
  pool: PoolPlan;
  plugin: Plugin;
}

function podOf({ plan, pool, plugin }: DevicePluginArgs, serviceAccountName: string | undefined): PodTemplate {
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
  return {
    metadata: {
      labels: { ...componentLabels("device-plugin"), "app.kubernetes.io/name": plugin.name, [label.pool]: pool.name },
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
          resources: reserve("40m", "100Mi"),
          securityContext: plugin.privileged ? { privileged: true, runAsUser: 0 } : confined,
          volumeMounts: mountsOf(folders),
        },
      ],
      volumes: folders.map(({ volume }) => volume),
    },
  };
}

/** What a DRA driver needs of the cluster: the right to publish its node's devices, and a class that selects them. */
function createDriverAccess(
  place: Place,
  name: string,
  { deviceClass, managesTaints }: NonNullable<Plugin["dra"]>,
): pulumi.Resource[] {
  const clusterWide = { name: `${place.namespace}-${name}` };
  const resource = "resource.k8s.io";
  const rules = [
    { apiGroups: [""], resources: ["nodes"], verbs: ["get"] },
    { apiGroups: [resource], resources: ["resourceclaims"], verbs: ["get"] },
    {
      apiGroups: [resource],
      resources: ["resourceslices"],
      verbs: ["get", "list", "watch", "create", "update", "patch", "delete"],
    },
    ...(managesTaints
      ? [{ apiGroups: [resource], resources: ["devicetaintrules"], verbs: ["get", "list", "watch", "create"] }]
      : []),
  ];
  const role = new k8s.rbac.v1.ClusterRole(place.name, { metadata: clusterWide, rules }, place.options);
  const binding = {
    metadata: clusterWide,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role.metadata.name },
    subjects: [{ kind: "ServiceAccount", name, namespace: place.namespace }],
  };
  const selectors = [{ cel: { expression: `device.driver == "${deviceClass}"` } }];
  return [
    new k8s.core.v1.ServiceAccount(place.name, { metadata: metadata(place, name) }, place.options),
    new k8s.rbac.v1.ClusterRoleBinding(place.name, binding, place.options),
    // Other pools and stacks use the class of the same name, so it stays. It costs nothing.
    new k8s.resource.v1.DeviceClass(
      place.name,
      { metadata: { name: deviceClass }, spec: { selectors } },
      { ...place.options, retainOnDelete: true },
    ),
  ];
}

/** A device plugin, DRA driver or exporter on the nodes of one pool, in the stack's namespace for plugins. */
export class DevicePlugin extends Component {
  constructor(name: string, args: DevicePluginArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:DevicePlugin", name, args, options);
    const { plan, pool, plugin } = args;
    const place = placeIn(this, name, pluginNamespace(plan.namespace), options);
    const objectName = `${pool.name}-${plugin.name}`;
    const access = plugin.dra ? createDriverAccess(place, objectName, plugin.dra) : [];
    const template = podOf(args, plugin.dra && objectName);
    const { labels } = template.metadata;
    new k8s.apps.v1.DaemonSet(
      name,
      // A running plugin proves nothing, and one node that is down would fail the wait. The release Job finds out.
      { metadata: metadata(place, objectName, labels, noWait), spec: { selector: { matchLabels: labels }, template } },
      after(place, ...access),
    );
    this.finish(name);
  }
}

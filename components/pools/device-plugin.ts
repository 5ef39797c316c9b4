import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plugin } from "../../catalog/plugins.ts";
import { pluginNamespace } from "../../plan/names.ts";
import { pluginPod } from "../../plan/pods/device-plugin.ts";
import type { PoolPlan } from "../../plan/pools/types.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { after, metadata, noWait, type Scope, scopeIn } from "../scope.ts";

export interface DevicePluginArgs extends ComponentArgs {
  /** The pool whose nodes run it. */
  pool: PoolPlan;
  plugin: Plugin;
}

/** What a DRA driver needs of the cluster: the right to publish its node's devices, and a class that selects them. */
function createDriverAccess(
  scope: Scope,
  name: string,
  { deviceClass, managesTaints }: NonNullable<Plugin["dra"]>,
): pulumi.Resource[] {
  const clusterWide = { name: `${scope.namespace}-${name}` };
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
  const role = new k8s.rbac.v1.ClusterRole(scope.name, { metadata: clusterWide, rules }, scope.options);
  const binding = {
    metadata: clusterWide,
    roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role.metadata.name },
    subjects: [{ kind: "ServiceAccount", name, namespace: scope.namespace }],
  };
  const selectors = [{ cel: { expression: `device.driver == "${deviceClass}"` } }];
  return [
    new k8s.core.v1.ServiceAccount(scope.name, { metadata: metadata(scope, name) }, scope.options),
    new k8s.rbac.v1.ClusterRoleBinding(scope.name, binding, scope.options),
    // Other pools and stacks use the class of the same name, so it stays. It costs nothing.
    new k8s.resource.v1.DeviceClass(
      scope.name,
      { metadata: { name: deviceClass }, spec: { selectors } },
      { ...scope.options, retainOnDelete: true },
    ),
  ];
}

/** A device plugin, DRA driver or exporter on the nodes of one pool, in the stack's namespace for plugins. */
export class DevicePlugin extends Component {
  constructor(name: string, args: DevicePluginArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:DevicePlugin", name, args, options);
    const { plan, pool, plugin } = args;
    const scope = scopeIn(this, name, pluginNamespace(plan.namespace), options);
    const objectName = `${pool.name}-${plugin.name}`;
    const access = plugin.dra ? createDriverAccess(scope, objectName, plugin.dra) : [];
    const template = pluginPod(plan, pool, plugin, plugin.dra && objectName);
    const { labels } = template.metadata;
    new k8s.apps.v1.DaemonSet(
      name,
      // A running plugin proves nothing, and one node that is down would fail the wait. The release Job finds out.
      { metadata: metadata(scope, objectName, labels, noWait), spec: { selector: { matchLabels: labels }, template } },
      after(scope, ...access),
    );
    this.finish(name);
  }
}

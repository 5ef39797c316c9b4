import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plugin } from "../../catalog/plugins.ts";
import { pluginLabels, pluginPod } from "../../plan/pods/device-plugin.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { roleRef } from "../access.ts";
import { Component } from "../component.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { planStandalone } from "../inputs/standalone.ts";
import type { DevicePluginInputs } from "../inputs/types.ts";
import { refusalText, refuse } from "../refuse.ts";
import { after, declare, metadata, noWait, type Scope, scopeAfter } from "../scope.ts";
import { createPluginNamespace } from "../stack/namespaces.ts";

/** What a DRA driver needs of the cluster: the right to publish its node's devices, and a class that selects them. */
function createDriverAccess(
  scope: Scope,
  name: string,
  { deviceClass, managesTaints }: NonNullable<Plugin["dra"]>,
): Dependency[] {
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
  const role = declare(scope, k8s.rbac.v1.ClusterRole, scope.name, { metadata: clusterWide, rules });
  const binding = {
    metadata: clusterWide,
    roleRef: roleRef("ClusterRole", clusterWide.name),
    subjects: [{ kind: "ServiceAccount", name, namespace: scope.namespace }],
  };
  const selectors = [{ cel: { expression: `device.driver == "${deviceClass}"` } }];
  return [
    declare(scope, k8s.core.v1.ServiceAccount, scope.name, { metadata: metadata(scope, name) }),
    declare(scope, k8s.rbac.v1.ClusterRoleBinding, scope.name, binding, after(scope, role)),
    // Other pools and stacks use the class of the same name, so it stays. It costs nothing.
    declare(
      scope,
      k8s.resource.v1.DeviceClass,
      scope.name,
      { metadata: { name: deviceClass }, spec: { selectors } },
      { ...scope.options, retainOnDelete: true },
    ),
  ];
}

export function createPlugin(parent: Scope, plan: Plan, pool: PoolPlan, plugin: Plugin): void {
  const scope = { ...parent, namespace: plan.names.pluginNamespace };
  const objectName = `${pool.name}-${plugin.name}`;
  const access = plugin.dra ? createDriverAccess(scope, objectName, plugin.dra) : [];
  const template = pluginPod(plan, pool, plugin, plugin.dra && objectName);
  const labels = pluginLabels(pool, plugin);
  declare(
    scope,
    k8s.apps.v1.DaemonSet,
    scope.name,
    // A running plugin proves nothing, and one node that is down would fail the wait. The release Job finds out.
    { metadata: metadata(scope, objectName, labels, noWait), spec: { selector: { matchLabels: labels }, template } },
    after(scope, ...access),
  );
}

/** The device plugin or DRA driver of a kind of card, with its exporter, in a namespace that admits them. */
export class DevicePlugin extends Component {
  /** The namespace of its pods. */
  readonly namespace: pulumi.Output<string>;

  constructor(name: string, args: DevicePluginInputs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:DevicePlugin", name, args, options);
    if (!args.selector)
      refuse(
        refusalText("required", "selector", `DevicePlugin ${name} must know its nodes. Set selector to their labels.`),
      );
    const how = { component: "DevicePlugin", kind: "device", at: (own: string) => `pools.${own}` } as const;
    const built = this.build(planStandalone(this, name, args, how), (cluster, planned) => {
      const { plan } = planned;
      const [pool] = plan.pools as [PoolPlan];
      const scope = scopeAfter(cluster, ...createPluginNamespace(cluster, planned));
      for (const plugin of pool.plugins) createPlugin({ ...scope, name: `${name}.${plugin.name}` }, plan, pool, plugin);
      return plan.names.pluginNamespace;
    });
    this.namespace = this.whenReady(built);
  }
}

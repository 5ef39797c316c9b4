import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import type { Plugin } from "../../catalog/plugins.ts";
import { pluginPod } from "../../plan/pods/device-plugin.ts";
import type { PoolPlan } from "../../plan/types/pools.ts";
import { Component, type ComponentArgs } from "../component.ts";
import { planStandalone } from "../inputs/standalone.ts";
import type { DevicePluginInputs } from "../inputs/types.ts";
import { refusalText, refuse } from "../refuse.ts";
import { after, metadata, noWait, type Scope } from "../scope.ts";
import { createPluginNamespace } from "../stack/namespaces.ts";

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

function createPlugin(scope: Scope, { plan, pool, plugin }: DevicePluginArgs): void {
  const objectName = `${pool.name}-${plugin.name}`;
  const access = plugin.dra ? createDriverAccess(scope, objectName, plugin.dra) : [];
  const template = pluginPod(plan, pool, plugin, plugin.dra && objectName);
  const { labels } = template.metadata;
  new k8s.apps.v1.DaemonSet(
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

  constructor(name: string, args: DevicePluginInputs | DevicePluginArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:DevicePlugin", name, args, options);
    if (!("plan" in args) && !args.selector)
      refuse(
        refusalText("required", "selector", `DevicePlugin ${name} must know its nodes. Set selector to their labels.`),
      );
    const how = { component: "DevicePlugin", kind: "device", at: (own: string) => `pools.${own}` } as const;
    const built = this.build("plan" in args ? args : planStandalone(this, name, args, how), (outside, planned) => {
      const { plan } = planned;
      const scope = { ...outside, namespace: plan.names.pluginNamespace };
      if ("plan" in args) createPlugin(scope, args);
      else {
        const [pool] = plan.pools as [PoolPlan];
        const options = after(scope, ...createPluginNamespace(scope, planned));
        for (const plugin of pool.plugins)
          createPlugin({ ...scope, name: `${name}.${plugin.name}`, options }, { plan, pool, plugin });
      }
      this.finish();
      return scope.namespace;
    });
    this.namespace = this.whenReady(built);
  }
}

// The cluster's one autoscaler, after config/ of github.com/kedacore/keda, without its optional admission webhooks.
import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { onPremises } from "../../plan/eks/cluster.ts";
import { kedaNames, kedaPods, kedaPorts } from "../../plan/pods/keda.ts";
import { isScaled } from "../../plan/roles/sizes.ts";
import { installsAutoscaler } from "../../plan/scaling/scaled-objects.ts";
import { refusal } from "../../settings/finding.ts";
import { createAccount, type Permission } from "../access.ts";
import type { Planned } from "../inputs/plan.ts";
import type { LiveCluster } from "../live/live-cluster.ts";
import { after, metadata, noWait, type Scope } from "../scope.ts";
import { createPullSecret } from "../stack/namespaces.ts";

const kinds = {
  "keda.sh": ["ScaledObject", "ScaledJob", "TriggerAuthentication", "ClusterTriggerAuthentication"],
  "eventing.keda.sh": ["CloudEventSource", "ClusterCloudEventSource"],
};

const may = (verbs: string, group: string, resources: string): Permission => ({
  apiGroups: [group],
  resources: resources.split(" "),
  verbs: verbs.split(" "),
});
const [read, change, own] = [
  "get list watch",
  "get list watch patch update",
  "get list watch patch update create delete",
];
const clusterRights = [
  may(read, "", "configmaps pods secrets services limitranges serviceaccounts"),
  may("create patch", "", "events"),
  may("create patch", "events.k8s.io", "events"),
  may(read, "apps", "deployments replicasets statefulsets"),
  may(read, "discovery.k8s.io", "endpointslices"),
  may(change, "*", "*/scale"),
  may(change, "apiregistration.k8s.io", "apiservices"),
  may(own, "autoscaling", "horizontalpodautoscalers"),
  may(own, "batch", "jobs"),
  ...Object.keys(kinds).map((group) => may(change, group, "*")),
];

function createDefinition(scope: Scope, group: string, kind: string): pulumi.Resource {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", x_kubernetes_preserve_unknown_fields: true };
  const versions = [
    { name: "v1alpha1", served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
  ];
  return new k8s.apiextensions.v1.CustomResourceDefinition(
    `${scope.name}-${plural}`,
    {
      metadata: { ...metadata(scope, `${plural}.${group}`), namespace: undefined },
      spec: { group, scope: kind.startsWith("Cluster") ? "Cluster" : "Namespaced", names: { kind, plural }, versions },
    },
    scope.options,
  );
}

function createRights(scope: Scope): pulumi.Resource[] {
  const clusterWide = (name: string) => ({ ...metadata(scope, name), namespace: undefined });
  const account = { kind: "ServiceAccount", name: String(kedaNames.operator), namespace: scope.namespace };
  const roleRef = (kind: string, name: pulumi.Input<string>) => ({ apiGroup: "rbac.authorization.k8s.io", kind, name });
  const role = (name: string, rules: Permission[]) =>
    new k8s.rbac.v1.ClusterRole(`${scope.name}-${name}`, { metadata: clusterWide(name), rules }, scope.options).metadata
      .name;
  const bind = (name: string, to: pulumi.Input<string>, subject = account) =>
    new k8s.rbac.v1.ClusterRoleBinding(
      `${scope.name}-${name}`,
      { metadata: clusterWide(name), roleRef: roleRef("ClusterRole", to), subjects: [subject] },
      scope.options,
    );
  const autoscaler = { ...account, name: "horizontal-pod-autoscaler", namespace: "kube-system" };
  return [
    ...createAccount(scope, kedaNames.operator, [may(own, "", "secrets"), may(own, "coordination.k8s.io", "leases")]),
    bind(kedaNames.operator, role(kedaNames.operator, clusterRights)),
    bind("keda-system-auth-delegator", "system:auth-delegator"),
    bind(
      "keda-hpa-controller-external-metrics",
      role("keda-external-metrics-reader", [may(read, "external.metrics.k8s.io", "*")]),
      autoscaler,
    ),
    new k8s.rbac.v1.RoleBinding(
      `${scope.name}-auth-reader`,
      {
        metadata: metadata({ ...scope, namespace: "kube-system" }, "keda-auth-reader"),
        roleRef: roleRef("Role", "extension-apiserver-authentication-reader"),
        subjects: [account],
      },
      scope.options,
    ),
  ];
}

function install(cluster: Scope, planned: Planned): pulumi.Resource[] {
  const { plan } = planned;
  const { namespace } = plan.settings.autoscaler;
  // Other stacks scale on it, and their objects have finalizers that only it clears. So it outlasts this stack.
  // But hybrid servers leave before a destroy, and while an APIService has no pod, no namespace can be deleted.
  const retainOnDelete = !onPremises(plan.settings);
  const outside = { name: `${cluster.name}-keda`, namespace, options: { ...cluster.options, retainOnDelete } };
  const home = new k8s.core.v1.Namespace(
    outside.name,
    { metadata: { ...metadata(outside, namespace), namespace: undefined } },
    { ...outside.options, retainOnDelete: true },
  );
  const scope = { ...outside, options: after(outside, home) };
  const definitions = Object.entries(kinds).flatMap(([group, all]) =>
    all.map((kind) => createDefinition(scope, group, kind)),
  );
  const needs = [...definitions, ...createRights(scope), ...createPullSecret(scope, planned)];
  const serve = (part: keyof typeof kedaNames, port: number, ...before: pulumi.Resource[]) => {
    const [name, template] = [kedaNames[part], kedaPods(plan)[part]];
    const { labels } = template.metadata;
    const ports = [{ port, targetPort: kedaPorts[part] }];
    const service = new k8s.core.v1.Service(
      `${scope.name}-${part}`,
      { metadata: metadata(scope, name, labels, noWait), spec: { selector: labels, ports } },
      scope.options,
    );
    const spec = { replicas: 1, selector: { matchLabels: labels }, template };
    return new k8s.apps.v1.Deployment(
      `${scope.name}-${part}`,
      { metadata: metadata(scope, name, labels), spec },
      after(scope, service, ...before),
    );
  };
  const group = "external.metrics.k8s.io";
  // The operator writes its authority's certificate into this, and is not ready until it has.
  const api = new k8s.apiregistration.v1.APIService(
    scope.name,
    {
      metadata: { ...metadata(scope, `v1beta1.${group}`, {}, noWait), namespace: undefined },
      spec: {
        group,
        version: "v1beta1",
        groupPriorityMinimum: 100,
        versionPriority: 100,
        service: { name: kedaNames.metrics, namespace, port: 443 },
      },
    },
    after(scope, ...needs),
  );
  return [serve("operator", kedaPorts.operator, api), serve("metrics", 443, api)];
}

/** KEDA, where the stack installs it. */
export function provideAutoscaler(cluster: Scope, planned: Planned): pulumi.Resource[] {
  return installsAutoscaler(planned.plan) ? install(cluster, planned) : [];
}

export async function requireAutoscaler(live: LiveCluster): Promise<void> {
  const scaled = !installsAutoscaler(live.plan) && live.plan.graphs.find(isScaled);
  if (!scaled || (await live.ask((api) => api("GET", "/apis/keda.sh/v1alpha1"))) !== undefined) return;
  const message =
    "The cluster has no KEDA, which does the scaling. Set autoscaler: { install: true } in one stack, or install KEDA yourself.";
  await live.refuseUp([refusal("no-autoscaler", `${scaled.path}.scale`, message)]);
}

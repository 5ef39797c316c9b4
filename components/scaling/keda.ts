// The cluster's one autoscaler, after config/ of github.com/kedacore/keda, without its optional admission webhooks.
import * as k8s from "@pulumi/kubernetes";
import { onPremises } from "../../plan/eks/cluster.ts";
import { kedaNames, kedaPods, kedaPorts } from "../../plan/pods/keda.ts";
import { installsAutoscaler } from "../../plan/scaling/scaled-objects.ts";
import { createAccount, type Permission, roleRef } from "../access.ts";
import type { Planned } from "../inputs/plan.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, clusterWide, declare, metadata, noWait, type Scope, scopeAfter } from "../scope.ts";
import { createPullSecret } from "../stack/secrets.ts";

const kinds = {
  "keda.sh": ["ScaledObject", "ScaledJob", "TriggerAuthentication", "ClusterTriggerAuthentication"],
  "eventing.keda.sh": ["CloudEventSource", "ClusterCloudEventSource"],
};

const may = (verbs: string, group: string, resources: string): Permission => ({
  apiGroups: [group],
  resources: resources.split(" "),
  verbs: verbs.split(" "),
});
const read = "get list watch";
const change = `${read} patch update`;
const own = `${change} create delete`;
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

function createDefinition(scope: Scope, group: string, kind: string): Dependency {
  const plural = `${kind.toLowerCase()}s`;
  const openAPIV3Schema = { type: "object", x_kubernetes_preserve_unknown_fields: true };
  const versions = [
    { name: "v1alpha1", served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
  ];
  return declare(scope, k8s.apiextensions.v1.CustomResourceDefinition, `${scope.name}-${plural}`, {
    metadata: metadata(clusterWide, `${plural}.${group}`),
    spec: { group, scope: kind.startsWith("Cluster") ? "Cluster" : "Namespaced", names: { kind, plural }, versions },
  });
}

function createRights(scope: Scope): Dependency[] {
  const operator = { kind: "ServiceAccount", name: String(kedaNames.operator), namespace: scope.namespace };
  const podAutoscaler = { ...operator, name: "horizontal-pod-autoscaler", namespace: "kube-system" };
  const createRole = (name: string, rules: Permission[]) =>
    declare(scope, k8s.rbac.v1.ClusterRole, `${scope.name}-${name}`, { metadata: metadata(clusterWide, name), rules });
  const bind = (name: string, role: string, subject: typeof operator, ...needs: Dependency[]) => {
    const binding = {
      metadata: metadata(clusterWide, name),
      roleRef: roleRef("ClusterRole", role),
      subjects: [subject],
    };
    return declare(scope, k8s.rbac.v1.ClusterRoleBinding, `${scope.name}-${name}`, binding, after(scope, ...needs));
  };
  const metricsReader = "keda-external-metrics-reader";
  const readsMetrics = createRole(metricsReader, [may(read, "external.metrics.k8s.io", "*")]);
  return [
    ...createAccount(scope, kedaNames.operator, [may(own, "", "secrets"), may(own, "coordination.k8s.io", "leases")]),
    bind(kedaNames.operator, kedaNames.operator, operator, createRole(kedaNames.operator, clusterRights)),
    bind("keda-system-auth-delegator", "system:auth-delegator", operator),
    bind("keda-hpa-controller-external-metrics", metricsReader, podAutoscaler, readsMetrics),
    declare(scope, k8s.rbac.v1.RoleBinding, `${scope.name}-auth-reader`, {
      metadata: metadata({ namespace: "kube-system" }, "keda-auth-reader"),
      roleRef: roleRef("Role", "extension-apiserver-authentication-reader"),
      subjects: [operator],
    }),
  ];
}

function install(cluster: Scope, planned: Planned): Dependency[] {
  const { plan } = planned;
  const { namespace } = plan.settings.autoscaler;
  // Other stacks scale on KEDA, and their ScaledObjects have finalizers that only KEDA clears. So it outlasts this stack.
  // But hybrid servers leave before a destroy, and while an APIService has no pod, no namespace can be deleted.
  const retainOnDelete = !onPremises(plan.settings);
  const outside = {
    ...cluster,
    name: `${cluster.name}-keda`,
    namespace,
    options: { ...cluster.options, retainOnDelete },
  };
  const kedaNamespace = declare(
    outside,
    k8s.core.v1.Namespace,
    outside.name,
    { metadata: metadata(clusterWide, namespace) },
    { ...outside.options, retainOnDelete: true },
  );
  const scope = scopeAfter(outside, kedaNamespace);
  // This ConfigMap alone goes with the stack. While it exists, no other stack may install KEDA here.
  const owner = { metadata: metadata(scope, "tandem-autoscaler") };
  declare(scope, k8s.core.v1.ConfigMap, `${scope.name}-owner`, owner, { ...scope.options, retainOnDelete: false });
  const definitions = Object.entries(kinds).flatMap(([group, all]) =>
    all.map((kind) => createDefinition(scope, group, kind)),
  );
  const needs = [...definitions, ...createRights(scope), ...createPullSecret(scope, planned)];
  const serve = (part: keyof typeof kedaNames, port: number, ...before: Dependency[]) => {
    const name = kedaNames[part];
    const template = kedaPods(plan)[part];
    const labels = { app: name };
    const ports = [{ port, targetPort: kedaPorts[part] }];
    const service = declare(scope, k8s.core.v1.Service, `${scope.name}-${part}`, {
      metadata: metadata(scope, name, labels, noWait),
      spec: { selector: labels, ports },
    });
    const spec = { replicas: 1, selector: { matchLabels: labels }, template };
    return declare(
      scope,
      k8s.apps.v1.Deployment,
      `${scope.name}-${part}`,
      { metadata: metadata(scope, name, labels), spec },
      after(scope, service, ...before),
    );
  };
  const group = "external.metrics.k8s.io";
  // The operator writes its authority's certificate into the APIService, and is not ready until it has.
  const api = declare(
    scope,
    k8s.apiregistration.v1.APIService,
    scope.name,
    {
      metadata: metadata(clusterWide, `v1beta1.${group}`, {}, noWait),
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
export function provideAutoscaler(cluster: Scope, planned: Planned): Dependency[] {
  return installsAutoscaler(planned.plan) ? install(cluster, planned) : [];
}

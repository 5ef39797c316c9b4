// What etcd and NATS have in common: members with stable names, which only Dynamo's pods may reach.
import * as k8s from "@pulumi/kubernetes";
import type { PodTemplate } from "../../plan/types/pods.ts";
import type { Plan } from "../../plan/types/stack.ts";
import { label } from "../../release/contract.ts";
import { admitOnly, type AllowedTraffic, evictOneAtATime, podsWith } from "../policies.ts";
import type { Dependency } from "../deployment/declarations.ts";
import { after, declare, metadata, noWait, type Scope } from "../scope.ts";

interface Quorum {
  name: string;
  members: number;
  template: PodTemplate;
  clientPort: number;
  peerPort: number;
  observers: AllowedTraffic[];
  claims?: k8s.types.input.core.v1.PersistentVolumeClaim[];
  needs: Dependency[];
}

export function createQuorum(scope: Scope, plan: Plan, quorum: Quorum): Promise<k8s.apps.v1.StatefulSet> {
  const { name, members, template, clientPort, peerPort, observers, claims, needs } = quorum;
  const { labels } = template.metadata;
  const service = declare(scope, k8s.core.v1.Service, `${scope.name}-${name}`, {
    metadata: metadata(scope, name, labels, noWait),
    // Members must find each other before any of them is ready.
    spec: {
      clusterIP: "None",
      publishNotReadyAddresses: true,
      selector: labels,
      ports: [{ name: "client", port: clientPort }],
    },
  });
  admitOnly(scope, name, { matchLabels: labels }, [
    {
      // A component by itself serves the graphs of any namespace that have its credentials.
      from: [
        {
          podSelector: { matchExpressions: [{ key: label.generation, operator: "Exists" }] },
          ...(plan.owner && { namespaceSelector: {} }),
        },
      ],
      ports: [clientPort],
    },
    { from: [podsWith(labels)], ports: [peerPort] },
    ...observers,
  ]);
  // A volume may tie its member to a node, and then only a node for each lets a drain end.
  if (members > 1 && plan.support.nodeCount >= (claims ? members : 2)) evictOneAtATime(scope, name, labels);
  return declare(
    scope,
    k8s.apps.v1.StatefulSet,
    `${scope.name}-${name}`,
    {
      metadata: metadata(scope, name, labels),
      spec: {
        serviceName: name,
        replicas: members,
        // If members started in order, the first would wait for a quorum for ever.
        podManagementPolicy: "Parallel",
        selector: { matchLabels: labels },
        template,
        volumeClaimTemplates: claims,
        persistentVolumeClaimRetentionPolicy: claims && { whenDeleted: "Delete", whenScaled: "Delete" },
      },
    },
    // A lone etcd that restarts takes every worker with it, which no new default for its limit is worth.
    { ...after(scope, service, ...needs), ignoreChanges: ["spec.template.spec.containers[0].resources.limits"] },
  );
}

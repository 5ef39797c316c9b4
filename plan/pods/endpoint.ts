import { images } from "../../catalog/images.ts";
import { gateEntry, type Site, teamKeyEntry } from "../../endpoint/contract.ts";
import type { EndpointCheck } from "../../release/contract.ts";
import {
  endpointFolders,
  endpointKeysName,
  endpointLabels,
  endpointMemory,
  endpointName,
  endpointPorts,
  policyFile,
} from "../endpoint/contract.ts";
import { endsTls } from "../endpoint/policy.ts";
import { envList, fromSecret } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { mirrored, sortedEntries } from "../names.ts";
import type { EndpointPlan } from "../types/endpoint.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan, StackShape } from "../types/stack.ts";
import { type Folder, inlineFiles, reserve, restrictedPod, scrapeAnnotations, secretFolder } from "./base.ts";
import { offLeavingNodes } from "./leaving-nodes.ts";
import { routingDelaySeconds } from "./stopping.ts";
import { changePod } from "./patch.ts";

/** Where the program runs in a cluster. */
export const siteOf = (namespace: string, endpoint: EndpointPlan): Site => ({
  ports: endpointPorts,
  folders: {
    keys: endpointFolders.keys,
    serviceAccount: "/var/run/secrets/kubernetes.io/serviceaccount",
    tls: endsTls(endpoint) && endpointFolders.tls,
  },
  namespace,
  routingDelaySeconds,
});

/** Node would size its young generation by the pod's memory limit, which is there for large bodies. */
export const endpointNodeFlags = ["--max-semi-space-size=4"];

/** The generated keys, and beside them those that the user brings, each in a file named after its team and itself. */
function keysFolder(plan: Plan, { teams }: EndpointPlan): Folder {
  const brought = sortedEntries(teams).flatMap(([team, { secretKeys = {} }]) =>
    sortedEntries(secretKeys).map(([name, secret]) => {
      const source = typeof secret === "string" ? { existingSecret: plan.names.secrets, key: secret } : secret;
      const items = [{ key: source.key, path: teamKeyEntry(team, name) }];
      // Deleting one team's Secret must revoke that key, and not keep every team's pods from starting.
      return { secret: { name: source.existingSecret, items, optional: true } };
    }),
  );
  const sources = [{ secret: { name: endpointKeysName } }, ...brought];
  return { volume: { name: "key-files", projected: { sources } }, path: endpointFolders.keys, readOnly: true };
}

/** Each of the two ConfigMaps is named after what it holds, so that a change of either is a change of the pod. */
export function endpointPod(
  plan: Plan,
  endpoint: EndpointPlan,
  configMaps: Record<"program" | "policy", string>,
): PodTemplate {
  const tlsSecret = endsTls(endpoint);
  const drainSeconds = Math.max(0, ...plan.graphs.map((graph) => graph.drainSeconds));
  const health = { httpGet: { path: "/health", port: endpointPorts.metrics }, timeoutSeconds: 3 };
  const configFolders = (["program", "policy"] as const).map((name) => ({
    volume: { name, configMap: { name: configMaps[name] } },
    path: endpointFolders[name],
    readOnly: true,
  }));
  const pod = restrictedPod(plan, {
    labels: endpointLabels,
    annotations: scrapeAnnotations(endpointPorts.metrics),
    folders: [
      ...configFolders,
      keysFolder(plan, endpoint),
      ...(tlsSecret ? [secretFolder("tls", tlsSecret, endpointFolders.tls)] : []),
    ],
    main: {
      image: mirrored(images.node, plan.settings.registry.mirror),
      command: [
        "node",
        ...endpointNodeFlags,
        `${endpointFolders.program}/main.mjs`,
        `${endpointFolders.policy}/${policyFile}`,
      ],
      ports: [
        { name: "api", containerPort: endpointPorts.http },
        { name: "metrics", containerPort: endpointPorts.metrics },
      ],
      resources: reserve("200m", "256Mi", endpointMemory),
      readinessProbe: { ...health, periodSeconds: 1 },
      livenessProbe: { ...health, initialDelaySeconds: 10, periodSeconds: 10, failureThreshold: 6 },
    },
    spec: {
      serviceAccountName: endpointName,
      automountServiceAccountToken: true,
      terminationGracePeriodSeconds: drainSeconds + 15,
    },
  });
  return offLeavingNodes(plan, changePod(plan, pod, endpoint.settings));
}

/** The pod that asks every graph through the endpoint. `entry` is the file that starts its program. */
export function endpointCheckPod(stack: StackShape, check: EndpointCheck, entry: string): PodTemplate {
  const files = inlineFiles("/etc/tandem", { "check.json": JSON.stringify(check) });
  const pod = restrictedPod(stack, {
    labels: componentLabels("endpoint-check"),
    annotations: files.annotations,
    folders: [
      files.folder,
      { volume: { name: "program", configMap: { name: stack.names.release } }, path: "/release", readOnly: true },
    ],
    main: {
      image: mirrored(images.node, stack.settings.registry.mirror),
      command: ["node", `/release/${entry}`, "/etc/tandem/check.json"],
      env: envList({ GATE_KEY: fromSecret(endpointKeysName, gateEntry) }),
      resources: reserve("50m", "96Mi", "1Gi"),
    },
    spec: { restartPolicy: "Never", terminationGracePeriodSeconds: 1 },
  });
  return changePod(stack, pod, stack.settings.jobs);
}

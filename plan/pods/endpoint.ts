import { images } from "../../catalog/images.ts";
import type { EndpointCheck } from "../../release/contract.ts";
import {
  endpointFolders,
  endpointKeysName,
  endpointLabels,
  endpointMemory,
  endpointPorts,
} from "../endpoint/contract.ts";
import { endsTls } from "../endpoint/policy.ts";
import { envList, fromSecret } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { mirrored } from "../names.ts";
import type { EndpointPlan } from "../types/endpoint.ts";
import type { PodTemplate } from "../types/pods.ts";
import type { Plan, StackShape } from "../types/stack.ts";
import { inlineFiles, reserve, restrictedPod, scrapeAnnotations, secretFolder } from "./base.ts";
import { routingDelaySeconds } from "./member.ts";

/** `configMap` holds its configuration, and is named after it. */
export function endpointPod(plan: Plan, endpoint: EndpointPlan, configMap: string): PodTemplate {
  const tlsSecret = endsTls(endpoint);
  const drainSeconds = Math.max(0, ...plan.graphs.map((graph) => graph.drainSeconds));
  const health = { httpGet: { path: "/health", port: endpointPorts.metrics }, timeoutSeconds: 3 };
  return restrictedPod(plan, {
    labels: endpointLabels,
    annotations: scrapeAnnotations(endpointPorts.metrics),
    folders: [
      { volume: { name: "config", configMap: { name: configMap } }, path: endpointFolders.config, readOnly: true },
      secretFolder("keys", endpointKeysName, endpointFolders.keys),
      ...(tlsSecret ? [secretFolder("tls", tlsSecret, endpointFolders.tls)] : []),
    ],
    main: {
      image: mirrored(images.haproxy, plan.settings.registry.mirror),
      command: ["haproxy", ...haproxyFlags, "-f", `${endpointFolders.config}/haproxy.cfg`],
      ports: [
        { name: "api", containerPort: endpointPorts.http },
        { name: "metrics", containerPort: endpointPorts.metrics },
      ],
      resources: { requests: { cpu: "200m", memory: "256Mi" }, limits: { memory: endpointMemory } },
      readinessProbe: { ...health, periodSeconds: 1 },
      livenessProbe: { ...health, initialDelaySeconds: 10, periodSeconds: 10, failureThreshold: 6 },
      // The image's stop signal is SIGUSR1, on which HAProxy finishes its answers.
      lifecycle: { preStop: { sleep: { seconds: routingDelaySeconds } } },
    },
    spec: { terminationGracePeriodSeconds: drainSeconds + 15 },
  });
}

/** A large buffer that went back to a shared pool would keep the memory that its body took. */
export const haproxyFlags = ["-db", "-dMno-global"];

/** The pod that asks every graph through the endpoint. `entry` is the file that starts its program. */
export function endpointCheckPod(stack: StackShape, check: EndpointCheck, entry: string): PodTemplate {
  const files = inlineFiles("/etc/tandem", { "check.json": JSON.stringify(check) });
  return restrictedPod(stack, {
    labels: componentLabels("endpoint-check"),
    annotations: files.annotations,
    folders: [
      files.folder,
      { volume: { name: "program", configMap: { name: stack.names.release } }, path: "/release", readOnly: true },
    ],
    main: {
      image: mirrored(images.node, stack.settings.registry.mirror),
      command: ["node", `/release/${entry}`, "/etc/tandem/check.json"],
      env: envList({ GATE_KEY: fromSecret(endpointKeysName, "gate") }),
      resources: reserve("50m", "96Mi"),
    },
    spec: { restartPolicy: "Never", terminationGracePeriodSeconds: 1 },
  });
}

import { images } from "../../catalog/images.ts";
import { label, liveServiceName } from "../../release/contract.ts";
import { namesOf } from "../engines/served-apis.ts";
import { proxyLabels } from "../labels.ts";
import { keysSecretName, mirrored } from "../names.ts";
import { largestRequestMiB, nginxConfig, proxyFolders, proxyPorts } from "../proxy/config.ts";
import type { GraphPlan } from "../types/graphs.ts";
import type { Container, PodTemplate } from "../types/pods.ts";
import type { Plan } from "../types/stack.ts";
import { inlineFiles, reserve, restrictedPod, scratch, secretFolder } from "./base.ts";
import { routingDelaySeconds } from "./stopping.ts";
import { offLeavingNodes } from "./leaving-nodes.ts";
import { withUserUnlessAssigned } from "./openshift.ts";
import { changePod } from "./patch.ts";

// get_body_limit, in Dynamo's lib/llm/src/http/service/openai.rs.
const dynamoBodyLimit = { variable: "DYN_HTTP_BODY_LIMIT_MB", defaultMiB: 45 };

/** The largest body that both the proxy and the server behind it take. */
function requestMiB({ dynamo, servedName, workloads }: GraphPlan): number {
  if (!dynamo || !servedName) return largestRequestMiB;
  const frontend = workloads.find(({ template }) => template.metadata.labels[label.entry])?.template.spec.containers[0];
  const setting = frontend?.env?.find(({ name }) => name === dynamoBodyLimit.variable);
  if (setting?.valueFrom) return largestRequestMiB;
  return Math.min(largestRequestMiB, Number(/^\d+$/.exec(setting?.value ?? "")?.[0]) || dynamoBodyLimit.defaultMiB);
}

/**
 * A Service sends clients to a pod until Kubernetes has noticed its crash. A second nginx on the same ports takes those
 * connections, which would otherwise be refused.
 */
const twinOf = (main: Container): Container => ({
  ...main,
  name: "twin",
  ports: undefined,
  volumeMounts: main.volumeMounts?.map((mount) => (mount.mountPath === "/tmp" ? { ...mount, subPath: "twin" } : mount)),
});

export function proxyPod(plan: Plan, graph: GraphPlan): PodTemplate {
  const { name, servedName, routes, drainSeconds, settings } = graph;
  const tlsSecret = settings.expose?.type === "LoadBalancer" ? settings.expose.tlsSecret : undefined;
  const text = nginxConfig({
    upstream: graph.parked ? undefined : `${liveServiceName(name)}.${plan.namespace}.svc`,
    routes,
    models: namesOf(graph),
    dynamo: Boolean(graph.dynamo && servedName),
    requestMiB: requestMiB(graph),
    tls: tlsSecret !== undefined,
    drainSeconds,
  });
  const config = inlineFiles("/etc/tandem", { "nginx.conf": text });
  const health = { httpGet: { path: "/", port: proxyPorts.health }, timeoutSeconds: 3 };
  const pod = restrictedPod(plan, {
    labels: proxyLabels(name),
    annotations: config.annotations,
    folders: [
      config.folder,
      scratch("tmp", "/tmp"),
      secretFolder("keys", keysSecretName(name), proxyFolders.keys),
      ...(tlsSecret ? [secretFolder("tls", tlsSecret, proxyFolders.tls)] : []),
    ],
    main: {
      image: mirrored(images.nginx, plan.settings.registry.mirror),
      command: ["nginx", "-e", "stderr", "-c", `${config.folder.path}/nginx.conf`],
      ports: [{ name: "http", containerPort: proxyPorts.http }],
      resources: reserve("50m", "64Mi", "2Gi"),
      readinessProbe: { ...health, periodSeconds: 1 },
      livenessProbe: { ...health, periodSeconds: 10, failureThreshold: 6 },
      // The image's stop signal is SIGQUIT, on which nginx finishes its answers.
      lifecycle: { preStop: { sleep: { seconds: routingDelaySeconds } } },
    },
    spec: { terminationGracePeriodSeconds: drainSeconds + 15 },
  });
  // After the user's patch, so that the twin has the image and resources that `main` was given.
  const { metadata, spec } = offLeavingNodes(plan, withUserUnlessAssigned(plan, changePod(plan, pod, settings.proxy)));
  // A lone proxy leaves the Service when either container dies, so a twin would gain it nothing.
  const twins = settings.proxy.replicas > 1 ? spec.containers.filter(({ name }) => name === "main").map(twinOf) : [];
  return { metadata, spec: { ...spec, containers: [...spec.containers, ...twins] } };
}

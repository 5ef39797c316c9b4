import { images } from "../../catalog/images.ts";
import { label } from "../../release/contract.ts";
import { envList, fromSecret } from "../env.ts";
import { componentLabels } from "../labels.ts";
import { memberHosts, mirrored } from "../names.ts";
import type { EnvVar, PodTemplate } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { inlineFiles, lockedDown, reserve, restrictedPod, scrapeAnnotations, scratch } from "./base.ts";
import { natsPorts, natsUser } from "./discovery.ts";
import { changePod, patchPod } from "./patch.ts";

/** NATS fills in only whole values, so Kubernetes puts the password into the addresses. */
function routesOf({ natsName, namespace, settings }: StackShape): EnvVar {
  const hosts = memberHosts(natsName, namespace, settings.nats.servers);
  return {
    name: "ROUTES",
    value: JSON.stringify(hosts.map((host) => `nats://route:$(PASSWORD)@${host}:${natsPorts.cluster}`)),
  };
}

function configOf({ settings }: StackShape): string {
  const cluster = `cluster {
  name: tandem
  port: ${natsPorts.cluster}
  no_advertise: true
  authorization { user: route, password: $PASSWORD }
  routes: $ROUTES
}
`;
  return `server_name: $POD_NAME
port: ${natsPorts.client}
http_port: ${natsPorts.monitor}
# Dynamo sends whole prompts, with their embeddings.
max_payload: 15728640
authorization { user: ${natsUser}, password: $PASSWORD }
jetstream { store_dir: /data }
${settings.nats.servers > 1 ? cluster : ""}`;
}

export function natsPod(plan: StackShape): PodTemplate {
  const { folder, annotations } = inlineFiles("/etc/tandem", { "nats.conf": configOf(plan) });
  const probe = (path: string) => ({
    httpGet: { path, port: natsPorts.monitor },
    timeoutSeconds: 5,
  });
  const { monitoring, registry } = plan.settings;
  const pod = restrictedPod(plan, {
    labels: { ...componentLabels("nats"), [label.memberOf]: plan.natsName },
    annotations: { ...annotations, ...scrapeAnnotations(monitoring && natsPorts.metrics) },
    // Events are worth nothing after a restart, so JetStream gets no claim.
    folders: [folder, scratch("data", "/data")],
    main: {
      image: mirrored(images.nats, registry.mirror),
      command: ["nats-server", "--config", `${folder.path}/nats.conf`],
      env: [
        ...envList({ POD_NAME: { field: "metadata.name" }, PASSWORD: fromSecret(plan.natsName, "password") }),
        routesOf(plan),
      ],
      resources: reserve("50m", "128Mi", "4Gi"),
      // Of three, ready only once they have found each other.
      readinessProbe: { ...probe("/healthz"), periodSeconds: 1 },
      livenessProbe: { ...probe("/healthz?js-enabled-only=true"), periodSeconds: 10, failureThreshold: 6 },
    },
  });
  // NATS has no Prometheus format of its own.
  const exporter = {
    name: "exporter",
    image: mirrored(images.natsExporter, registry.mirror),
    args: [`-port=${natsPorts.metrics}`, "-varz", `http://127.0.0.1:${natsPorts.monitor}`],
    ports: [{ name: "metrics", containerPort: natsPorts.metrics }],
    resources: reserve("10m", "32Mi", "256Mi"),
    securityContext: { ...lockedDown, readOnlyRootFilesystem: true },
  };
  return changePod(plan, patchPod(pod, monitoring && { containers: [exporter] }), plan.settings.nats);
}

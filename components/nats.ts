import * as k8s from "@pulumi/kubernetes";
import * as pulumi from "@pulumi/pulumi";
import * as random from "@pulumi/random";
import { images } from "../catalog/images.ts";
import type { EnvVar, PodTemplate } from "../plan/kubernetes.ts";
import { memberHosts, mirrored } from "../plan/names.ts";
import { inlineFiles, lockedDown, reserve, restrictedPod, scrapeAnnotations, scratch } from "../plan/pods/base.ts";
import { natsPorts, natsUser } from "../plan/pods/discovery.ts";
import { envList, fromSecret } from "../plan/pods/env.ts";
import { patchPod } from "../plan/pods/patch.ts";
import type { Plan } from "../plan/types.ts";
import { Component, type ComponentArgs } from "./component.ts";
import { scraping } from "./guards.ts";
import { componentLabels, metadata, placeIn } from "./place.ts";
import { createQuorum, memberLabel } from "./quorum.ts";

export type NatsArgs = ComponentArgs;

/** NATS fills in only whole values, so Kubernetes puts the password into the addresses. */
function routesOf({ natsName, namespace, settings }: Plan): EnvVar {
  const hosts = memberHosts(natsName, namespace, settings.nats.servers);
  return {
    name: "ROUTES",
    value: JSON.stringify(hosts.map((host) => `nats://route:$(PASSWORD)@${host}:${natsPorts.cluster}`)),
  };
}

function configOf({ settings }: Plan): string {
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

function podOf(plan: Plan): PodTemplate {
  const { folder, annotations } = inlineFiles("/etc/tandem", { "nats.conf": configOf(plan) });
  const probe = (path: string) => ({
    httpGet: { path, port: natsPorts.monitor },
    timeoutSeconds: 5,
  });
  const { monitoring, registry } = plan.settings;
  const pod = restrictedPod(plan, {
    labels: { ...componentLabels("nats"), [memberLabel]: plan.natsName },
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
      resources: reserve("50m", "128Mi"),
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
    resources: reserve("10m", "32Mi"),
    securityContext: { ...lockedDown, readOnlyRootFilesystem: true },
  };
  return patchPod(pod, monitoring && { containers: [exporter] });
}

/** Dynamo's event bus, with JetStream: one server or three, behind a generated password. */
export class Nats extends Component {
  constructor(name: string, args: NatsArgs, options?: pulumi.ComponentResourceOptions) {
    super("tandem:index:Nats", name, args, options);
    const { plan } = args;
    const place = placeIn(this, name, plan.namespace, options);
    const { natsName, settings } = plan;
    const password = new random.RandomPassword(`${name}-${natsName}`, { length: 32, special: false }, { parent: this });
    const secret = new k8s.core.v1.Secret(
      `${name}-${natsName}`,
      // NATS parses the value as config, and would take a leading digit for the start of a number.
      { metadata: metadata(place, natsName), stringData: { password: pulumi.interpolate`p${password.result}` } },
      place.options,
    );
    createQuorum(place, plan, {
      name: natsName,
      members: settings.nats.servers,
      template: podOf(plan),
      clientPort: natsPorts.client,
      peerPort: natsPorts.cluster,
      observers: scraping(settings.monitoring, [natsPorts.metrics]),
      needs: [secret],
    });
    this.finish(name);
  }
}

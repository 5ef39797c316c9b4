import * as k8s from "@pulumi/kubernetes";
import type * as pulumi from "@pulumi/pulumi";
import { images } from "../../catalog/images.ts";
import { digest, keysSecretName, mirrored, shared } from "../../plan/names.ts";
import { reserve, restrictedPod } from "../../plan/pods/base.ts";
import { envList, fromSecret } from "../../plan/pods/env.ts";
import type { GraphPlan, Plan } from "../../plan/types.ts";
import { liveServiceName, releaseSeconds, type ReleaseSpec } from "../../release/contract.ts";
import { createAccount } from "../access.ts";
import { after, componentLabels, metadata, type Place } from "../place.ts";
import { releaseEntry } from "./release-program.ts";

// 128, plus SIGKILL or SIGTERM.
const killedExitCodes = [137, 143];

/** The Job that makes the graph's generation the live one. It runs again on any change, failure or drift. */
export function createReleaseJob(
  place: Place,
  plan: Plan,
  graph: GraphPlan,
  url: string,
  needs: pulumi.Resource[],
): k8s.batch.v1.Job {
  const { name, generation, gate, startupSeconds, drainSeconds, settings } = graph;
  const replicas = Object.fromEntries(graph.workloads.map((each) => [each.role, each.replicas]));
  const spec: ReleaseSpec = {
    namespace: plan.namespace,
    graph: name,
    generation,
    replicas,
    startupSeconds,
    drainSeconds,
    mayStop: !plan.settings.protect || plan.settings.allow.includes("downtime"),
    gate,
    url,
  };
  const accountName = `${name}-release`;
  const account = createAccount(place, accountName, [
    { apiGroups: [""], resources: ["pods"], verbs: ["list", "patch"] },
    { apiGroups: [""], resources: ["pods/log", "events"], verbs: ["get", "list"] },
    { apiGroups: [""], resources: ["services"], verbs: ["list"] },
    { apiGroups: [""], resources: ["services"], resourceNames: [liveServiceName(name)], verbs: ["get", "patch"] },
    { apiGroups: ["apps"], resources: ["deployments", "statefulsets"], verbs: ["list", "delete"] },
    { apiGroups: ["apps"], resources: ["deployments/scale", "statefulsets/scale"], verbs: ["patch"] },
    { apiGroups: ["batch"], resources: ["jobs"], verbs: ["list", "delete"] },
  ]);

  const labels = componentLabels("release", name);
  const [key = ""] = settings.apiKeys;
  const template = restrictedPod(plan, {
    labels,
    // The way in is asked again when it changes. A new version of the program waits for the next release.
    annotations: { "tandem/front": digest([settings.apiKeys, settings.proxy, settings.expose]) },
    folders: [{ volume: { name: "program", configMap: { name: shared.release } }, path: "/release", readOnly: true }],
    main: {
      image: mirrored(images.node, plan.settings.registry.mirror),
      command: ["node", `/release/${releaseEntry}`],
      env: envList({
        RELEASE: JSON.stringify(spec),
        POD_NAME: { field: "metadata.name" },
        NODE_EXTRA_CA_CERTS: "/var/run/secrets/kubernetes.io/serviceaccount/ca.crt",
        ...(gate && { API_KEY: fromSecret(keysSecretName(name), `key.${key}`) }),
      }),
      resources: reserve("50m", "96Mi"),
    },
    spec: {
      serviceAccountName: accountName,
      automountServiceAccountToken: true,
      restartPolicy: "Never",
      terminationGracePeriodSeconds: 1,
    },
  });
  // Releases that are short of cards wait for each other.
  const queue = graph.update === "seamless" ? 1 : plan.graphs.length;
  const annotations = {
    "pulumi.com/replaceUnready": "true",
    "pulumi.com/timeoutSeconds": String(queue * releaseSeconds(spec)),
  };
  return new k8s.batch.v1.Job(
    `${place.name}-release`,
    {
      // A Job cannot be changed, so under one fixed name, one that a killed `up` left would block the next.
      metadata: metadata(place, `${name}-release-${digest(template)}`, labels, annotations),
      spec: {
        template,
        // A pod that is evicted or killed runs again and carries on. Its own verdict ends the Job, and does so through
        // the limit: Pulumi would not notice a `FailJob` rule, and would wait out its timeout.
        backoffLimit: 0,
        podReplacementPolicy: "Failed",
        podFailurePolicy: {
          rules: [
            { action: "Ignore", onPodConditions: [{ type: "DisruptionTarget", status: "True" }] },
            { action: "Ignore", onExitCodes: { containerName: "main", operator: "In", values: killedExitCodes } },
          ],
        },
      },
    },
    { ...after(place, ...account, ...needs), deleteBeforeReplace: true },
  );
}

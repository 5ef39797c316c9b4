import * as z from "zod";
import { etcdSchema, natsSchema } from "../discovery/schema.ts";
import { eksSchema } from "../eks/schema.ts";
import { endpointSchema } from "../endpoint/schema.ts";
import { podSettings } from "../graphs/container.ts";
import { graphSchema } from "../graphs/schema.ts";
import { poolSchema } from "../pools/schema.ts";
import { autoscalerSchema } from "../scaling/schema.ts";
import * as v from "../values.ts";
import { s3Schema } from "../weights.ts";

const cache = z
  .strictObject({
    claim: v.objectName.optional().describe("A PersistentVolumeClaim that every worker can mount."),
    size: v.size
      .optional()
      .describe("Create the claim with this size, as ReadWriteMany. Without it, the claim must exist."),
    storageClass: v.storageClass,
    hostPath: v.absolutePath.optional().describe("A folder on each node. It keeps Gaudi's compiled recipes too."),
    compiled: v.flag.optional().describe("Keep what the engine compiles there too. Default: true for vLLM and SGLang."),
  })
  .refine(({ claim, hostPath }) => !claim !== !hostPath, "Set exactly one of claim and hostPath.")
  .refine(
    ({ hostPath, size, storageClass }) => !hostPath || !(size ?? storageClass),
    "A host folder has no size or class. Remove them.",
  );

const pythonIndex = v.late(
  v.matching(
    /^(https?:\/\/[^\s@/]+(\/\S*)?|(\/(?!\.\.?(\/|$))[^/:\p{Cc}]+)+\/?)$/u,
    "Write an index's address with no user or password in it, as in https://mirror.example.com/simple; or a folder, as in /wheels.",
  ),
  `https://${v.unknownText}`,
);

// Each graph is some 15 resources, and Pulumi holds them all in one process.
const mostGraphs = 250;

export const stackSchema = z.strictObject({
  extends: z
    .string()
    .optional()
    .describe(
      "A stack file, or another stack's `Pulumi.NAME.yaml`, laid under this one, relative to the file that names it.",
    ),
  namespace: v.namespaceName.optional().describe("Where everything runs. Default: `tandem-` and the stack's name."),
  existingNamespace: v.flag
    .default(false)
    .describe("The namespace is somebody else's: use it, and leave it on destroy."),
  protect: v.flag
    .default(false)
    .describe("Guard what is durable against deletion, and refuse downtime. Never inherited."),
  ttl: v.duration
    .optional()
    .describe("`tandem reap` destroys the stack this long after its last `up`. Never inherited."),
  provenBy: v
    .plain(v.matching(/^([\w.-]+\/[\w.-]+\/)?[\w.-]+$/, "Write a stack's name, or ORGANIZATION/PROJECT/STACK."))
    .optional()
    .describe("Release only what that stack has verified, or what this one has run before."),
  rehearse: v.flag
    .optional()
    .describe("Deploy this stack with no cards: every engine is the mocker, and nothing collides with the real one."),
  budget: z
    .strictObject({
      hourlyUsd: v.price.optional().describe("US dollars an hour."),
      monthlyUsd: v.price.optional().describe("US dollars a month of 730 hours."),
    })
    .optional()
    .describe("Refuse a stack that would cost more."),
  allow: v.plain(z.array(v.word)).default([]).describe("Ids of rules to waive."),
  cluster: z
    .strictObject({
      context: v.plain(v.text).optional().describe("The kubeconfig context. Default: the current one."),
      kubeconfig: v.secretName
        .optional()
        .describe("The entry of `tandem:secrets` that holds a kubeconfig. Default: kubectl's."),
      eks: eksSchema.optional().describe("Create an EKS cluster."),
    })
    .prefault({})
    .describe("A cluster that exists, or one to create."),
  openShift: v.flag
    .default(false)
    .describe("Make pods that OpenShift's `restricted-v2` admits: it picks their user, and they add no capability."),
  pools: z
    .record(v.shortName(30), poolSchema.meta({ part: "NodePool" }))
    .default({})
    .describe("Groups of nodes with the same cards, by name."),
  graphs: z
    .record(v.shortName(24), graphSchema)
    .refine(
      (graphs) => Object.keys(graphs).length <= mostGraphs,
      `A stack holds at most ${mostGraphs} graphs. Split it into several, which can borrow one pool.`,
    )
    .default({})
    .describe(`What to serve, by name. At most ${mostGraphs}.`),
  endpoint: endpointSchema
    .optional()
    .describe("One address for every model of the stack, with teams, limits and usage. Write `{}` for the defaults."),
  autoscaler: autoscalerSchema.prefault({}).describe("KEDA, for graphs with `scale`. A cluster has one."),
  support: z
    .strictObject({
      selector: v.labels.optional().describe("Labels of their nodes. Default: any node."),
      taints: z.array(v.taint).optional().describe("Taints to tolerate. Default: those that the pools name."),
    })
    .prefault({})
    .describe("Where etcd, NATS, frontends, proxies and release Jobs run."),
  podLabels: podSettings.podLabels.describe("Labels for every pod of the stack."),
  podAnnotations: podSettings.podAnnotations.describe("Annotations for every pod of the stack."),
  jobs: z.strictObject(podSettings).optional().describe("The pods of releases, rounds and the endpoint's check."),
  discovery: v.choice(["etcd", "kubernetes"]).default("etcd").describe("How Dynamo's parts find each other."),
  installDiscoveryCrd: v.flag
    .default(true)
    .describe("Set false where Dynamo's operator or an administrator installs the CRD."),
  etcd: etcdSchema.prefault({}).meta({ part: "Etcd" }).describe("Dynamo's directory of workers."),
  nats: natsSchema.prefault({}).meta({ part: "Nats" }).describe("Dynamo's event bus."),
  registry: z
    .strictObject({
      mirror: v
        .late(
          v.matching(
            /^[a-z0-9][\w.-]*(:\d+)?(\/[a-z0-9][a-z0-9._-]*)*$/,
            "Write a registry with no scheme, as in mirror.example.com/cache.",
          ),
        )
        .optional()
        .describe("Replaces the registry of every image that Tandem chooses. Images that you name stay as typed."),
      pythonIndex: pythonIndex
        .optional()
        .describe(
          "Where pods get the wheels that add Dynamo to a vLLM image: a package index, or a folder under each graph's `mounts`. Default: PyPI.",
        ),
      credentials: v.secretName
        .meta({ secret: true })
        .optional()
        .describe("The entry of `tandem:secrets` that holds a Docker `config.json`."),
      pullSecrets: z
        .array(v.objectName)
        .default([])
        .describe(
          "Pull secrets that exist, in the stack's namespace and in those of any plugins or KEDA that it installs.",
        ),
    })
    .prefault({})
    .describe("Where images and wheels come from."),
  huggingFace: z
    .strictObject({
      token: v.secretRef.optional().describe("The token for workers and frontends."),
      mirror: v.url.optional().describe("A Hub to use instead of huggingface.co."),
    })
    .prefault({})
    .describe("Where models come from."),
  s3: s3Schema.optional().describe("The store of `s3://` models. Default: AWS, with the pod's own identity."),
  offline: v.flag
    .optional()
    .describe("Refuse whatever would reach outside the stack's mirrors, and tell the pods' libraries not to try."),
  cache: cache.optional().describe("Download each model once, to here. Default: every pod downloads its own."),
  httpProxy: z
    .strictObject({
      url: v.url.optional().describe("The proxy."),
      urlSecret: v.secretRef.optional().describe("Instead of `url`, where the address holds a password."),
      noProxy: z.array(v.word).default([]).describe("More hosts to reach directly. Cluster addresses always are."),
      caFile: v
        .plain(v.text)
        .optional()
        .describe("A PEM bundle that replaces the pods' trusted authorities, relative to the file that names it."),
    })
    .optional()
    .describe("A corporate proxy for downloads."),
  monitoring: z
    .strictObject({
      namespace: v.namespaceName.describe(
        "Prometheus' namespace, which network policy then admits to the metrics ports.",
      ),
      operator: v.flag
        .default(false)
        .describe("Create a PodMonitor and a PrometheusRule, for the Prometheus Operator."),
      labels: v.labels.default({}).describe("Labels by which the operator selects them."),
    })
    .optional()
    .describe("Let Prometheus in, and install the dashboard and alerts."),
});

/** Settings after validation, with their defaults. */
export type Settings = z.output<typeof stackSchema>;

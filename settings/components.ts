// The arguments of each component. All but a few are settings of a stack, and keep their meaning.
import * as z from "zod";
import { etcdSchema, natsSchema } from "./discovery/schema.ts";
import { eksSchema } from "./eks/schema.ts";
import { graphSchema } from "./graphs/schema.ts";
import { poolSchema } from "./pools/schema.ts";
import { stackSchema } from "./stack/schema.ts";
import * as v from "./values.ts";

const ofStack = <Key extends keyof typeof stackSchema.shape>(...keys: Key[]) =>
  Object.fromEntries(keys.map((key) => [key, stackSchema.shape[key]]));

const inspectCluster = v.flag
  .default(true)
  .describe("Ask the cluster, to repair drift and to refuse what is somebody else's.");
const secrets = z
  .record(z.string(), z.string())
  .optional()
  .meta({ passedOn: true })
  .describe("The values of the secrets that the settings name.");
const context = z
  .string()
  .optional()
  .meta({ passedOn: true })
  .describe("The kubeconfig context to name in a graph's `command`.");
const namespace = v.namespaceName
  .optional()
  .describe(
    "A namespace that exists, and that destroy leaves. Default: a new one, named after the stack and the component.",
  );

const common = {
  ...ofStack("protect", "allow", "registry", "openShift", "offline", "podLabels", "podAnnotations"),
  secrets,
  inspectCluster,
};
const inNamespace = { namespace, ...ofStack("support", "monitoring"), ...common };

/** A component: what it is, its arguments, and its outputs. */
const component = (about: string, inputs: z.ZodRawShape, outputs: z.ZodRawShape) => ({
  about,
  inputs: z.strictObject(inputs),
  outputs: z.strictObject(outputs),
});

const output = (about: string) => z.string().describe(about);

const proofOutputs = z
  .strictObject({
    commit: output("The model's commit. For weights of your own, a digest of the list of their files.").optional(),
    digests: z.record(z.string(), z.array(z.string())).describe("By role, the images that passed the gate."),
    settings: z.record(z.string(), z.string()).describe("Its images, cards and engine settings."),
    gate: z.record(z.string(), z.number()).describe("What the gate asked and measured."),
  })
  .meta({ title: "ProofOutputs" });

const graphOutputs = z
  .strictObject({
    url: output("Inside the cluster. OpenAI's routes are under `/v1`.").optional(),
    publicUrl: output("From outside, where `expose` has a host.").optional(),
    service: output("The name of its Service.").optional(),
    namespace: output("The namespace of its Service."),
    model: output("The name that clients ask for.").optional(),
    generation: output("The release that is live."),
    verified: z.boolean().describe("Whether this generation has answered the gate's requests."),
    proof: proofOutputs.optional().describe("What a verified generation ran, for `provenBy`."),
    command: output("A shell command that asks it a question.").optional(),
  })
  .meta({ title: "GraphOutputs" });
const endpointOutputs = graphOutputs
  .pick({ url: true, publicUrl: true, service: true, namespace: true })
  .required({ url: true, service: true })
  .meta({ title: "EndpointOutputs" });
const apiKeys = z.record(z.string(), z.string());
const { accelerator, selector, taints, allocation, rdma, pluginImages } = poolSchema.shape;

export const components = {
  ServingStack: component(
    "Everything that a stack file describes, on a cluster that exists.",
    {
      settings: stackSchema
        .omit({ extends: true })
        .optional()
        .meta({ title: "StackInputs" })
        .describe("The keys of a stack file. The provider decides the cluster."),
      secrets,
      context,
      inspectCluster,
    },
    {
      endpoint: endpointOutputs.optional().describe("How to reach the stack's one address, where it has `endpoint`."),
      teamKeys: z.record(z.string(), apiKeys).describe("Secret: by team, then by key name."),
      graphs: z.record(z.string(), graphOutputs).describe("How to reach each graph, by name."),
      apiKeys: z.record(z.string(), apiKeys).describe("Secret: by graph, then by key name."),
    },
  ),
  ServingGraph: component(
    "One model's workers, frontend and proxy. A release moves traffic only to what has answered.",
    {
      ...graphSchema.shape,
      ...ofStack(
        "pools",
        "discovery",
        "installDiscoveryCrd",
        "etcd",
        "nats",
        "huggingFace",
        "s3",
        "jobs",
        "provenBy",
        "cache",
        "httpProxy",
        "autoscaler",
      ),
      ...inNamespace,
      context,
    },
    { outputs: graphOutputs.describe("How to reach it."), apiKeys: apiKeys.describe("Secret, by key name.") },
  ),
  NodePool: component(
    "A group of nodes with the same cards, and their plugins. Give it to graphs under `pools`.",
    {
      ...poolSchema.omit({ borrow: true }).shape,
      cluster: z
        .never()
        .optional()
        .meta({ part: "Cluster" })
        .describe("The EKS cluster, for `instanceType` or `hybrid`."),
      ...common,
    },
    {
      selector: v.labels.describe("The labels of its nodes."),
      joinScript: output("Secret, for `hybrid`: a script to run as root on each server.").optional(),
    },
  ),
  DevicePlugin: component(
    "The plugins that offer a kind of card to pods, on nodes that have their labels already.",
    { accelerator, selector, taints, allocation, rdma, pluginImages, ...common },
    { namespace: output("The namespace of its pods.") },
  ),
  Etcd: component(
    "Dynamo's directory of workers, open only to holders of its client certificate. Give it to graphs as `etcd`.",
    { ...etcdSchema.omit({ existing: true }).shape, ...inNamespace },
    { endpoints: z.array(z.string()).describe("Its members' addresses.") },
  ),
  Nats: component(
    "Dynamo's event bus, with JetStream, behind a generated password. Give it to graphs as `nats`.",
    { ...natsSchema.omit({ existing: true }).shape, ...inNamespace },
    { url: output("Its address.") },
  ),
  Cluster: component(
    "An EKS cluster with its network, add-ons and support nodes. Give it to a NodePool as `cluster`.",
    {
      ...eksSchema.shape,
      ...ofStack("protect", "allow"),
      credentials: z
        .strictObject({
          profile: z.string().optional().describe("A profile of the AWS CLI. Default: the environment's credentials."),
          allowedAccountIds: z
            .array(z.string())
            .optional()
            .describe("Refuse to work in any other account. Default: any."),
        })
        .optional()
        .describe("Default: the stack's `aws:profile` and `aws:allowedAccountIds`."),
    },
    {
      name: output("Its name in EKS."),
      context: output("Its context in a kubeconfig."),
      connect: output("The command that adds it to your kubeconfig."),
      kubeconfig: output("Secret. It resolves once the cluster can run pods."),
      cniCommand: output(
        "With `hybrid`: the command that installs Cilium, without which servers are never ready.",
      ).optional(),
    },
  ),
};

export type ComponentName = keyof typeof components;

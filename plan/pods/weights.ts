// How a pod comes by weights that are in an S3 store, in an image, or on an NFS share.
import { images } from "../../catalog/images.ts";
import { filesKey, filesVariable, pinsName, weightsStep } from "../../release/contract.ts";
import type { ModelSource } from "../../settings/models.ts";
import { placeOf, withoutScheme } from "../../settings/weights.ts";
import { loadPathOf, ownWeightsOf } from "../engines/weights.ts";
import { secretOf } from "../env.ts";
import { digest, mirrored } from "../names.ts";
import type { GraphShape } from "../types/graphs.ts";
import type { Env } from "../types/pods.ts";
import type { StackShape } from "../types/stack.ts";
import { type Folder, scratch } from "./base.ts";
import { authorityFiles, networkEnv } from "./network.ts";
import type { Step } from "./steps.ts";
import { type WeightsOrder, weightsScript, type WeightsSource } from "./weights-script.ts";

const clientFolder = scratch("s3-client", "/s3-client");

const tokenFolder: Folder = {
  volume: {
    name: "s3-token",
    projected: { sources: [{ serviceAccountToken: { audience: "sts.amazonaws.com", path: "token" } }] },
  },
  path: "/var/run/secrets/tandem-s3",
  readOnly: true,
};

function pinOf({ settings, model }: GraphShape, name: string): ModelSource | undefined {
  return name === settings.model ? model?.source : model?.source?.swapped?.get(name);
}

/** The image that holds a model, at the digest that `tandem pin` saw. */
function modelImageOf(graph: GraphShape, model: string): string {
  const reference = withoutScheme(model);
  const pinned = pinOf(graph, model)?.imageDigest;
  return pinned && !reference.includes("@") ? `${reference}@${pinned}` : reference;
}

const imageMountOf = (model: string) => `/tandem-images/${digest(model)}`;

export const imageFolders = (graph: GraphShape): Folder[] =>
  ownWeightsOf(graph)
    .filter((model) => placeOf(model) === "oci")
    .map((model) => ({
      volume: { name: `image-${digest(model)}`, image: { reference: modelImageOf(graph, model) } },
      path: imageMountOf(model),
      readOnly: true,
    }));

/** The variables that describe the store to rclone. With no keys and no role, it looks where AWS' own clients do. */
function storeEnv(stack: StackShape): Env {
  const { endpoint, region = "us-east-1", accessKeyId, secretAccessKey, role } = stack.settings.s3 ?? {};
  return {
    RCLONE_CONFIG: "/dev/null",
    RCLONE_CONFIG_STORE_TYPE: "s3",
    RCLONE_CONFIG_STORE_PROVIDER: endpoint ? "Other" : "AWS",
    RCLONE_CONFIG_STORE_REGION: region,
    RCLONE_CONFIG_STORE_ENV_AUTH: "true",
    RCLONE_CONTIMEOUT: "15s",
    AWS_REGION: region,
    // The marks of files hold times.
    TZ: "UTC",
    // MinIO and Ceph grant roles at the store's own address.
    ...(endpoint && { RCLONE_CONFIG_STORE_ENDPOINT: endpoint, AWS_ENDPOINT_URL_STS: endpoint }),
    ...(accessKeyId && { AWS_ACCESS_KEY_ID: secretOf(stack, accessKeyId) }),
    ...(secretAccessKey && { AWS_SECRET_ACCESS_KEY: secretOf(stack, secretAccessKey) }),
    ...(role && { AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: `${tokenFolder.path}/token` }),
    ...networkEnv(stack),
    ...(stack.authorities.s3 && { SSL_CERT_FILE: authorityFiles.s3 }),
  };
}

export const readsStore = (graph: GraphShape): boolean => ownWeightsOf(graph).some((model) => placeOf(model) === "s3");

interface Destination {
  generation: string;
  wanted: WeightsOrder["wanted"];
  /** The folder in which downloads are kept, and all the folders that the engine has. */
  cache: string;
  folders: Folder[];
}

/** Only these steps get the store's credentials. */
export function weightsSteps(stack: StackShape, graph: GraphShape, destination: Destination): Step[] {
  const { generation, wanted, cache, folders } = destination;
  const { s3, registry } = stack.settings;
  const sources = ownWeightsOf(graph).map((model): WeightsSource => {
    const common = { model, view: loadPathOf(graph, model) };
    if (placeOf(model) !== "s3") return { ...common, mount: placeOf(model) === "oci" ? imageMountOf(model) : model };
    return {
      ...common,
      cache: `${cache}/s3/${digest([s3?.endpoint ?? "", model])}`,
      files: pinOf(graph, model)?.files,
    };
  });
  if (sources.length === 0) return [];
  const client = `${clientFolder.path}/rclone`;
  const order: WeightsOrder = { sources, wanted, client, report: "/dev/termination-log", revision: graph.revision };
  const step = {
    name: weightsStep,
    python: [weightsScript, JSON.stringify(order)],
    folders,
    env: { [filesVariable]: { configMap: pinsName(graph.name), key: filesKey(generation), optional: true } },
  };
  if (!readsStore(graph)) return [step];
  // rclone's image has no Python, and its program is one static file.
  const addClient = {
    name: "add-rclone",
    image: mirrored(images.rclone, registry.mirror),
    command: ["cp", "/usr/local/bin/rclone", client],
    folders: [clientFolder],
  };
  const ownFolders = [...folders, clientFolder, ...(s3?.role ? [tokenFolder] : [])];
  return [addClient, { ...step, folders: ownFolders, env: { ...step.env, ...storeEnv(stack) } }];
}

/**
 * EKS gives a service account's role to every container of a pod, but for those that this annotation names. Dynamo
 * fetches LoRA adapters itself, and so keeps it.
 */
export function identityAnnotations({ settings }: StackShape, graph: GraphShape): Record<string, string> {
  const usesAccount = readsStore(graph) && !settings.s3?.accessKeyId && !settings.s3?.role;
  const fetchesAdapters = Object.values(graph.settings.lora).some((at) => placeOf(at) === "s3");
  const others = "main,check-card,own-cache,add-dynamo,add-rclone,download";
  return usesAccount && !fetchesAdapters ? { "eks.amazonaws.com/skip-containers": others } : {};
}

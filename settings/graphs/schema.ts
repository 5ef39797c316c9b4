import * as z from "zod";
import { scaleSchema } from "../scaling/schema.ts";
import * as v from "../values.ts";
import { modelSchema } from "../weights.ts";
import { containerSettings, podSettings } from "./container.ts";
import { exposeSchema } from "./expose.ts";
import { gateSettings } from "./gate.ts";
import { componentSchema, engineSettings, roleSchema } from "./role.ts";
import { topologySchema } from "./topology.ts";

const alias = v.matching(/^\w[\w.-]*$/, "Use letters, digits, dots, dashes and underscores.");

const mount = z
  .strictObject({
    claim: v.objectName.optional().describe("A PersistentVolumeClaim in the stack's namespace."),
    hostPath: v.absolutePath.optional().describe("A folder on every node of the pool."),
    configMap: v.objectName.optional().describe("A ConfigMap in the stack's namespace."),
    nfs: v
      .late(
        v.matching(/^([\w.-]+|\[[\da-fA-F:]+\]):\/[^\p{Cc}]*$/u, "Write a share as SERVER:/PATH."),
        `${v.unknownText}:/`,
      )
      .optional()
      .describe("An NFS share, as `SERVER:/PATH`."),
  })
  .refine((source) => Object.keys(source).length === 1, "Set exactly one of claim, hostPath, configMap and nfs.");

export const graphSchema = z.strictObject({
  model: v
    .late(modelSchema)
    .optional()
    .describe("A Hugging Face id, `s3://BUCKET/PREFIX`, `oci://IMAGE`, or a path under one of `mounts`."),
  revision: v.word
    .optional()
    .describe(
      "The model's commit on the Hub. Default: the pinned one, or else the main branch. For weights of your own, any word: a new one releases the files as they are then.",
    ),
  servedName: v.word
    .refine((name) => !name.includes(","), "Dynamo would split this name at its comma. Write one name.")
    .optional()
    .describe("The name that clients ask for. Default: `model`."),
  modelConfig: v
    .plain(v.text)
    .optional()
    .describe("The path of the model's `config.json`, relative to the file that names it."),
  task: v
    .choice(["generate", "embed", "rerank"])
    .optional()
    .describe(
      "Whether the model writes text, gives vectors or ranks documents. Default: as its config says, or else `generate`.",
    ),
  // The planner holds the list of engines.
  engine: v.text.optional().meta({ engineName: true }).describe("What serves the model."),
  topology: topologySchema
    .default("1A")
    .describe("Replicas per role: `1P1D`, `1E2P2D`, or `2A` for aggregated workers. `0A` or `0P0D` parks the graph."),
  scale: scaleSchema
    .optional()
    .describe("Follow the load and the clock. `topology` is then the smallest size while awake."),
  weight: v
    .count(0, 10_000)
    .optional()
    .describe(
      "Graphs with one served name share its requests at the `endpoint` in this proportion. 0 takes none. Default: 100.",
    ),
  aliases: v
    .plain(z.array(v.word))
    .optional()
    .describe("More names for `servedName`, which clients may ask the `endpoint` for."),
  dynamo: v.version
    .optional()
    .describe("Dynamo's version, in quotes. Default: read from the image's tag, or the one that Tandem adds."),
  router: v
    .choice(["round-robin", "random", "kv", "power-of-two", "least-loaded", "device-aware-weighted"])
    .default("round-robin")
    .describe("How the frontend picks a worker."),
  kvTransfer: v
    .choice(["host", "direct"])
    .default("host")
    .describe("Move the KV cache through host memory, or card to card by RDMA."),
  migrationLimit: v.count(0, 100).default(3).describe("How often an interrupted answer may move to another worker."),
  multimodal: v.flag.optional().describe("Accept images. Default: true with an encode role."),
  toolCallParser: v.word
    .optional()
    .describe("The engine's parser for tool calls, such as `hermes`, or `none`. Default: that of the model's family."),
  reasoningParser: v.word
    .optional()
    .describe("The engine's parser for reasoning, such as `qwen3`, or `none`. Default: that of the model's family."),
  lora: z
    .record(alias, v.word)
    .default({})
    .describe("LoRA adapters by served name: a path under `mounts`, or with Dynamo an `s3://` address."),
  loraRank: v.count(1, 512).optional().describe("The highest rank among the adapters. Default: the engine's."),
  swapModels: z.record(alias, modelSchema).default({}).describe("For `vllm-swap`: the other models, by served name."),
  mounts: z
    .record(v.absolutePath, mount)
    .default({})
    .describe("Read-only folders for the workers, by their path in the pod."),
  ...engineSettings,
  encode: roleSchema.optional().describe("Engine settings for the encode role alone."),
  prefill: roleSchema.optional().describe("Engine settings for the prefill role alone."),
  decode: roleSchema.optional().describe("Engine settings for the decode role alone."),
  worker: roleSchema.optional().describe("Engine settings for aggregated workers alone."),
  components: z
    .record(v.shortName(16), componentSchema)
    .default({})
    .describe("For `custom`: your own programs. One named `frontend` gets the requests, on port 8000."),
  ...gateSettings,
  frontend: z
    .strictObject({ replicas: v.count(1, 99).default(1).describe("How many frontends."), ...containerSettings })
    .prefault({})
    .describe("Dynamo's frontend. It runs the graph's image unless it is given another."),
  proxy: z
    .strictObject({ replicas: v.count(1, 99).default(1).describe("How many proxies."), ...podSettings })
    .prefault({})
    .describe("The nginx that checks keys and outlives releases."),
  apiKeys: v.keyNames,
  expose: exposeSchema.optional().describe("Reach the graph from outside the cluster. Default: not at all."),
  startupTimeout: v.duration
    .optional()
    .describe("How long a worker may take to start. Default: `2h`, or `10m` for `mocker`."),
  stallTimeout: v
    .durationOrNever("1s", "1d")
    .optional()
    .describe(
      "How long a worker may hold requests and make no progress before it is restarted, or `never`. Default: `2m`; on Gaudi `15m`, or `30m` without `warmup`.",
    ),
  drainTimeout: v.duration.default("5m").describe("How long a stopping pod may take to finish its answers."),
});

export type GraphSettings = z.output<typeof graphSchema>;

import * as z from "zod";
import * as v from "../values.ts";
import { workerSettings } from "./container.ts";

export const mostNodesPerWorker = 32;

/** Set on the graph for every role, or under one role. */
export const engineSettings = {
  ...workerSettings,
  tensorParallel: v.count(1, 256).optional().describe("Cards that split each layer of the model. Default: 1."),
  pipelineParallel: v
    .count(1, 64)
    .optional()
    .describe("Stages that each hold a run of the layers, on `tensorParallel` cards each. Default: 1."),
  dataParallel: v
    .count(1, 256)
    .optional()
    .describe("Ranks of one worker that take requests of their own and share the experts. Default: 1."),
  expertParallel: v.flag
    .optional()
    .describe("Give each card some experts whole, instead of a slice of every one. Default: false."),
  nodesPerWorker: v
    .count(1, mostNodesPerWorker)
    .optional()
    .describe("Nodes that one worker's cards are spread over. Default: 1."),
  maxModelLen: v.count(1).optional().describe("The longest prompt plus answer, in tokens. Default: the model's own."),
  maxNumSeqs: v
    .count(1)
    .optional()
    .describe(
      "Requests that one worker runs at once. Default: the engine's; on Gaudi, no more than warm-up has memory for.",
    ),
  memoryUtilization: v
    .amount(1)
    .optional()
    .describe("The share of a card's memory that the engine takes. Default: the engine's."),
  dtype: v
    .choice(["auto", "bfloat16", "float16", "float32"])
    .optional()
    .describe("The type of weights and activations."),
  quantization: v.word
    .optional()
    .describe("vLLM's quantization method. `fp8` works on both families; on Gaudi it needs `calibrationFile`."),
  calibrationFile: v.absolutePath
    .optional()
    .describe("Gaudi's FP8 calibration (`QUANT_CONFIG`), under one of `mounts`."),
  kvCacheDtype: v.word.optional().describe("The type of the KV cache, such as `fp8`."),
  prefixCaching: v.flag
    .optional()
    .describe(
      "Reuse the KV cache of shared prefixes. Default: on, but for recurrent models on vllm-gaudi before 0.30.",
    ),
  blockSize: v.count(1, 65_536).optional().describe("Tokens in a KV block. Default: 128, or 64 on XPU."),
  warmup: v.flag.optional().describe("On Gaudi, compile before serving and keep the recipes. Default: true."),
  kvOffloadGiB: v.amount().optional().describe("Host memory for KV blocks that no longer fit the card."),
  ngramSpeculation: z
    .strictObject({
      tokens: v.count(1, 64).default(3).describe("Tokens to guess ahead."),
      lookup: v.count(1, 64).default(3).describe("The longest n-gram to look for in the prompt."),
    })
    .optional()
    .describe("Speculative decoding from the prompt's own n-grams."),
};

export const roleSchema = z.strictObject(engineSettings);
export type RoleSettings = z.output<typeof roleSchema>;

export const componentSchema = z.strictObject({
  ...workerSettings,
  command: z.array(v.text).min(1).describe("The program and its arguments, with no shell between."),
  replicas: v.count(1, 999).default(1).describe("How many pods."),
  cards: v.count(0, 256).default(0).describe("Cards for each pod."),
  workingDir: v.absolutePath.optional().describe("The folder to start in."),
  readinessProbe: v.kubernetesObject
    .optional()
    .describe("A Kubernetes probe. Default: the frontend's port opens; others are ready at once."),
  livenessProbe: v.kubernetesObject.optional().describe("A Kubernetes probe. Default: none."),
});
export type ComponentSettings = z.output<typeof componentSchema>;

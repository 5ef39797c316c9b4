import * as z from "zod";
import * as v from "../values.ts";

/** What every kind of pod takes. */
export const podSettings = {
  podLabels: v.labels
    .optional()
    .describe("More labels for these pods. A role's add to the graph's, and all add to the stack's."),
  podAnnotations: z
    .record(v.labelKey, v.text)
    .optional()
    .describe("More annotations for these pods, which add up as labels do."),
  pod: v.kubernetesObject
    .optional()
    .describe(
      "The last resort: merged into the pod's spec. Lists of named items merge by name; the main container is `main`.",
    ),
};

/** What every container of a graph takes. */
export const containerSettings = {
  image: v.image
    .optional()
    .describe(
      "The image. Default: the maker's own, to which `vllm` adds Dynamo as the pod starts. `sglang` and `custom` have none.",
    ),
  args: z.array(v.text).optional().describe("More arguments, one to an item. A role's follow the graph's."),
  env: z.record(v.envName, v.text).optional().describe("More environment variables."),
  secretEnv: z.record(v.envName, v.secretRef).optional().describe("Environment variables whose values are secrets."),
  cpu: v.cores
    .optional()
    .describe("Processor cores to reserve for each pod. A worker with cards gets 2 for each card."),
  memory: v.size.optional().describe("Host memory to reserve for each pod. A worker's is sized from its model."),
  memoryLimit: v.size
    .optional()
    .describe(
      "The host memory at which a pod is ended. Default: `16Gi` for a frontend or the mocker, and otherwise none.",
    ),
  ...podSettings,
};

/** What a pod that holds cards takes, whatever runs in it. */
export const workerSettings = {
  ...containerSettings,
  pool: v.shortName(30).optional().describe("The pool to run on. Needless when there is one."),
  sharedMemory: z
    .union([v.size, v.flag.refine((on) => !on)], {
      error: "Write a size with its unit, as in 16Gi, or false for none.",
    })
    .optional()
    .describe("The size of `/dev/shm`, or `false` for the runtime's own. Default: `8Gi`."),
  hugePages: v.size.optional().describe("2 MiB huge pages for each pod. The nodes must have reserved them."),
};

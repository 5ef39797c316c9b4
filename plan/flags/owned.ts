// The flags that settings stand for. The rules judge a stack's `args` by this table, and the importer reads flags by it.
import type { GraphSettings } from "../../settings/graphs/schema.ts";
import type { RoleName } from "../../settings/graphs/topology.ts";

export interface OwnedFlag {
  setting: keyof GraphSettings | "discovery" | "namespace";
  /**
   * What a stack gets for having the flag in `args`. A flag that decides the graph's shape is refused, and one that
   * sizes the model is warned of. Any flag is refused while Tandem writes it too.
   */
  inArgs: "refused" | "warned" | "allowed";
  /** The importer takes the flag's value as the setting's. */
  imported?: true;
  /** What the importer sets for a flag that takes no value. `role` is not a setting: it decides the topology. */
  implies?: Partial<GraphSettings> & { role?: RoleName };
  /** Tandem hands the setting's value on as it was typed, so only the program's parser can judge it. */
  forwarded?: true;
}

const table: Record<string, OwnedFlag> = {
  "--model": { setting: "model", inArgs: "refused", imported: true },
  "--model-path": { setting: "model", inArgs: "refused", imported: true },
  "--model-name": { setting: "servedName", inArgs: "refused", imported: true },
  "--served-model-name": { setting: "servedName", inArgs: "refused", imported: true },
  "--revision": { setting: "revision", inArgs: "refused", imported: true },

  "--tensor-parallel-size": { setting: "tensorParallel", inArgs: "refused", imported: true },
  "--tp": { setting: "tensorParallel", inArgs: "refused", imported: true },
  "--tp-size": { setting: "tensorParallel", inArgs: "refused", imported: true },
  "--pipeline-parallel-size": { setting: "pipelineParallel", inArgs: "refused", imported: true },
  "--pp": { setting: "pipelineParallel", inArgs: "allowed", imported: true },
  "--pp-size": { setting: "pipelineParallel", inArgs: "allowed", imported: true },
  "--data-parallel-size": { setting: "dataParallel", inArgs: "refused", imported: true },
  "--dp": { setting: "dataParallel", inArgs: "allowed", imported: true },
  "--dp-size": { setting: "dataParallel", inArgs: "allowed", imported: true },
  "--enable-expert-parallel": { setting: "expertParallel", inArgs: "allowed", implies: { expertParallel: true } },
  "--nnodes": { setting: "nodesPerWorker", inArgs: "refused" },
  "--node-rank": { setting: "nodesPerWorker", inArgs: "refused" },
  "--master-addr": { setting: "nodesPerWorker", inArgs: "refused" },
  "--headless": { setting: "nodesPerWorker", inArgs: "refused" },

  "--disaggregation-mode": { setting: "topology", inArgs: "refused" },
  "--is-prefill-worker": { setting: "topology", inArgs: "refused", implies: { role: "prefill" } },
  "--is-decode-worker": { setting: "topology", inArgs: "refused", implies: { role: "decode" } },
  "--enable-multimodal": { setting: "multimodal", inArgs: "allowed", implies: { multimodal: true } },
  "--multimodal-worker": { setting: "multimodal", inArgs: "allowed", implies: { multimodal: true } },
  "--multimodal-decode-worker": {
    setting: "topology",
    inArgs: "allowed",
    implies: { role: "decode", multimodal: true },
  },
  "--multimodal-encode-worker": { setting: "topology", inArgs: "allowed", implies: { role: "encode" } },
  "--connector": { setting: "kvTransfer", inArgs: "refused" },
  "--kv-transfer-config": { setting: "kvTransfer", inArgs: "refused" },

  "--kv-events-config": { setting: "router", inArgs: "refused" },
  "--router-mode": { setting: "router", inArgs: "refused", imported: true },
  "--block-size": { setting: "blockSize", inArgs: "refused", imported: true, forwarded: true },
  "--page-size": { setting: "blockSize", inArgs: "refused", imported: true },
  "--kv-cache-block-size": { setting: "blockSize", inArgs: "refused" },
  "--migration-limit": { setting: "migrationLimit", inArgs: "refused", imported: true },
  "--discovery-backend": { setting: "discovery", inArgs: "refused" },
  "--store-kv": { setting: "discovery", inArgs: "refused" },
  "--endpoint": { setting: "namespace", inArgs: "refused" },
  "--namespace": { setting: "namespace", inArgs: "refused" },
  "--namespace-prefix": { setting: "namespace", inArgs: "refused" },
  "--request-plane": { setting: "dynamo", inArgs: "refused" },
  "--event-plane": { setting: "dynamo", inArgs: "refused" },
  "--api-key": { setting: "apiKeys", inArgs: "refused" },

  "--max-model-len": { setting: "maxModelLen", inArgs: "warned", imported: true },
  "--context-length": { setting: "maxModelLen", inArgs: "allowed", imported: true },
  "--max-num-seqs": { setting: "maxNumSeqs", inArgs: "warned", imported: true },
  "--max-running-requests": { setting: "maxNumSeqs", inArgs: "allowed", imported: true },
  "--gpu-memory-utilization": { setting: "memoryUtilization", inArgs: "warned", imported: true },
  "--mem-fraction-static": { setting: "memoryUtilization", inArgs: "allowed", imported: true },
  "--dtype": { setting: "dtype", inArgs: "warned", imported: true },
  "--quantization": { setting: "quantization", inArgs: "warned", imported: true },
  "--kv-cache-dtype": { setting: "kvCacheDtype", inArgs: "warned", imported: true, forwarded: true },
  "--enable-prefix-caching": { setting: "prefixCaching", inArgs: "warned", implies: { prefixCaching: true } },
  "--disable-radix-cache": { setting: "prefixCaching", inArgs: "allowed", implies: { prefixCaching: false } },
  "--max-lora-rank": { setting: "loraRank", inArgs: "allowed", forwarded: true },

  "--enable-auto-tool-choice": { setting: "toolCallParser", inArgs: "allowed" },
  "--tool-call-parser": { setting: "toolCallParser", inArgs: "allowed" },
  "--dyn-tool-call-parser": { setting: "toolCallParser", inArgs: "allowed", imported: true },
  "--reasoning-parser": { setting: "reasoningParser", inArgs: "allowed" },
  "--dyn-reasoning-parser": { setting: "reasoningParser", inArgs: "allowed", imported: true },
};

export const ownedFlags: ReadonlyMap<string, OwnedFlag> = new Map(Object.entries(table));

export const isRefusedInArgs = (flag: string): boolean => ownedFlags.get(flag)?.inArgs === "refused";

/** Flags that place data-parallel ranks, and so would contradict the cards and nodes that `dataParallel` counts. */
export const placesRanks = (flag: string): boolean =>
  /^--data-parallel-(size-local|(start-)?rank|address|backend|(hybrid|(multi-port-)?external)-lb)$/.test(flag);

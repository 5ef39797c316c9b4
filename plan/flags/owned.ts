// The flags that settings stand for.

/** Flags that decide the shape of a graph, with the setting that owns each. */
export const structuralFlags: Readonly<Record<string, string>> = {
  "--model": "model",
  "--model-path": "model",
  "--model-name": "servedName",
  "--served-model-name": "servedName",
  "--revision": "revision",
  "--tensor-parallel-size": "tensorParallel",
  "--tp": "tensorParallel",
  "--tp-size": "tensorParallel",
  "--pipeline-parallel-size": "pipelineParallel",
  "--data-parallel-size": "dataParallel",
  "--nnodes": "nodesPerWorker",
  "--node-rank": "nodesPerWorker",
  "--master-addr": "nodesPerWorker",
  "--headless": "nodesPerWorker",
  "--disaggregation-mode": "topology",
  "--is-prefill-worker": "topology",
  "--is-decode-worker": "topology",
  "--connector": "kvTransfer",
  "--kv-transfer-config": "kvTransfer",
  "--kv-events-config": "router",
  "--router-mode": "router",
  "--block-size": "blockSize",
  "--page-size": "blockSize",
  "--kv-cache-block-size": "blockSize",
  "--migration-limit": "migrationLimit",
  "--discovery-backend": "discovery",
  "--store-kv": "discovery",
  "--endpoint": "namespace",
  "--namespace": "namespace",
  "--namespace-prefix": "namespace",
  "--request-plane": "dynamo",
  "--event-plane": "dynamo",
  "--api-key": "apiKeys",
};

/** Flags that place data-parallel ranks, and so would contradict the cards and nodes that `dataParallel` counts. */
export const placesRanks = (flag: string): boolean =>
  /^--data-parallel-(size-local|(start-)?rank|address|backend|(hybrid|(multi-port-)?external)-lb)$/.test(flag);

/** Flags that the planner has to see in order to size a model. */
export const sizingFlags: Readonly<Record<string, string>> = {
  "--max-model-len": "maxModelLen",
  "--max-num-seqs": "maxNumSeqs",
  "--gpu-memory-utilization": "memoryUtilization",
  "--dtype": "dtype",
  "--quantization": "quantization",
  "--kv-cache-dtype": "kvCacheDtype",
  "--enable-prefix-caching": "prefixCaching",
};

/** Flags that `args` may hold, unless their setting is set too. */
export const optionalFlags: Readonly<Record<string, string>> = {
  "--enable-expert-parallel": "expertParallel",
  "--enable-auto-tool-choice": "toolCallParser",
  "--tool-call-parser": "toolCallParser",
  "--dyn-tool-call-parser": "toolCallParser",
  "--dyn-reasoning-parser": "reasoningParser",
  "--reasoning-parser": "reasoningParser",
};

/** Flags whose value a setting hands on as it was typed, so that only the program's parser can judge it. */
export const forwardedFlags = {
  "--kv-cache-dtype": "kvCacheDtype",
  "--block-size": "blockSize",
  "--max-lora-rank": "loraRank",
} as const;

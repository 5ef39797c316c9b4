/** The releases of vLLM from `since` on, and before `until`. */
export interface Releases {
  since?: string;
  until?: string;
}

/** The releases whose source the tables in this folder were read from. Of any other, they only give warnings. */
export const releasesRead = { since: "0.19", until: "0.32" } satisfies Releases;

/** The first vLLM with each ability. Where the releases between two were not read, the earliest that may have it. */
export const vllmSince = {
  // The server takes --disable-access-log-for-endpoints (catalog/flags.ts).
  quietRoutes: "0.16",
  // A switch is turned off by --disable-NAME, and no longer by --no-enable-NAME (catalog/flags.ts).
  disableFlags: "0.33",
  // distributed/kv_transfer/kv_connector/v1/nixl/pull_scheduler.py tells decode the number of stages in 0.31.0, and
  // does not in 0.28.0.
  pullsFromStages: "0.29",
  // Any connector turns the hybrid cache manager off in 0.20.1, and only one that lacks support in 0.23.0 (config/vllm.py).
  hybridConnectors: "0.21",
  // NIXL's worker asserts VLLM_SSM_CONV_STATE_LAYOUT=DS from 0.20.1 to 0.31.0 (nixl/base_worker.py).
  stateLayout: "0.20",
  // In vllm-gaudi, contiguous attention turns the defragmenter on from 0.19.0, and not in 0.17.1 (extension/features.py).
  defragmenter: "0.18",
  // Experts are cut finer than the checkpoint's FP8 blocks in 0.31.0, and not in 0.27.1 (fused_moe/oracle/fp8.py).
  finerExpertBlocks: "0.28",
  // FP8, AWQ and GPTQ no longer allocate a gate for experts that have none (`w13_num_shards` in layers/quantization/).
  gatelessExperts: "0.28",
  // The default share of a card's memory goes from 0.9 to 0.92 (config/cache.py).
  largerUtilization: "0.20",
  // The logged size of the KV cache becomes the concurrency at full length times that length (v1/core/kv_cache_utils.py).
  tokensByConcurrency: "0.20",
  // The default batch grows to hold one video, where that cannot be read in chunks (engine/arg_utils.py).
  batchHoldsVideo: "0.22",
  // A window has room for every batch that is under way, and not just one (`max_in_flight_tokens` in config/vllm.py).
  reservesInFlight: "0.26",
  // Prefix caching is on by default for a model with recurrent layers too (engine/arg_utils.py).
  cachesStates: "0.28",
  // A block of such a model may be larger than the batch (`validate_block_size` in config/vllm.py).
  splitsStateBlocks: "0.27",
  // Mamba's state is no longer cached at every block by default (model_executor/models/config.py).
  alignsMambaStates: "0.28",
  // A method that quantizes while loading is laid over the checkpoint's own (layers/quantization/base_config.py).
  overlaysCheckpoints: "0.30",
  // XPU captures graphs without VLLM_XPU_ENABLE_XPU_GRAPH (platforms/xpu.py).
  xpuGraphs: "0.31",
};

/** The finest that vLLM cuts those blocks, and the groups of AWQ and GPTQ experts (quantization/moe_wna16.py). */
export const finestExpertBlock = 32;

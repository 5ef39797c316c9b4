/** The releases of vLLM from `since` on, and before `until`. */
export interface Releases {
  since?: string;
  until?: string;
}

/** The releases whose source the tables in this folder were read from. Of any other, they only give warnings. */
export const releasesRead = { since: "0.19", until: "0.32" } satisfies Releases;

/** The first vLLM with each ability. Where the releases between two were not read, the earliest that may have it. */
export const vllmSince = {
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
};

/** The finest that vLLM cuts those blocks, and the groups of AWQ and GPTQ experts (quantization/moe_wna16.py). */
export const finestExpertBlock = 32;

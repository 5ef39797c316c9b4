/** The first vLLM with each ability. Paths are under vllm/distributed/kv_transfer/kv_connector/v1/. */
export const vllmSince = {
  // nixl/pull_scheduler.py tells decode the number of stages in 0.31.0, and does not in 0.28.0.
  pullsFromStages: "0.29",
};

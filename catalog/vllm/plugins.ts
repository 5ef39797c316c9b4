import type { Family } from "../accelerators.ts";

/** vLLM's plugins, by the names of their entry points, for cards that vLLM itself does not support. */
export const vllmPlugins: Partial<Record<Family, { platform: string; general: readonly string[] }>> = {
  // vllm-gaudi 0.24.0 and 0.26.0, setup.py. The tool parsers that 0.26.0 adds are optional.
  gaudi: { platform: "hpu", general: ["01.hpu_custom_utils", "02.hpu_custom_ops", "03.hpu_custom_models"] },
};

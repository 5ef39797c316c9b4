import type { Family } from "../accelerators.ts";

/** What vLLM's platform for a family of cards allows. */
export interface Platform {
  /** The last release that is known to have no pipeline parallelism. */
  lacksPipelineThrough?: string;
}

export const platforms: Partial<Record<Family, Platform>> = {
  gaudi: {
    // vllm-gaudi lists it as planned (docs/features/supported_features.md), and its model runner has no code for it.
    lacksPipelineThrough: "0.27.0",
  },
};

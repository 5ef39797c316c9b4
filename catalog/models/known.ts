// The shapes of the reference models, and of those that vllm-gaudi and vLLM on XPU list as validated. Each row holds
// the keys of the model's config.json that decide its size. Sources: the copies in ai-dynamo/aiconfigurator (095f58a)
// and sgl-project/ome (17b77ed), and the sizes and lengths in vllm-gaudi's .cd/server/settings_vllm.csv. The two BERT
// models' are from the Hub. Qwen3-Coder-30B's and the GLM-4 models' are from other public copies, but for GLM-4.7-Flash's,
// which are the defaults of its class in transformers.
import type { ModelConfig } from "./architectures.ts";

type Sizes = [layers: number, hidden: number, feedForward: number, heads: number, kvHeads: number];

const family =
  (model_type: string, vocab_size: number, max_position_embeddings: number, shared: ModelConfig = {}) =>
  ([layers, hidden, feedForward, heads, kvHeads]: Sizes, own: ModelConfig = {}): ModelConfig => ({
    model_type,
    vocab_size,
    max_position_embeddings,
    num_hidden_layers: layers,
    hidden_size: hidden,
    intermediate_size: feedForward,
    num_attention_heads: heads,
    num_key_value_heads: kvHeads,
    ...shared,
    ...own,
  });

const tied = { tie_word_embeddings: true };
const llama3 = family("llama", 128_256, 131_072);
const qwen2 = family("qwen2", 152_064, 32_768);
const qwen3 = family("qwen3", 151_936, 40_960);
const bert = family("bert", 30_522, 512);
const mixtral = family("mixtral", 32_000, 32_768, { num_local_experts: 8, num_experts_per_tok: 2 });
const qwen3Moe = qwen3([48, 2048, 768, 32, 4], {
  model_type: "qwen3_moe",
  head_dim: 128,
  num_experts: 128,
  num_experts_per_tok: 8,
});
const gptOss = family("gpt_oss", 201_088, 131_072, {
  head_dim: 64,
  num_experts_per_tok: 4,
  sliding_window: 128,
  sliding_window_pattern: 2,
  quantization_config: { quant_method: "mxfp4" },
});
const blockFp8 = { quantization_config: { quant_method: "fp8", weight_block_size: [128, 128] } };
const qwen3Coder = family("qwen3_moe", 151_936, 262_144, { head_dim: 128, num_experts_per_tok: 8 });
// These start with dense layers, have one expert that every token meets, and end with a layer that guesses ahead.
// prettier-ignore
const sharedExpert = { first_k_dense_replace: 3, n_shared_experts: 1, num_experts_per_tok: 8, num_nextn_predict_layers: 1 };
const glm4 = family("glm4_moe", 151_552, 131_072, { ...sharedExpert, head_dim: 128, partial_rotary_factor: 0.5 });
const glm45 = glm4([92, 5120, 12_288, 96, 8], { n_routed_experts: 160, moe_intermediate_size: 1536 });
const glm46 = { ...glm45, max_position_embeddings: 202_752 };
const latent = { ...sharedExpert, kv_lora_rank: 512, qk_rope_head_dim: 64 };
const glmLatent = { ...latent, qk_nope_head_dim: 192, v_head_dim: 256 };
// prettier-ignore
const glm5 = family("glm_moe_dsa", 154_880, 202_752, glmLatent)([78, 6144, 12_288, 64, 64], {
  q_lora_rank: 2048, n_routed_experts: 256, moe_intermediate_size: 2048, index_head_dim: 128, index_n_heads: 32, index_topk: 2048,
});
// prettier-ignore
const deepseekV3 = family("deepseek_v3", 129_280, 163_840, { ...latent, ...blockFp8 })([61, 7168, 18_432, 128, 128], {
  q_lora_rank: 1536, qk_nope_head_dim: 128, v_head_dim: 128, n_routed_experts: 256, moe_intermediate_size: 2048,
  rope_scaling: { type: "yarn", factor: 40, original_max_position_embeddings: 4096 },
});
const qwenVision = { depth: 27, hidden_size: 1152, intermediate_size: 4304, patch_size: 16, spatial_merge_size: 2 };
const llama8b = llama3([32, 4096, 14_336, 32, 8]);
const llama70b = llama3([80, 8192, 28_672, 64, 8]);
const llama405b = llama3([126, 16_384, 53_248, 128, 8]);

/** Llama 3.1 was published under two names, each as a base and an instruction-tuned model. */
const llamaNames = (size: string, config: ModelConfig) =>
  Object.fromEntries(
    ["Llama", "Meta-Llama"].flatMap((name) =>
      ["", "-Instruct"].map((tuning) => [`meta-llama/${name}-3.1-${size}${tuning}`, config]),
    ),
  );

// prettier-ignore
export const knownModels: Readonly<Record<string, ModelConfig>> = {
  "HuggingFaceTB/SmolLM2-135M-Instruct": family("llama", 49_152, 8192)([30, 576, 1536, 9, 3], tied),
  "Qwen/Qwen2.5-7B-Instruct": qwen2([28, 3584, 18_944, 28, 4]),
  "Qwen/Qwen2.5-14B-Instruct": qwen2([48, 5120, 13_824, 40, 8]),
  "Qwen/Qwen2.5-32B-Instruct": qwen2([64, 5120, 27_648, 40, 8]),
  "Qwen/Qwen2.5-72B-Instruct": qwen2([80, 8192, 29_568, 64, 8]),
  "Qwen/Qwen3-0.6B": qwen3([28, 1024, 3072, 16, 8], tied),
  "Qwen/Qwen3-8B": qwen3([36, 4096, 12_288, 32, 8]),
  "Qwen/Qwen3-14B": qwen3([40, 5120, 17_408, 40, 8]),
  "Qwen/Qwen3-32B": qwen3([64, 5120, 25_600, 64, 8]),
  "Qwen/Qwen3-32B-FP8": qwen3([64, 5120, 25_600, 64, 8], blockFp8),
  "Qwen/Qwen3-30B-A3B": qwen3Moe,
  "Qwen/Qwen3-30B-A3B-Instruct-2507": { ...qwen3Moe, max_position_embeddings: 262_144 },
  "Qwen/Qwen3-Coder-30B-A3B-Instruct": qwen3Coder([48, 2048, 768, 32, 4], { num_experts: 128 }),
  "Qwen/Qwen3-Coder-480B-A35B-Instruct": qwen3Coder([62, 6144, 2560, 96, 8], { num_experts: 160 }),
  "Qwen/Qwen3-VL-32B-Instruct": {
    model_type: "qwen3_vl",
    text_config: family("qwen3_vl_text", 151_936, 262_144)([64, 5120, 25_600, 64, 8], { head_dim: 128 }),
    vision_config: { ...qwenVision, deepstack_visual_indexes: [8, 16, 24] },
  },
  "Qwen/Qwen3.5-35B-A3B": {
    text_config: family("qwen3_5_moe_text", 248_320, 262_144)([40, 2048, 512, 16, 2], {
      head_dim: 256, partial_rotary_factor: 0.25, num_experts: 256, num_experts_per_tok: 8, shared_expert_intermediate_size: 512,
    }),
    vision_config: qwenVision,
  },
  ...llamaNames("8B", llama8b),
  ...llamaNames("70B", llama70b),
  ...llamaNames("405B", llama405b),
  "meta-llama/Llama-3.3-70B-Instruct": llama70b,
  "deepseek-ai/DeepSeek-R1-Distill-Llama-8B": llama8b,
  "deepseek-ai/DeepSeek-R1-Distill-Llama-70B": llama70b,
  "deepseek-ai/DeepSeek-V3": deepseekV3,
  "deepseek-ai/DeepSeek-V3-0324": deepseekV3,
  "deepseek-ai/DeepSeek-V3.1": deepseekV3,
  "deepseek-ai/DeepSeek-V3.2": { ...deepseekV3, model_type: "deepseek_v32", index_head_dim: 128, index_n_heads: 64, index_topk: 2048 },
  "deepseek-ai/DeepSeek-R1": deepseekV3,
  "zai-org/GLM-4.5-Air": glm4([46, 4096, 10_944, 96, 8], { first_k_dense_replace: 1, n_routed_experts: 128, moe_intermediate_size: 1408 }),
  "zai-org/GLM-4.5": glm45,
  "zai-org/GLM-4.6": glm46,
  "zai-org/GLM-4.7": glm46,
  "zai-org/GLM-4.7-Flash": family("glm4_moe_lite", 154_880, 202_752, glmLatent)([47, 2048, 10_240, 20, 20], {
    q_lora_rank: 768, first_k_dense_replace: 1, n_routed_experts: 64, num_experts_per_tok: 4, moe_intermediate_size: 1536,
  }),
  "zai-org/GLM-5": glm5,
  "mistralai/Mixtral-8x7B-Instruct-v0.1": mixtral([32, 4096, 14_336, 32, 8]),
  "openai/gpt-oss-20b": gptOss([24, 2880, 2880, 64, 8], { num_local_experts: 32 }),
  "openai/gpt-oss-120b": gptOss([36, 2880, 2880, 64, 8], { num_local_experts: 128 }),
  "intfloat/e5-small-v2": bert([12, 384, 1536, 12, 12], { architectures: ["BertModel"] }),
  "cross-encoder/ms-marco-MiniLM-L6-v2": bert([6, 384, 1536, 12, 12], { architectures: ["BertForSequenceClassification"], num_labels: 1 }),
  "llava-hf/llava-1.5-7b-hf": {
    text_config: family("llama", 32_064, 4096)([32, 4096, 11_008, 32, 32]),
    vision_config: { num_hidden_layers: 24, hidden_size: 1024, intermediate_size: 4096, patch_size: 14 },
  },
};

// The `quantization_config` that each tool writes into a checkpoint.
import { isTree, type Tree } from "../../settings/merge.ts";

// What the tools leave in 16 bits: routers, gates, the small projections of linear attention, and encoders.
const kept = ["in_proj_a", "in_proj_b", "shared_expert_gate", "visual", "vision_tower", "multi_modal_projector"];
const keptPatterns = [...kept.map((name) => `.*${name}.*`), ".*\\.gate$", ".*router.*", ".*conv1d.*"];

const compressed = (format: string, weights: Tree, input_activations?: Tree): Tree => ({
  quant_method: "compressed-tensors",
  format,
  ignore: ["lm_head", ...keptPatterns.map((pattern) => `re:${pattern}`)],
  config_groups: { group_0: { targets: ["Linear"], weights: { symmetric: true, ...weights }, input_activations } },
});
const eightBits = (type: string) => ({ type, num_bits: 8, strategy: "channel" });
const perToken = (type: string) => ({ type, num_bits: 8, strategy: "token", dynamic: true, symmetric: true });
const fourBits = { type: "int", num_bits: 4, strategy: "group", group_size: 128 };
const nvfp4 = { type: "float", num_bits: 4, strategy: "tensor_group", group_size: 16 };

const gptq = (bits: number, ...skipped: string[]): Tree => ({
  quant_method: "gptq",
  bits,
  group_size: 128,
  sym: true,
  desc_act: false,
  dynamic: Object.fromEntries([...keptPatterns, ...skipped].map((pattern) => [`-:${pattern}`, {}])),
  // Without this, vLLM looks at the tensors to learn which are quantized.
  modules_in_block_to_quantize: ["layers."],
});
const awq = (group_size: number): Tree => ({
  quant_method: "awq",
  bits: 4,
  group_size,
  zero_point: true,
  version: "gemm",
  modules_to_not_convert: kept,
});
const modelopt = (quant_algo: string): Tree => ({
  quant_method: "modelopt",
  quant_algo,
  ignore: ["lm_head", "*.gate", "*conv1d*", ...kept.map((name) => `*${name}*`)],
});

export const formats: Record<string, Tree> = {
  fp8: { quant_method: "fp8", activation_scheme: "dynamic" },
  "block fp8": { quant_method: "fp8", activation_scheme: "dynamic", weight_block_size: [128, 128] },
  awq: awq(128),
  "awq in groups of 32": awq(32),
  gptq: gptq(4),
  "gptq but for attention": gptq(4, ".*attn.*"),
  "gptq of 8 bits": gptq(8),
  "gptq with zero points": { ...gptq(4), sym: false },
  "gptq, reordered": { ...gptq(4), desc_act: true },
  "compressed fp8": compressed("float-quantized", eightBits("float"), perToken("float")),
  "compressed block fp8": compressed(
    "float-quantized",
    { ...eightBits("float"), strategy: "block", block_structure: [128, 128] },
    { ...perToken("float"), strategy: "group", group_size: 128 },
  ),
  "compressed int8": compressed("int-quantized", eightBits("int"), perToken("int")),
  "compressed int4": compressed("pack-quantized", fourBits),
  "compressed int4 with zero points": compressed("pack-quantized", { ...fourBits, symmetric: false }),
  "compressed int4, reordered": compressed("pack-quantized", { ...fourBits, actorder: "group" }),
  "compressed nvfp4": compressed("nvfp4-pack-quantized", nvfp4, { ...nvfp4, dynamic: "local" }),
  "modelopt fp8": modelopt("FP8"),
  "modelopt fp8 with its cache": {
    ...modelopt("FP8"),
    kv_cache_scheme: { dynamic: false, num_bits: 8, type: "float" },
  },
  "modelopt nvfp4": modelopt("NVFP4"),
  "auto-round": {
    quant_method: "auto-round",
    bits: 4,
    group_size: 128,
    sym: true,
    block_name_to_quantize: "model.layers,model.language_model.layers,language_model.model.layers",
    packing_format: "auto_round:auto_gptq",
  },
  fbgemm: { quant_method: "fbgemm_fp8", activation_scale_ub: 1200, modules_to_not_convert: ["lm_head"] },
};

/** Plain FP8 takes no patterns, so Qwen's checkpoints name each matrix of the encoder that they leave alone. */
export function formatFor({ vision_config: tower }: Tree, name: string): Tree | undefined {
  if (name !== "block fp8" || !isTree(tower) || typeof tower.depth !== "number") return formats[name];
  const inBlock = ["attn.qkv", "attn.qkv_proj", "attn.proj", "mlp.linear_fc1", "mlp.linear_fc2"];
  const blocks = Array.from({ length: tower.depth }, (_, block) => inBlock.map((each) => `blocks.${block}.${each}`));
  const mergers = ["merger", ...[0, 1, 2].map((index) => `deepstack_merger_list.${index}`)];
  const matrices = [...blocks.flat(), ...mergers.flatMap((each) => [`${each}.linear_fc1`, `${each}.linear_fc2`])];
  return { ...formats[name], modules_to_not_convert: matrices.map((each) => `model.visual.${each}`) };
}

import type { Family } from "../accelerators.ts";
import type { Dtype } from "./methods.ts";
import type { Releases } from "./releases.ts";

/** How a checkpoint stores a weight. `w8a8` has integer activations too, and `int8` and `int4` do not. */
export type Scheme = "fp8" | "w8a8" | "int8" | "int4" | "int3" | "int2" | "nvfp4" | "mxfp4" | "mxfp8";

/** Checkpoints of a method that the platform takes, for which it has no kernel all the same. */
export interface Gap extends Releases {
  methods: readonly string[];
  schemes: readonly Scheme[];
  /** It holds only for routed experts, or only for the other layers. */
  layers?: "experts" | "linear";
  /** It holds only where weights share their scales in blocks. */
  inBlocks?: boolean;
  /** It holds only for integers with zero points, or only where inputs are sorted by their activations. */
  asymmetric?: boolean;
  reordered?: boolean;
  /** It holds only for activations of this type. */
  dtype?: Dtype;
  /** The `--linear-backend`, or for experts the `--moe-backend`, that has a kernel. */
  backend?: string;
}

/** What vLLM's platform for a family of cards allows. */
export interface Platform {
  /** The releases of its plugin that were read, where it is not a part of vLLM. */
  read?: Releases;
  /** The last release that is known to have no pipeline parallelism. */
  lacksPipelineThrough?: string;
  /** From this release on, the platform takes only `methods`. */
  listsMethodsSince: string;
  methods: Readonly<Record<string, Releases>>;
  /** Methods that work only under another name, which vLLM does not choose by itself. */
  renames?: Readonly<Record<string, string>>;
  /** Where the platform's copy of a method takes fewer types than vLLM's. */
  dtypes?: Readonly<Record<string, readonly Dtype[]>>;
  gaps: readonly Gap[];
  /** Schemes that are widened to 16 bits while they load, unless a variable is 1. */
  widens?: Partial<Record<Scheme, { unless?: string }>>;
  /** It turns every other type into this one, once it has checked it. */
  computesIn?: Dtype;
  /** It has no experts of two matrices, without a gate (vllm/model_executor/layers/fused_moe/config.py). */
  lacksUngatedExperts?: Releases;
  /** The largest attention head that some releases take. */
  largestHead?: Releases & { size: number };
  /** It crashes on a model with recurrent layers beside any KV connector. */
  lacksStateConnectors?: Releases;
  /** The first release that starts a model with sparse attention, which it runs as dense attention. */
  sparseAsDenseSince?: string;
}

const always = (...names: string[]) => Object.fromEntries(names.map((name) => [name, {}]));

export const platforms: Partial<Record<Family, Platform>> & Record<"gaudi" | "xpu", Platform> = {
  // Source: vllm-gaudi 0.11.2 to 0.27.0rc0, vllm_gaudi/platform.py and the files named.
  gaudi: {
    read: { since: "0.11", until: "0.28" },
    // It is listed as planned (docs/features/supported_features.md), and the model runner has no code for it.
    lacksPipelineThrough: "0.27.0",
    listsMethodsSince: "0.11",
    methods: {
      ...always("compressed-tensors", "fp8", "inc", "awq_hpu", "gptq_hpu"),
      modelopt: { since: "0.15" },
      // Before 0.24 the plugin always unpacks it, and vLLM does not see it.
      gpt_oss_mxfp4: {},
    },
    renames: { awq: "awq_hpu", gptq: "gptq_hpu" },
    dtypes: { modelopt: ["bfloat16"] },
    gaps: [
      // ops/hpu_compressed_tensors.py
      { methods: ["compressed-tensors"], schemes: ["nvfp4", "mxfp4", "mxfp8"] },
      { methods: ["compressed-tensors"], schemes: ["w8a8"], until: "0.18" },
      { methods: ["compressed-tensors"], schemes: ["w8a8"], layers: "experts" },
      { methods: ["compressed-tensors"], schemes: ["int4", "int8"], layers: "experts", asymmetric: true },
      // Its own `inc` takes the place of the one that loads AutoRound's checkpoints (extension/quant.py).
      { methods: ["inc"], schemes: ["int2", "int3", "int4", "int8"] },
      // ops/hpu_modelopt.py
      { methods: ["modelopt"], schemes: ["fp8"], layers: "experts" },
      // ops/hpu_awq.py and hpu_gptq.py build experts in 16 bits, which the checkpoint then cannot fill.
      { methods: ["awq_hpu", "gptq_hpu"], schemes: ["int4", "int8"], layers: "experts" },
      { methods: ["awq_hpu"], schemes: ["int8"] },
    ],
    // ops/hpu_compressed_tensors.py and models/gptoss_mxfp4.py
    widens: { w8a8: {}, mxfp4: { unless: "HPU_MXFP4_NATIVE" } },
    computesIn: "bfloat16",
    lacksUngatedExperts: { since: "0.20" },
    // attention/ops/hpu_paged_attn.py
    largestHead: { size: 256, until: "0.26" },
    // It reshapes every layer's cache as blocks of attention (`get_kv_caches_4D` in v1/worker/hpu_model_runner.py).
    lacksStateConnectors: { until: "0.28" },
    sparseAsDenseSince: "0.26",
  },
  // Source: vllm/platforms/xpu.py, and the kernels that model_executor/kernels/linear/__init__.py lists for it.
  xpu: {
    listsMethodsSince: "0.27",
    methods: {
      ...always("awq", "gptq", "inc", "fp8", "deepseek_v4_fp8", "mxfp4", "mxfp8", "fp8_per_tensor", "fp8_per_block"),
      ...always("online", "gpt_oss_mxfp4", "modelopt", "compressed-tensors"),
      moe_wna16: { since: "0.28" },
      fp8_per_channel: { since: "0.32" },
    },
    gaps: [
      { methods: ["compressed-tensors"], schemes: ["w8a8"], until: "0.28" },
      { methods: ["compressed-tensors"], schemes: ["fp8"], layers: "linear", inBlocks: true, until: "0.26" },
      {
        methods: ["compressed-tensors"],
        schemes: ["fp8"],
        layers: "linear",
        inBlocks: true,
        until: "0.28",
        backend: "xpu",
      },
      // quantization/inc/schemes/inc_wna16_scheme.py builds them in 16 bits, which the checkpoint then cannot fill.
      { methods: ["inc"], schemes: ["int4"], layers: "experts", since: "0.26", until: "0.27" },
      { methods: ["compressed-tensors", "modelopt_fp4", "modelopt_mixed"], schemes: ["nvfp4"] },
      { methods: ["compressed-tensors"], schemes: ["int4"], layers: "linear", dtype: "float32" },
      { methods: ["compressed-tensors", "gptq"], schemes: ["int8", "int3", "int2"], layers: "linear" },
      // Its kernel for integer experts takes 4 bits without zero points (layers/fused_moe/experts/xpu_moe.py).
      { methods: ["gptq"], schemes: ["int8"], layers: "experts" },
      { methods: ["compressed-tensors"], schemes: ["int4"], layers: "experts", asymmetric: true, until: "0.27" },
      { methods: ["compressed-tensors"], schemes: ["int4"], layers: "experts", asymmetric: true, backend: "triton" },
      // vLLM hands AWQ's experts to that kernel all the same, and drops their zero points (fused_moe/oracle/int_wna16.py).
      { methods: ["awq"], schemes: ["int4"], layers: "experts", asymmetric: true },
      // quantization/auto_gptq.py and compressed_tensors/compressed_tensors.py
      { methods: ["gptq"], schemes: ["int4"], asymmetric: true, since: "0.22" },
      { methods: ["gptq", "compressed-tensors"], schemes: ["int4"], reordered: true, since: "0.30" },
    ],
  },
};

/** One graph for each feature that reaches a command line, laid over a plain graph on a Gaudi pool. */
type Graph = Record<string, unknown>;

export const pools = {
  gaudi: { accelerator: "gaudi3", nodes: ["gaudi-1", "gaudi-2", "gaudi-3", "gaudi-4"], rdma: {} },
  xpu: { accelerator: "b60", nodes: ["xpu-1", "xpu-2"], cardsPerNode: 4, rdma: {} },
  cpu: { accelerator: "cpu" },
};

const mounts = { "/models": { claim: "models" } };

/** What both `vllm` and `vllm-serve` take. */
const engineFeatures: Record<string, Graph> = {
  defaults: {},
  "an XPU pool": { pool: "xpu" },
  "a CPU pool": { pool: "cpu", dtype: "float32" },
  limits: { maxModelLen: 4096, maxNumSeqs: 32, memoryUtilization: 0.85, dtype: "bfloat16", blockSize: 64 },
  "a served name and a revision": { servedName: "chat", revision: "0123456789abcdef0123456789abcdef01234567" },
  "a local model": { model: "/models/qwen", servedName: "qwen", mounts },
  "tensor parallelism": { tensorParallel: 2 },
  "data and expert parallelism": { model: "Qwen/Qwen3-30B-A3B", dataParallel: 2, expertParallel: true },
  "data-parallel ranks across nodes": { model: "Qwen/Qwen3-30B-A3B", dataParallel: 2, nodesPerWorker: 2 },
  "prefix caching on": { prefixCaching: true },
  "prefix caching off": { prefixCaching: false },
  "FP8 on Gaudi": { quantization: "fp8", kvCacheDtype: "fp8", calibrationFile: "/models/quant.json", mounts },
  "FP8 on Gaudi with no calibration": { quantization: "fp8", kvCacheDtype: "fp8" },
  "FP8 on XPU": { pool: "xpu", quantization: "fp8", kvCacheDtype: "fp8" },
  "KV offload": { kvOffloadGiB: 16 },
  "n-gram speculation": { ngramSpeculation: {} },
  "LoRA adapters": { lora: { sql: "/models/sql", legal: "/models/legal" }, loraRank: 32, mounts },
  "tool-call and reasoning parsers": { toolCallParser: "hermes", reasoningParser: "qwen3" },
  "a hybrid model": { model: "Qwen/Qwen3.5-35B-A3B", maxModelLen: 4096 },
  images: { multimodal: true },
  "the user's own arguments": { args: ["--enforce-eager", "--max-num-batched-tokens", "2048"] },
  "a worker across nodes": { tensorParallel: 16, nodesPerWorker: 2 },
};

/** A decode worker cannot run in stages. */
const stages: Record<string, Graph> = { "pipeline parallelism": { pool: "xpu", pipelineParallel: 2 } };

/** These have no prefill and decode, and Dynamo's vLLM does not rerank. */
const embeds: Record<string, Graph> = { "a model that embeds": { model: "intfloat/e5-small-v2" } };
const reranks: Record<string, Graph> = { "a model that reranks": { model: "cross-encoder/ms-marco-MiniLM-L6-v2" } };

const routers = ["random", "kv", "power-of-two", "least-loaded", "device-aware-weighted"];

const dynamoFeatures: Record<string, Graph> = {
  ...engineFeatures,
  ...Object.fromEntries(routers.map((router) => [`the ${router} router`, { router }])),
  "no migration": { migrationLimit: 0 },
};

const disaggregatedFeatures: Record<string, Graph> = {
  ...dynamoFeatures,
  // Gaudi cannot move a recurrent state, and the plan refuses that.
  "a hybrid model": { ...dynamoFeatures["a hybrid model"], pool: "xpu", tensorParallel: 4 },
  "direct transfer on Gaudi": { kvTransfer: "direct" },
  "direct transfer on XPU": { pool: "xpu", kvTransfer: "direct" },
  "unequal tensor parallelism": { decode: { tensorParallel: 2 } },
  "an encode role": { topology: "1E1P1D", model: "llava-hf/llava-1.5-7b-hf" },
  "an encode role before aggregated workers": { topology: "1E1A", model: "llava-hf/llava-1.5-7b-hf" },
};

const mockerFeatures: Record<string, Graph> = {
  defaults: {},
  "every setting": { topology: "1P1D", servedName: "chat", blockSize: 64, maxNumSeqs: 8, prefixCaching: false },
};

const plain = { model: "Qwen/Qwen3-0.6B", image: "registry.example.com/engine:stable", pool: "gaudi" };
const family = (title: string, base: Graph, features: Record<string, Graph>) =>
  Object.entries(features).map(([name, graph]) => ({
    name: `${title} with ${name}`,
    graph: { ...plain, ...base, ...graph } as Graph,
  }));

export const variations = [
  ...family("aggregated vLLM", { engine: "vllm" }, dynamoFeatures),
  ...family("aggregated vLLM", { engine: "vllm" }, { ...stages, ...embeds }),
  ...family("vllm serve", { engine: "vllm-serve" }, { ...stages, ...embeds, ...reranks }),
  ...family("disaggregated vLLM", { engine: "vllm", topology: "1P1D" }, disaggregatedFeatures),
  ...family("vllm serve", { engine: "vllm-serve" }, engineFeatures),
  ...family("the mocker", { engine: "mocker" }, mockerFeatures),
];

// Models that give vectors or scores, and so have no completion routes.
// Sources: vLLM 0.31.0, config/model.py and entrypoints/pooling/.

/** `pool` is the rest: a score or a vector for each token. */
export type PoolingTask = "embed" | "rerank" | "classify" | "pool";

/** By the class in a config's `architectures`. Many classes named `...Model` generate, so those that do not are listed. */
export const poolingArchitectures: [RegExp, PoolingTask][] = [
  [/ForSequenceClassification$|ClassificationModel$|^JinaVLForRanking$/, "classify"],
  [/ForTokenClassification$|RewardModel(ing)?$|^(HF_|Ops)?Col(BERT|Pali|Qwen|ModernVBert)/, "pool"],
  [
    /(Embed(ding)?|Bidirectional)Model$|ForTextEncoding$|^(Bert|Roberta)ForMaskedLM$|^(JinaEmbeddingsV5|LlamaNemotronVL)Model$/,
    "embed",
  ],
  [
    /^((Modern|Nomic)?Bert|(XLM)?Roberta|Gte(New)?|Llama|Mistral|Qwen[23]|Gemma2|Gemma3Text|CLIP|Siglip)Model$/,
    "embed",
  ],
];

/** The values of `--convert`, and of `--task`, which came before it. */
export const poolingConversions = new Map<string, PoolingTask>([
  ["embed", "embed"],
  ["embedding", "embed"],
  ["classify", "classify"],
  ["score", "rerank"],
  ["reward", "pool"],
]);

const input = "Hello";

/** A request for each task that the gate has no questions of its own for, and a key of its answer. */
export const poolingRoutes = {
  classify: { server: "/classify", dynamo: "/v1/classify", request: { input }, key: "probs" },
  pool: { server: "/pooling", dynamo: "/v1/pooling", request: { input }, key: "data" },
};

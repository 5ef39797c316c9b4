# yaml-language-server: $schema=../stack.schema.json
# Chat, embeddings and rerank at one address. The two small models run on processors, and leave the cards to chat.
pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
  cpu:
    accelerator: cpu
endpoint:
  teams:
    search: {}
graphs:
  chat:
    model: Qwen/Qwen3-32B
    servedName: chat
    pool: gaudi
    topology: 1P1D
  embed:
    engine: vllm-serve
    model: intfloat/e5-small-v2
    servedName: embed
    pool: cpu
  rerank:
    engine: vllm-serve
    model: cross-encoder/ms-marco-MiniLM-L6-v2
    servedName: rerank
    pool: cpu

# yaml-language-server: $schema=../stack.schema.json
# A hybrid-attention mixture of experts on one Gaudi 3. Plain vLLM, as no Dynamo release matches vllm-gaudi 0.24.
pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
    gaudiSoftware: "1.24.1"
graphs:
  chat:
    engine: vllm-serve
    model: Qwen/Qwen3.5-35B-A3B
    maxModelLen: 32768
    # Warm-up of a hybrid model needs much of the card.
    memoryUtilization: 0.55
    # vllm-gaudi forces this size for Qwen3.5.
    blockSize: 128

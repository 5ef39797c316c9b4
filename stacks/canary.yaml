# yaml-language-server: $schema=../stack.schema.json
# Two teams on one address, with a tenth of the requests on an FP8 canary. See docs/endpoint.md.
pools:
  gaudi:
    accelerator: gaudi3
    nodes: [gaudi-01]
endpoint:
  replicas: 2
  teams:
    search: { models: [chat], requestsPerMinute: 600, concurrentRequests: 32, tokensPerDay: 50000000 }
    lab: {}
graphs:
  chat:
    engine: vllm-serve
    model: Qwen/Qwen3-32B
    servedName: chat
    topology: 2A
    weight: 90
  chat-next:
    engine: vllm-serve
    model: Qwen/Qwen3-32B-FP8
    servedName: chat
    weight: 10

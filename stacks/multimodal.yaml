# yaml-language-server: $schema=../stack.schema.json
# LLaVA twice: on one aggregated worker, and with pictures encoded by a worker of their own.
pools:
  xpu:
    accelerator: b70
    nodes: [xpu-01]
    cardsPerNode: 8
    # The host's video and render groups: stat -c %g /dev/dri/*
    groups: [44, 991]
graphs:
  llava: &llava
    model: llava-hf/llava-1.5-7b-hf
    multimodal: true
    maxModelLen: 4096
  llava-epd:
    <<: *llava
    topology: 1E1P1D

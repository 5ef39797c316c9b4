# One prefill and one decode worker on Dynamo's simulator. It needs no card, so it runs on any cluster.
config:
  # Yours to bring up by hand: the workflows leave it alone.
  ci:stage: none
  tandem:graphs:
    chat:
      engine: mocker
      model: HuggingFaceTB/SmolLM2-135M-Instruct
      topology: 1P1D

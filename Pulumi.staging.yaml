# A merge goes here first. Set the context and the nodes to your own: see docs/pull-requests.md.
config:
  tandem:extends: stacks/gaudi-1p1d.yaml
  tandem:cluster:
    context: staging

# Guarded against deletion and downtime, with two or more of every pod. Pin its model: tandem pin Qwen/Qwen3-0.6B
config:
  tandem:extends: stacks/gaudi-1p1d.yaml
  tandem:protect: true
  tandem:provenBy: staging
  tandem:cluster:
    context: production
  tandem:pools:
    gaudi:
      nodes: [gaudi-02, gaudi-03, gaudi-04]
  tandem:etcd:
    members: 3
  tandem:nats:
    servers: 3
  tandem:graphs:
    chat:
      topology: 2P2D
      frontend:
        replicas: 2
      proxy:
        replicas: 2

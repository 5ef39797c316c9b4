name: whole-stack
description: A pool, etcd, NATS and a graph, as one component
runtime:
  name: nodejs
  options:
    typescript: false
main: index.ts

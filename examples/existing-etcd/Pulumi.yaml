name: existing-etcd
description: One graph on a cluster that has its plugins, etcd and NATS
runtime:
  name: nodejs
  options:
    typescript: false
main: index.ts
config:
  kubernetes:upsertExistingObjects: true

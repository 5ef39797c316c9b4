name: eks
description: An EKS cluster, a pool of DL1 nodes, and a rehearsal on them
runtime:
  name: nodejs
  options:
    typescript: false
main: index.ts

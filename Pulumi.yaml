name: tandem
description: Disaggregated LLM serving on Intel Gaudi and XPU cards
runtime:
  name: nodejs
  options:
    # Node strips the types itself, which is seconds faster than ts-node.
    typescript: false
main: index.ts
requiredPulumiVersion: ">=3.238.0"

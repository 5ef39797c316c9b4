name: image-output
description: An image whose name comes from another resource
runtime:
  name: nodejs
  options:
    typescript: false
main: index.ts
config:
  kubernetes:upsertExistingObjects: true

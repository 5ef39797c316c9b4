name: aws-bootstrap
description: The state bucket, keys and roles that the workflows need in AWS
runtime:
  name: nodejs
  options:
    typescript: false
main: index.ts

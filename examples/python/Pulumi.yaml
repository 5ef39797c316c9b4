name: python
description: A graph on a pool, in Python. First run pulumi package add.
runtime: python
config:
  kubernetes:upsertExistingObjects: true

# Each labelled pull request gets a copy of this file, as the stack pr-NUMBER.
# The copy extends the environment that the pull request affects.
config:
  tandem:extends: stacks/mocker.yaml
  tandem:rehearse: true
  tandem:ttl: 8h
  tandem:cluster:
    context: staging

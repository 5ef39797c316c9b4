# For `pulumi package add`, which makes the components usable from Python, Go and YAML.
runtime: nodejs

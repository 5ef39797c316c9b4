# For `pulumi package add`, which makes the components usable from Python and YAML.
runtime: nodejs

// The Kubernetes provider without its embedded schema, which only SDK generation reads.
package main

import "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/provider"

// Set at link time to the version that the npm SDK asks for. The code is that of the commit in go.mod.
var version string

func main() { provider.Serve("kubernetes", version, []byte("{}"), []byte("{}")) }

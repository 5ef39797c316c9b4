// Package kubernetes stands in for the provider's generated Go SDK, which is most of the provider's build time.
// Only its Helm and YAML components call that SDK, and Tandem uses neither.
package kubernetes

type UntypedArgs map[string]any

package v2

import (
	"errors"

	"github.com/pulumi/pulumi-kubernetes/sdk/v4/go/kubernetes"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"
)

func RegisterResource(
	_ *pulumi.Context, _, _, _ string, _ kubernetes.UntypedArgs, _ ...pulumi.ResourceOption,
) (pulumi.CustomResource, error) {
	return nil, errors.New("the sandbox's Kubernetes provider is built without yaml/v2 and helm/v4: install Pulumi")
}

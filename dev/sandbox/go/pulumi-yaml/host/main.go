// Pulumi's host for YAML, with the one call that this release lacks and `pulumi package add` makes.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/pulumi/pulumi-yaml/pkg/server"
	"github.com/pulumi/pulumi/sdk/v3/go/common/util/rpcutil"
	pulumirpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
)

type host struct{ pulumirpc.LanguageRuntimeServer }

// A YAML program finds the packages in its own folder, so there is nothing to link.
func (host) Link(context.Context, *pulumirpc.LinkRequest) (*pulumirpc.LinkResponse, error) {
	return &pulumirpc.LinkResponse{}, nil
}

func main() {
	flag.String("root", "", "unused")
	flag.Parse()
	listening, err := rpcutil.ServeWithOptions(rpcutil.ServeOptions{Init: func(rpc *grpc.Server) error {
		pulumirpc.RegisterLanguageRuntimeServer(rpc, host{server.NewLanguageHost(flag.Arg(0), "", false)})
		return nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listening.Port)
	interrupted, _ := signal.NotifyContext(context.Background(), os.Interrupt)
	<-interrupted.Done()
}

// A stand-in for pulumi-resource-random that has only RandomPassword, with length, special and keepers.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"maps"
	"math/big"
	"net"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
)

const (
	passwordType = "random:index/randomPassword:RandomPassword"
	alphanumeric = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	special      = "!@#$%&*()-_=+[]{}<>:?"
)

// Set at link time.
var version string

var inputs = []string{"length", "special", "keepers"}

type provider struct {
	rpc.UnimplementedResourceProviderServer
}

func (provider) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: version}, nil
}

// Without SupportsPreview the engine never calls Create in a preview, so the result is unknown there.
func (provider) Configure(context.Context, *rpc.ConfigureRequest) (*rpc.ConfigureResponse, error) {
	return &rpc.ConfigureResponse{}, nil
}

func (provider) Check(_ context.Context, r *rpc.CheckRequest) (*rpc.CheckResponse, error) {
	if r.Type != passwordType {
		return nil, fmt.Errorf("the sandbox's random provider has no %s", r.Type)
	}
	for name := range r.News.GetFields() {
		if !slices.Contains(inputs, name) {
			return nil, fmt.Errorf("the sandbox's RandomPassword has no %q, only %v", name, inputs)
		}
	}
	return &rpc.CheckResponse{Inputs: r.News}, nil
}

func (provider) Diff(_ context.Context, r *rpc.DiffRequest) (*rpc.DiffResponse, error) {
	diff := &rpc.DiffResponse{Changes: rpc.DiffResponse_DIFF_NONE}
	for _, name := range inputs {
		if !proto.Equal(r.Olds.GetFields()[name], r.News.GetFields()[name]) {
			diff.Changes = rpc.DiffResponse_DIFF_SOME
			diff.Replaces = append(diff.Replaces, name)
			diff.Diffs = append(diff.Diffs, name)
		}
	}
	return diff, nil
}

// The SDK marks `result` as a secret, through additionalSecretOutputs.
func (provider) Create(_ context.Context, r *rpc.CreateRequest) (*rpc.CreateResponse, error) {
	fields := maps.Clone(r.Properties.GetFields())
	alphabet := alphanumeric
	if value, set := fields["special"]; !set || value.GetBoolValue() {
		alphabet += special
	}
	password := make([]byte, int(fields["length"].GetNumberValue()))
	for i := range password {
		index, err := rand.Int(rand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return nil, err
		}
		password[i] = alphabet[index.Int64()]
	}
	fields["result"] = structpb.NewStringValue(string(password))
	return &rpc.CreateResponse{Id: "none", Properties: &structpb.Struct{Fields: fields}}, nil
}

func (provider) Read(_ context.Context, r *rpc.ReadRequest) (*rpc.ReadResponse, error) {
	return &rpc.ReadResponse{Id: r.Id, Properties: r.Properties, Inputs: r.Inputs}, nil
}

func (provider) Delete(context.Context, *rpc.DeleteRequest) (*emptypb.Empty, error) {
	return &emptypb.Empty{}, nil
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	rpc.RegisterResourceProviderServer(server, provider{})
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(server.Serve(listener))
}

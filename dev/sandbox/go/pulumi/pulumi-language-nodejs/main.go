// A stand-in for pulumi-language-nodejs that only runs programs and providers, through the runners in the project's own SDK.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
)

const alreadyReported = 32 // the runner's exit code once it has logged the error itself

// Set at link time.
var version string

type host struct {
	rpc.UnimplementedLanguageRuntimeServer
	engine string
}

func (host) GetPluginInfo(context.Context, *emptypb.Empty) (*rpc.PluginInfo, error) {
	return &rpc.PluginInfo{Version: version}, nil
}

func (host) GetRequiredPackages(context.Context, *rpc.GetRequiredPackagesRequest) (*rpc.GetRequiredPackagesResponse, error) {
	return &rpc.GetRequiredPackagesResponse{}, nil
}

// findRunner looks in each node_modules from the program's directory upwards, as Node does.
func findRunner(program, name string) (string, error) {
	for dir := program; ; dir = filepath.Dir(dir) {
		runner := filepath.Join(dir, "node_modules/@pulumi/pulumi/cmd", name, "index.js")
		if _, err := os.Stat(runner); err == nil {
			return runner, nil
		}
		if dir == filepath.Dir(dir) {
			return "", fmt.Errorf("@pulumi/pulumi is not installed for %s: run npm install", program)
		}
	}
}

func (h host) Run(ctx context.Context, r *rpc.RunRequest) (*rpc.RunResponse, error) {
	runner, err := findRunner(r.Info.ProgramDirectory, "run")
	if err != nil {
		return &rpc.RunResponse{Error: err.Error()}, nil
	}
	options := r.Info.GetOptions().AsMap()
	nodeArgs, _ := options["nodeargs"].(string)
	args := append(strings.Fields(nodeArgs), runner,
		"--monitor="+r.MonitorAddress, "--engine="+h.engine, "--organization="+r.Organization,
		"--project="+r.Project, "--stack="+r.Stack, "--root-directory="+r.Info.RootDirectory,
		"--pwd="+r.Info.ProgramDirectory, fmt.Sprint("--parallel=", r.Parallel), fmt.Sprint("--dry-run=", r.DryRun),
		r.Info.EntryPoint)
	cmd := exec.CommandContext(ctx, "node", args...)
	cmd.Dir = r.Info.ProgramDirectory
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, os.Environ()
	if len(r.Config) > 0 {
		config, _ := json.Marshal(r.Config)
		secret, _ := json.Marshal(append([]string{}, r.ConfigSecretKeys...))
		cmd.Env = append(cmd.Env, "PULUMI_CONFIG="+string(config), "PULUMI_CONFIG_SECRET_KEYS="+string(secret))
	}
	if options["typescript"] != false {
		cmd.Env = append(cmd.Env, "PULUMI_NODEJS_TYPESCRIPT=true")
	}
	err = cmd.Run()
	switch {
	case err == nil:
		return &rpc.RunResponse{}, nil
	case cmd.ProcessState.ExitCode() == alreadyReported:
		return &rpc.RunResponse{Bail: true}, nil
	}
	return &rpc.RunResponse{Error: err.Error()}, nil
}

// A folder here has its packages already.
func (host) InstallDependencies(*rpc.InstallDependenciesRequest, rpc.LanguageRuntime_InstallDependenciesServer) error {
	return nil
}

type sender func([]byte) error

func (send sender) Write(bytes []byte) (int, error) { return len(bytes), send(bytes) }

func (host) RunPlugin(r *rpc.RunPluginRequest, stream rpc.LanguageRuntime_RunPluginServer) error {
	runner, err := findRunner(r.Info.ProgramDirectory, "run-plugin")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(stream.Context(), "node", append([]string{runner, r.Info.ProgramDirectory}, r.Args...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = r.Pwd, append(os.Environ(), r.Env...), os.Stderr
	cmd.Stdout = sender(func(bytes []byte) error {
		return stream.Send(&rpc.RunPluginResponse{Output: &rpc.RunPluginResponse_Stdout{Stdout: bytes}})
	})
	if err := cmd.Run(); cmd.ProcessState == nil {
		return err
	}
	code := int32(cmd.ProcessState.ExitCode())
	return stream.Send(&rpc.RunPluginResponse{Output: &rpc.RunPluginResponse_Exitcode{Exitcode: code}})
}

func main() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	rpc.RegisterLanguageRuntimeServer(server, host{engine: os.Args[len(os.Args)-1]})
	fmt.Println(listener.Addr().(*net.TCPAddr).Port)
	log.Fatal(server.Serve(listener))
}

// A stand-in for pulumi-resource-aws. Like the official one, it puts Pulumi's bridge around Terraform's AWS provider.
// It takes its tokens, names and shapes from the installed npm SDK.
//
//	TANDEM_AWS_SDK       the folder of @pulumi/aws
//	TANDEM_AWS_PROVIDER  the terraform-provider-aws program
//
// The module's path lies under the bridge's, to reach its internal protocol adapter. So keep the bridge pinned.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/terraform-plugin-go/tfprotov5"
	"github.com/hashicorp/terraform-plugin-mux/tf5to6server"
	"github.com/pulumi/pulumi-terraform-bridge/v3/dynamic/internal/shim/protov5"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/proto"
	pf "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/pf/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfbridge/info"
	shim "github.com/pulumi/pulumi-terraform-bridge/v3/pkg/tfshim"
	"github.com/pulumi/pulumi-terraform-bridge/v3/pkg/vendored/tfplugin5"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

var (
	modules  = []string{"index", "ec2", "ec2transitgateway", "eks", "iam", "kms", "s3", "servicequotas", "ssm"} // the SDK modules served
	declared = map[string]map[string]string{}                                     // "eks.Cluster" -> property -> TypeScript type
	opening  = regexp.MustCompile(`^ *(?:export )?(?:declare )?(namespace|class|interface) (\w+)`)
	property = regexp.MustCompile(`^(?: +|export declare const )(?:readonly )?(\w+)\??: (.*)`)
	nested   = regexp.MustCompile(`outputs\.[\w.]+`)
)

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// readTypes records the properties of each type in a .d.ts file; those outside any type go to "<module>.".
func readTypes(file, prefix, module string) {
	text := must(os.ReadFile(file))
	current := module + "."
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(strings.TrimSpace(line), "*") {
			continue
		} else if m := opening.FindStringSubmatch(line); m != nil && m[1] == "namespace" {
			module = m[2]
		} else if m != nil {
			current = prefix + strings.TrimPrefix(module+"."+m[2], "index.")
		} else if m := property.FindStringSubmatch(line); m != nil {
			if declared[current] == nil {
				declared[current] = map[string]string{}
			}
			declared[current][m[1]] = m[2]
		}
	}
}

// fields gives each Terraform attribute the SDK's name (singular or plural) and shape (object or array).
func fields(attrs shim.SchemaMap, sdkType string) map[string]*info.Schema {
	out := map[string]*info.Schema{}
	for key, attr := range attrs.Range {
		for _, one := range []bool{true, false} {
			name := tfbridge.TerraformToPulumiNameV2(key, attrs, map[string]*info.Schema{key: {MaxItemsOne: &one}})
			ts, ok := declared[sdkType][name]
			if !ok {
				continue
			}
			out[key] = &info.Schema{Name: name}
			if attr.Type() == shim.TypeList {
				out[key].MaxItemsOne = tfbridge.BoolRef(!strings.Contains(ts, "[]") && !strings.HasSuffix(ts, "{"))
			}
			elem := attr.Elem()
			if s, ok := elem.(shim.Schema); ok {
				elem = s.Elem()
			}
			if r, ok := elem.(shim.Resource); ok && nested.MatchString(ts) {
				out[key].Elem = &info.Schema{Fields: fields(r.Schema(), nested.FindString(ts))}
			}
			break
		}
	}
	return out
}

// refuseUnmapped fails on an input that Terraform has no attribute for; the bridge would drop it silently.
func refuseUnmapped(path string, v resource.PropertyValue, known map[string]*info.Schema) (err error) {
	switch {
	case v.IsSecret():
		return refuseUnmapped(path, v.SecretValue().Element, known)
	case v.IsArray():
		for _, item := range v.ArrayValue() {
			if err = refuseUnmapped(path, item, known); err != nil {
				return err
			}
		}
	case v.IsObject():
		for key, item := range v.ObjectValue() {
			err = fmt.Errorf("the test provider cannot map the input %s%s", path, key)
			for _, f := range known {
				if f.Name == string(key) {
					if err = nil; f.Elem != nil {
						err = refuseUnmapped(path+f.Name+".", item, f.Elem.Fields)
					}
				}
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func describe(token, sdkType string, attrs shim.SchemaMap) *info.Resource {
	fs := fields(attrs, sdkType)
	// The bridge sends an absent one-item list as [], which Terraform refuses for an output-only attribute
	// (certificate_authority). Such an attribute stays a list under another name, and its item is copied out.
	lifted := map[resource.PropertyKey]resource.PropertyKey{}
	for key, f := range fs {
		if a := attrs.Get(key); f.MaxItemsOne != nil && *f.MaxItemsOne && a.Computed() && !a.Optional() {
			lifted[resource.PropertyKey(f.Name)] = resource.PropertyKey(f.Name + "List")
			f.Name, f.MaxItemsOne = f.Name+"List", nil
		}
	}
	for _, key := range []string{"name", "node_group_name"} {
		if f := fs[key]; f != nil {
			f.Default = &info.Default{AutoNamed: true, ComputeDefault: func(ctx context.Context, o info.ComputeDefaultOptions) (any, error) {
				if o.Properties.HasValue(resource.PropertyKey(f.Name + "Prefix")) {
					return nil, nil
				}
				return info.ComputeAutoNameDefault(ctx, info.AutoNameOptions{Separator: "-", Randlen: 7}, o)
			}}
		}
	}
	return &info.Resource{Tok: tokens.Type(token), Fields: fs,
		PreCheckCallback: func(_ context.Context, in, _ resource.PropertyMap) (resource.PropertyMap, error) {
			return in, refuseUnmapped("", resource.NewObjectProperty(in), fs)
		},
		TransformOutputs: func(_ context.Context, out resource.PropertyMap) (resource.PropertyMap, error) {
			for name, list := range lifted {
				if v := out[list]; v.IsArray() && len(v.ArrayValue()) > 0 {
					out[name] = v.ArrayValue()[0]
				} else if v.IsComputed() {
					out[name] = v
				}
			}
			return out, nil
		}}
}

// launch starts the Terraform provider and presents it as a schema and a protocol 6 server.
func launch(ctx context.Context, binary string) shim.Provider {
	cmd := exec.Command(binary)
	cmd.Env = []string{"TF_LOG_SDK=off", "TF_LOG_PROVIDER=off"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	conn := must(plugin.NewClient(&plugin.ClientConfig{
		Cmd: cmd,
		HandshakeConfig: plugin.HandshakeConfig{MagicCookieKey: "TF_PLUGIN_MAGIC_COOKIE",
			MagicCookieValue: "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2"},
		VersionedPlugins: map[int]plugin.PluginSet{5: {}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger:           hclog.New(&hclog.LoggerOptions{Level: hclog.Error}),
	}).Client()).(*plugin.GRPCClient).Conn
	return proto.New(ctx, must(tf5to6server.UpgradeServer(ctx, func() tfprotov5.ProviderServer {
		return protov5.New(tfplugin5.NewProviderClient(conn))
	})))
}

func main() {
	ctx, pkg := context.Background(), "aws"
	sdk := os.Getenv("TANDEM_AWS_SDK")
	var manifest struct{ Version string }
	must(0, json.Unmarshal(must(os.ReadFile(sdk+"/package.json")), &manifest))
	readTypes(sdk+"/types/output.d.ts", "outputs.", "index")
	readTypes(sdk+"/config/vars.d.ts", "", "config")
	tf := launch(ctx, os.Getenv("TANDEM_AWS_PROVIDER"))
	p := info.Provider{P: tf, Name: pkg, Version: manifest.Version, Config: fields(tf.Schema(), "config."),
		Resources: map[string]*info.Resource{}, DataSources: map[string]*info.DataSource{},
		MetadataInfo: &info.Metadata{Data: tfbridge.ProviderMetadata(nil)}}

	for _, module := range modules {
		service := strings.Replace(module, "transitgateway", "_transit_gateway", 1)
		for _, file := range must(filepath.Glob(filepath.Join(sdk, strings.TrimPrefix(module, "index"), "*.d.ts"))) {
			name := strings.TrimSuffix(filepath.Base(file), ".d.ts")
			class := strings.ToUpper(name[:1]) + name[1:]
			snake := strings.TrimPrefix(tfbridge.PulumiToTerraformName(strings.Replace(name, "openId", "openid", 1), nil, nil), "get_")
			token, sdkType := pkg+":"+module+"/"+name+":", strings.TrimPrefix(module+"."+class, "index.")
			readTypes(file, "", module)
			for _, key := range []string{pkg + "_" + service + "_" + snake, pkg + "_" + snake} {
				if d, ok := tf.DataSourcesMap().GetOk(key); ok && strings.HasPrefix(name, "get") {
					p.DataSources[key] = &info.DataSource{Tok: tokens.ModuleMember(token + name), Fields: fields(d.Schema(), sdkType+"Result")}
					break
				} else if r, ok := tf.ResourcesMap().GetOk(key); ok && !strings.HasPrefix(name, "get") {
					p.Resources[key] = describe(token+class, sdkType, r.Schema())
					break
				}
			}
		}
	}
	pf.Main(ctx, pkg, p, pf.ProviderMetadata{PackageSchema: []byte("{}")})
}

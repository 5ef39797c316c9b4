import { existsSync, mkdirSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { cachedTool, toolsRoot } from "./tools/cache.ts";
import { goModule, goProgram } from "./tools/go.ts";
import { findOnPath, runOnline } from "./tools/process.ts";

export interface PulumiPlugin {
  kind: "resource" | "language";
  name: string;
  version: string;
  /** The folder with its executable. */
  folder: string;
}

const cliVersion = "3.277.0";

/** The version of the npm package @pulumi/NAME, which is the version of the provider that it asks for. */
export function sdkVersion(name: string): string {
  return (createRequire(import.meta.url)(`@pulumi/${name}/package.json`) as { version: string }).version;
}

/** The user's own Pulumi, if they have one. */
export function installedPulumi(): string | undefined {
  return findOnPath("pulumi").find((path) => !path.startsWith(toolsRoot));
}

/** The provider that matches the npm SDK: the user's copy, or one that their Pulumi downloads for us. */
async function officialPlugin(pulumi: string, name: string): Promise<PulumiPlugin> {
  const version = sdkVersion(name);
  const folder = `plugins/resource-${name}-v${version}`;
  let home = process.env.PULUMI_HOME ?? join(homedir(), ".pulumi");
  if (!existsSync(join(home, folder))) {
    home = await cachedTool(`pulumi-${name}-plugin`, version, (directory) =>
      runOnline([pulumi, "plugin", "install", "resource", name, version], { env: { PULUMI_HOME: directory } }),
    );
  }
  return { kind: "resource", name, version, folder: join(home, folder) };
}

async function builtPlugin(
  module: string,
  kind: PulumiPlugin["kind"],
  name: string,
  version: string,
): Promise<PulumiPlugin> {
  const program = `pulumi-${kind}-${name}`;
  const variables = { "main.version": version };
  const folder = await goProgram({ name: program, module: goModule(module), package: `./${program}`, variables });
  return { kind, name, version, folder };
}

/** The folder with `pulumi`, and the plugins that it needs for Node, Kubernetes and random passwords. */
export async function pulumiTools(): Promise<{ cli: string; plugins: PulumiPlugin[] }> {
  const installed = installedPulumi();
  if (installed) {
    const plugins = await Promise.all(["kubernetes", "random"].map((name) => officialPlugin(installed, name)));
    return { cli: dirname(installed), plugins };
  }
  const [cli, ...plugins] = await Promise.all([
    goProgram({
      name: "pulumi",
      module: goModule("pulumi"),
      package: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi",
      variables: { "github.com/pulumi/pulumi/sdk/v3/go/common/version.Version": `v${cliVersion}` },
    }),
    builtPlugin("pulumi", "language", "nodejs", cliVersion),
    builtPlugin("pulumi", "resource", "random", sdkVersion("random")),
    builtPlugin("kubernetes", "resource", "kubernetes", sdkVersion("kubernetes")),
  ]);
  return { cli, plugins };
}

/** Puts a plugin where Pulumi would have installed it. One found on PATH earns a warning in every run. */
export function linkPlugin(pulumiHome: string, { kind, name, version, folder }: PulumiPlugin): void {
  const program = `pulumi-${kind}-${name}`;
  const link = join(pulumiHome, `plugins/${kind}-${name}-v${version}`, program);
  mkdirSync(dirname(link), { recursive: true });
  if (!existsSync(link)) symlinkSync(join(folder, program), link);
}

/**
 * The variables with which `pulumi` keeps everything under `stateDirectory` and downloads nothing. It needs no cluster.
 * `extraPath` comes first on PATH.
 */
export async function pulumiEnvironment(stateDirectory: string, extraPath: string[] = []) {
  const { cli, plugins } = await pulumiTools();
  const home = join(stateDirectory, "pulumi-home");
  const backend = join(stateDirectory, "pulumi-state");
  mkdirSync(backend, { recursive: true });
  for (const plugin of plugins) linkPlugin(home, plugin);
  return {
    PATH: [...extraPath, dirname(process.execPath), cli, process.env.PATH].join(delimiter),
    PULUMI_HOME: home,
    PULUMI_BACKEND_URL: `file://${backend}`,
    // It guards only throwaway state.
    PULUMI_CONFIG_PASSPHRASE: "sandbox",
    PULUMI_SKIP_UPDATE_CHECK: "true",
    PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION: "true",
  };
}

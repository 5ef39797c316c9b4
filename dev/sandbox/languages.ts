// Pulumi's hosts for the other languages, which only the tests of the package need.
import { join } from "node:path";
import { linkPlugin, installedPulumi } from "./pulumi.ts";
import { condaPrefix } from "./tools/conda.ts";
import { goModule, goProgram } from "./tools/go.ts";
import { pythonEnvironment } from "./tools/python.ts";

const home = () => process.env.PULUMI_HOME ?? "";

/** Lets the sandbox's Pulumi run YAML programs. An installed Pulumi brings its own host. */
export async function addYaml(): Promise<void> {
  if (installedPulumi()) return;
  const folder = await goProgram({
    name: "pulumi-language-yaml",
    module: goModule("pulumi-yaml"),
    package: "./host",
  });
  linkPlugin(home(), { kind: "language", name: "yaml", version: "1.25.0", folder });
}

/** The same for Python. Returns the folder of a Python that has Pulumi's SDK and mypy. */
export async function addPython(): Promise<string> {
  const version = "3.125.0";
  const [venv, host] = await Promise.all([
    pythonEnvironment("pulumi-python", {
      requirements: "pulumi>=3.165,<4\nmypy>=1.15,<3\nparver\nsemver\npip\nsetuptools\n",
    }),
    installedPulumi() ? undefined : condaPrefix("pulumi-language-python", [`pulumi-sdk-python=${version}`]),
  ]);
  if (host) linkPlugin(home(), { kind: "language", name: "python", version, folder: join(host, "bin") });
  return join(venv, "bin");
}

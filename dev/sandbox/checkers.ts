// Tools that only some tests need. Each function sets its tool up the first time, and returns the program's path.
import { dirname, join } from "node:path";
import { condaPrefix } from "./tools/conda.ts";
import { debianPackages } from "./tools/debian.ts";
import { goModule, goProgram } from "./tools/go.ts";
import { pythonEnvironment } from "./tools/python.ts";

// Debian's build is newer, but has no Kubernetes discovery.
export const prometheus = async () => join(await condaPrefix("prometheus", ["prometheus=2.34"]), "bin/prometheus");

// conda-forge's Prometheus has no promtool, and Debian has moved it between packages.
export async function promtool(): Promise<string> {
  const root = await debianPackages("promtool", ["prometheus"], { suites: ["bookworm"] });
  return join(root, "usr/bin/promtool");
}

export const gh = async () => join(await condaPrefix("gh", ["gh=2"]), "bin/gh");
export const actionlint = async () =>
  join(await condaPrefix("actionlint", ["actionlint=1.7", "shellcheck"]), "bin/actionlint");

export const shellcheck = async () => join(dirname(await actionlint()), "shellcheck");

/** A Python that imports cloud-init. */
export async function cloudInit(): Promise<string> {
  const packages = join(await debianPackages("cloud-init", ["cloud-init"]), "usr/lib/python3/dist-packages");
  const python = await pythonEnvironment("cloud-init-python", {
    requirements: ["configobj", "jinja2", "jsonpatch", "jsonschema", "pyyaml", "requests"].join("\n"),
    files: { "cloud-init.pth": packages },
    warmUp: "import cloudinit.user_data",
  });
  return join(python, "bin/python3");
}

/** The nodeadm of EKS's Amazon Linux images. Hybrid nodes run another program of that name. */
export async function nodeadm(): Promise<string> {
  const source = { module: goModule("nodeadm"), package: "github.com/awslabs/amazon-eks-ami/nodeadm/cmd/nodeadm" };
  return join(await goProgram({ name: "nodeadm", ...source }), "nodeadm");
}

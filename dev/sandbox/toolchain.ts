import { cpSync, existsSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { images } from "../../catalog/images.ts";
import { mockerInstall } from "./dynamo.ts";
import { haproxyRoot } from "./haproxy.ts";
import { kedaPrograms } from "./keda.ts";
import { hubModels } from "./model.ts";
import { pulumiTools } from "./pulumi.ts";
import { cachedTool } from "./tools/cache.ts";
import { condaPrefix } from "./tools/conda.ts";
import { debianPackages } from "./tools/debian.ts";
import { goModule, goProgram } from "./tools/go.ts";
import { SandboxError } from "./tools/process.ts";
import { vllmInstall, workerWheels } from "./vllm.ts";

export interface Features {
  /** Enforce NetworkPolicy. On by default. */
  networkPolicy?: boolean;
  /** Add an image with real vLLM for CPU, an index with Dynamo's wheels, and the model's weights. */
  vllm?: boolean;
  /** Add KEDA's images. On by default. */
  keda?: boolean;
  /** Add the image of an earlier release's endpoint. On by default. */
  haproxy?: boolean;
}

export type Toolchain = Awaited<ReturnType<typeof setUpToolchain>>;

const versionOf = (image: string) => /:v?([\d.]+)[^:]*$/.exec(image)?.[1] ?? "";

const branchOf = (image: string, parts: number) => versionOf(image).split(".", parts).join(".");

const kubernetesPackages = [
  ...["server", "node", "client"].map((part) => `kubernetes-${part}=1.34.3`),
  "coredns=1.8.4",
  "cni-plugins=1.3.0",
  "runc=1.4.1",
];

/** A server at the version of its published image. */
export function server(name: string, image: string, importPath: string, module = "servers"): Promise<string> {
  const pin = `${importPath} v${versionOf(image)}`;
  if (!readFileSync(join(goModule(module), "go.mod"), "utf8").includes(`${pin} `)) {
    throw new SandboxError(
      `The catalog has ${image}: run \`go get ${pin.replace(" ", "@")}\` in dev/sandbox/go/${module}.`,
    );
  }
  return goProgram({ name, module: goModule(module), package: importPath });
}

/** The node's programs in one `bin`, their libraries in `lib`, and the C library for images in `glibc`. */
export async function systemTools(): Promise<string> {
  const packages = ["containerd", "iptables", "libxtables12", "iproute2", "ipset", "conntrack", "busybox"];
  const root = await debianPackages("debian-packages", packages, { withLibraries: true });
  const programs = {
    ...Object.fromEntries(
      ["containerd", "containerd-shim-runc-v2", "ctr", "ip", "ipset", "conntrack", "busybox"].map((p) => [p, p]),
    ),
    ...Object.fromEntries(["", "-save", "-restore"].map((suffix) => [`iptables${suffix}`, "xtables-nft-multi"])),
  };
  const glibc = ["c.so.6", "m.so.6", "mvec.so.1", "dl.so.2", "pthread.so.0", "rt.so.1", "util.so.1", "resolv.so.2"];

  return cachedTool("system-tools", [root, programs, glibc], async (directory) => {
    // Links are relative, so that they also work where containers see the tools.
    const unpacked = join("..", root.replace(/.*\//, ""));
    mkdirSync(join(directory, "bin"));
    for (const [name, file] of Object.entries(programs)) {
      const folder = ["usr/bin", "usr/sbin", "bin", "sbin"].find((folder) => existsSync(join(root, folder, file)));
      if (!folder) throw new SandboxError(`This distribution's packages have no ${file}. The sandbox knows Debian 12.`);
      symlinkSync(join("..", unpacked, folder, file), join(directory, "bin", name));
    }
    symlinkSync(join(unpacked, "usr/lib/x86_64-linux-gnu"), join(directory, "lib"));
    for (const library of ["ld-linux-x86-64.so.2", ...glibc.map((name) => `lib${name}`)]) {
      cpSync(join("/lib/x86_64-linux-gnu", library), join(directory, "glibc", library), { dereference: true });
    }
  });
}

/** Waits for every value of an object. */
async function all<T extends Record<string, unknown>>(jobs: T): Promise<{ [K in keyof T]: Awaited<T[K]> }> {
  const entries = await Promise.all(Object.entries(jobs).map(async ([key, job]) => [key, await job]));
  return Object.fromEntries(entries) as { [K in keyof T]: Awaited<T[K]> };
}

/** Everything that a sandbox runs, as folders in the cache. All of it is set up at once, so downloads overlap builds. */
export function setUpToolchain({ networkPolicy = true, vllm = false, keda = true, haproxy = true }: Features = {}) {
  const mocker = mockerInstall();
  return all({
    pulumi: pulumiTools(),
    etcd: server("etcd", images.etcd, "go.etcd.io/etcd/server/v3"),
    etcdctl: server("etcdctl", images.etcd, "go.etcd.io/etcd/etcdctl/v3"),
    nats: server("nats-server", images.nats, "github.com/nats-io/nats-server/v2"),
    networkPolicy: networkPolicy
      ? goProgram({ name: "network-policy", module: goModule("kubernetes"), package: "./network-policy" })
      : undefined,
    system: systemTools(),
    kubernetes: condaPrefix("kubernetes", kubernetesPackages),
    // conda-forge lags behind the makers' security releases, so only the branch is the same.
    web: condaPrefix("nginx-and-node", [`nginx=${branchOf(images.nginx, 2)}`, `nodejs=${branchOf(images.node, 1)}`]),
    haproxy: haproxy ? haproxyRoot() : undefined,
    keda: keda ? kedaPrograms() : undefined,
    mocker,
    vllm: vllm ? vllmInstall("cpu") : undefined,
    wheels: vllm ? workerWheels() : undefined,
    models: mocker.then(({ venv }) => hubModels(venv, { weights: vllm })),
  });
}

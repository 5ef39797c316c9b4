import { join, relative } from "node:path";
import { images } from "../../../catalog/images.ts";
import { type WorkerFamily, workerImages } from "../../../catalog/worker-images.ts";
import { haproxyCommand, haproxyImage } from "../haproxy.ts";
import type { Toolchain } from "../toolchain.ts";
import { toolsRoot } from "../tools/cache.ts";
import { run } from "../tools/process.ts";
import { type PythonInstall, pythonVersion } from "../tools/python.ts";
import { hubUrl, nodeAddress, pythonIndexUrl } from "./addresses.ts";
import type { Image } from "./image-archive.ts";

/** Where every container sees the cached tools. An image is only links into it, so it imports at once. */
export const toolsMount = "/.sandbox";
/** Does nothing until it is stopped. It holds each pod's namespaces, and can stand in for a device plugin. */
export const idleImage = "sandbox.invalid/idle:1";

export const mounted = (...path: string[]) => join(toolsMount, relative(toolsRoot, join(...path)));
const venvHome = "/opt/dynamo/venv";
export const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

function glibc({ system }: Toolchain): Record<string, string> {
  const libraries = mounted(system, "glibc");
  return { "/lib/x86_64-linux-gnu": libraries, "/lib64": libraries };
}

/** A shell with its usual programs, and the C library. */
export async function alpineLinks(tools: Toolchain): Promise<Record<string, string>> {
  const program = join(tools.system, "bin/busybox");
  const applets = (await run([program, "--list-full"])).trim().split("\n");
  return { ...glibc(tools), ...Object.fromEntries(applets.map((path) => [`/${path}`, mounted(program)])) };
}

/** An image laid out like Dynamo's own. */
export function dynamoImage(name: string, tools: Toolchain, { python, venv }: PythonInstall): Image {
  return {
    name,
    user: "1000",
    env: { PATH: `${venvHome}/bin:/usr/local/bin:/bin`, HOME: "/home/dynamo", HF_ENDPOINT: hubUrl },
    links: {
      ...glibc(tools),
      "/bin/sh": mounted(tools.system, "bin/busybox"),
      "/etc/ssl/certs/ca-certificates.crt": mounted(python, "ssl/cacert.pem"),
      [`${venvHome}/bin/python`]: "python3",
      [`${venvHome}/bin/python3`]: mounted(python, `bin/python${pythonVersion}`),
      [`${venvHome}/lib`]: mounted(venv, "lib"),
    },
    files: {
      [`${venvHome}/pyvenv.cfg`]: `home = ${mounted(python, "bin")}\ninclude-system-site-packages = true\n`,
      "/etc/passwd": "root:x:0:0::/root:/bin/sh\ndynamo:x:1000:0::/home/dynamo:/bin/sh\n",
    },
  };
}

const vllmCommand = 'from vllm.entrypoints.cli.main import main\nif __name__ == "__main__": main()\n';

const library = (prefix: string, name: string) => [`/usr/lib/x86_64-linux-gnu/${name}`, mounted(prefix, "lib", name)];

// What is awkward in the makers' images. A pod that does not allow for one of these fails here as it would there.
const sourceTree = { "/workspace/vllm/vllm/__init__.py": 'raise ImportError("This is the source tree of vLLM.")\n' };
const pitfalls = {
  gaudi: { workingDir: "/root/scripts", env: { PYTHONPATH: "/root:/usr/lib/habanalabs/" } },
  xpu: { workingDir: "/workspace/vllm", env: { PIP_EXTRA_INDEX_URL: `http://${nodeAddress}:9/simple` } },
};

/** Stands in for a maker's vLLM image: its release of vLLM, built for CPU, and no Dynamo. CPU's has every pitfall. */
export function workerImage(family: WorkerFamily, tools: Toolchain, vllm: PythonInstall): Image {
  const image = dynamoImage(workerImages[family].image, tools, vllm);
  const { workingDir, env } =
    family === "cpu" ? { ...pitfalls.xpu, env: { ...pitfalls.gaudi.env, ...pitfalls.xpu.env } } : pitfalls[family];
  return {
    ...image,
    user: undefined,
    rootOnly: ["/root"],
    workingDir,
    entrypoint: ["vllm", "serve"],
    // vLLM compiles its sampler even in eager mode, and this image has no C++ compiler.
    env: { ...image.env, ...env, HOME: "/root", TORCHDYNAMO_DISABLE: "1" },
    links: {
      ...image.links,
      // vLLM learns the processor's layout from lscpu.
      "/bin/lscpu": mounted(vllm.python, "bin/lscpu"),
      // Published wheels expect these of the system.
      ...Object.fromEntries(["libgcc_s.so.1", "libnuma.so.1", "libz.so.1"].map((name) => library(vllm.python, name))),
      ...Object.fromEntries([library(tools.mocker.python, "libstdc++.so.6")]),
    },
    files: {
      ...image.files,
      ...sourceTree,
      "/usr/local/bin/vllm": `#!${venvHome}/bin/python3\n${vllmCommand}`,
      // The sandbox's index takes the place of PyPI, as its mirror takes that of the Hub.
      "/etc/pip.conf": `[global]\nindex-url = ${pythonIndexUrl}\ntrusted-host = ${nodeAddress}\n`,
    },
  };
}

function kedaImages({ keda, mocker }: Toolchain): Image[] {
  // A schedule names its time zone.
  const zones = { "/usr/share/zoneinfo": mounted(mocker.python, "share/zoneinfo") };
  const image = (name: string, program: "keda" | "keda-adapter") =>
    keda
      ? [{ name, user: "65532", env: {}, links: { ...zones, [`/${program}`]: mounted(keda[program], program) } }]
      : [];
  return [...image(images.keda, "keda"), ...image(images.kedaMetrics, "keda-adapter")];
}

// What the earlier releases pin. The tests of upgrades run those releases.
const earlierImages = { node: "docker.io/library/node:24.16.0-alpine", nginx: "docker.io/library/nginx:1.30.0-alpine" };

/** Images with the names of the published ones, and the same programs at the same paths. */
export async function standInImages(tools: Toolchain): Promise<Image[]> {
  const env = { PATH: systemPath };
  const alpine = await alpineLinks(tools);
  const program = (folder: string, name: string) => ({ [`/usr/local/bin/${name}`]: mounted(folder, name) });
  return [
    {
      name: idleImage,
      env,
      entrypoint: ["/bin/sh", "-c", "trap exit TERM; sleep 2147483647 & wait"],
      // Copies, because the container that holds a pod's namespaces has no mounts.
      copies: {
        "/bin/busybox": join(tools.system, "bin/busybox"),
        "/lib64/ld-linux-x86-64.so.2": join(tools.system, "glibc/ld-linux-x86-64.so.2"),
        "/lib/libc.so.6": join(tools.system, "glibc/libc.so.6"),
        "/lib/libresolv.so.2": join(tools.system, "glibc/libresolv.so.2"),
      },
      links: { "/bin/sh": "busybox", "/bin/sleep": "busybox" },
    },
    { name: images.etcd, env, links: { ...program(tools.etcd, "etcd"), ...program(tools.etcdctl, "etcdctl") } },
    { name: images.nats, env, links: { ...alpine, ...program(tools.nats, "nats-server") } },
    ...[images.node, earlierImages.node].map((name) => ({
      name,
      env,
      links: { ...alpine, ...program(join(tools.web, "bin"), "node") },
    })),
    ...[images.nginx, earlierImages.nginx].map((name) => ({
      name,
      env,
      stopSignal: "SIGQUIT",
      links: {
        ...alpine,
        "/etc/nginx/mime.types": mounted(tools.web, "etc/nginx/mime.types"),
        "/var/log/nginx/access.log": "/dev/stdout",
        "/var/log/nginx/error.log": "/dev/stderr",
      },
      files: { "/usr/sbin/nginx": `#!/bin/sh\nexec ${mounted(tools.web, "sbin/nginx")} -p / "$@"\n` },
    })),
    ...(tools.haproxy
      ? [
          {
            name: haproxyImage,
            env,
            stopSignal: "SIGUSR1",
            links: alpine,
            files: {
              "/usr/local/sbin/haproxy": `#!/bin/sh\nexec ${haproxyCommand(mounted(tools.haproxy)).join(" ")} "$@"\n`,
            },
          },
        ]
      : []),
    ...kedaImages(tools),
    dynamoImage(images.mocker, tools, tools.mocker),
    ...(tools.vllm ? [workerImage("cpu", tools, tools.vllm)] : []),
  ];
}

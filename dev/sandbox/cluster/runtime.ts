import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Toolchain } from "../toolchain.ts";
import { toolsRoot } from "../tools/cache.ts";
import { run } from "../tools/process.ts";
import { configFile, daemon, untilSuccess } from "./daemon.ts";
import { importImage } from "./image-archive.ts";
import { idleImage, standInImages, toolsMount } from "./stand-ins.ts";

interface RuntimeSpec {
  mounts: object[];
  process: { rlimits?: unknown };
}

/** What every container starts from: containerd's defaults, and the cached tools that the stand-in images link to. */
async function baseSpec(): Promise<RuntimeSpec> {
  const spec = JSON.parse(await run(["ctr", "oci", "spec"])) as RuntimeSpec;
  spec.mounts.push({ destination: toolsMount, source: toolsRoot, type: "bind", options: ["rbind", "ro"] });
  // As under containerd 2, a container may open 1024 files until it asks for more. It cannot pass this process's limit.
  const hard = Number(await run(["sh", "-c", "ulimit -Hn"]));
  spec.process.rlimits = [{ type: "RLIMIT_NOFILE", soft: 1024, hard }];
  return spec;
}

/** Starts containerd, with the stand-in images loaded. */
export async function startContainerRuntime(tools: Toolchain, podRange: string): Promise<void> {
  mkdirSync("cni");
  const ipam = { type: "host-local", subnet: podRange, routes: [{ dst: "0.0.0.0/0" }] };
  configFile("cni/sandbox.conflist", {
    cniVersion: "1.0.0",
    name: "sandbox",
    plugins: [{ type: "bridge", bridge: "cni0", isGateway: true, hairpinMode: true, ipam }],
  });

  const spec = resolve(configFile("base-spec.json", await baseSpec()));
  // A Gaudi host has a runtime named habana. Here it is plain runc.
  const runtimes = ["runc", "habana"].map(
    (name) => `
    [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.${name}]
    runtime_type = "io.containerd.runc.v2"
    base_runtime_spec = ${JSON.stringify(spec)}`,
  );
  const config = `
    version = 2
    disabled_plugins = ["io.containerd.internal.v1.opt"]
    [plugins."io.containerd.grpc.v1.cri"]
    sandbox_image = "${idleImage}"
    restrict_oom_score_adj = true
    disable_hugetlb_controller = true
    disable_apparmor = true
    [plugins."io.containerd.grpc.v1.cri".cni]
    bin_dir = ${JSON.stringify(join(tools.kubernetes, "lib/cni"))}
    conf_dir = ${JSON.stringify(resolve("cni"))}
    ${runtimes.join("")}`;
  daemon("containerd", { config: configFile("containerd.toml", config), "log-level": "warn" });
  await untilSuccess(["ctr", "version"]);
  for (const image of await standInImages(tools)) await importImage(image);
}

// Images that a test adds to the sandbox that it runs in.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { images } from "../../catalog/images.ts";
import type { WorkerFamily } from "../../catalog/worker-images.ts";
import { importImage } from "./cluster/image-archive.ts";
import { alpineLinks, dynamoImage, mounted, systemPath, workerImage } from "./cluster/stand-ins.ts";
import { mockerInstall } from "./dynamo.ts";
import { storeTools } from "./store.ts";
import { clusterNamespace, currentSandbox } from "./state.ts";
import { server, type Toolchain } from "./toolchain.ts";
import { run } from "./tools/process.ts";
import { vllmInstall } from "./vllm.ts";

export { idleImage } from "./cluster/stand-ins.ts";

/** The command that talks to the sandbox's container runtime. */
export const ctr = () => [
  "nsenter",
  `--mount=${clusterNamespace(currentSandbox(), "mnt")}`,
  "ctr",
  "--namespace=k8s.io",
];

/** The name as the container runtime spells it: `intel/plugin:1` is `docker.io/intel/plugin:1`. */
function qualified(name: string): string {
  if (!name.includes("/")) return `docker.io/library/${name}`;
  return /^(localhost|[^/]*[.:][^/]*)\//.test(name) ? name : `docker.io/${name}`;
}

/** Gives one of the sandbox's images another name, so that pods which ask for `alias` run it. */
export async function aliasImage(image: string, alias: string): Promise<void> {
  await run([...ctr(), "images", "tag", "--force", qualified(image), qualified(alias)]);
}

const toolchain = () => JSON.parse(readFileSync(join(currentSandbox(), "toolchain.json"), "utf8")) as Toolchain;

/** Adds the stand-in for a family's vLLM image. That for CPU is in every sandbox with real vLLM. */
export async function loadWorkerImage(family: WorkerFamily): Promise<void> {
  await importImage(workerImage(family, toolchain(), await vllmInstall(family)), currentSandbox(), ctr());
}

/** Adds the frontend and the mocker of another Dynamo release, and returns the image's name. */
export async function loadMocker(version: string): Promise<string> {
  const image = dynamoImage(`sandbox.invalid/dynamo:${version}`, toolchain(), await mockerInstall(version));
  await importImage(image, currentSandbox(), ctr());
  return image.name;
}

/** Points a name at a mocker image with another digest, as when a tag is pushed again. */
export async function rebuildMocker(name: string): Promise<void> {
  const image = dynamoImage(qualified(name), toolchain(), toolchain().mocker);
  await importImage({ ...image, env: { ...image.env, REBUILT: "1" } }, currentSandbox(), ctr());
}

/** Adds the exporter that runs beside NATS in a stack with `monitoring`. */
export async function loadNatsExporter(): Promise<void> {
  const name = "prometheus-nats-exporter";
  const folder = await server(name, images.natsExporter, `github.com/nats-io/${name}`, "nats-exporter");
  const image = { name: images.natsExporter, env: {}, entrypoint: [mounted(folder, name)], links: {} };
  await importImage(image, currentSandbox(), ctr());
}

/** Adds the client that downloads `s3://` models. */
export async function loadRclone(): Promise<void> {
  const links = {
    ...(await alpineLinks(toolchain())),
    "/usr/local/bin/rclone": mounted(await storeTools(), "bin/rclone"),
  };
  await importImage({ name: images.rclone, env: { PATH: systemPath }, links }, currentSandbox(), ctr());
}

// A pod's `main` container, as its node sees it.
import assert from "node:assert/strict";
import { existsSync, globSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { ctr } from "../../dev/sandbox/images.ts";
import { clusterNamespace, currentSandbox } from "../../dev/sandbox/state.ts";
import { eventually, isReady, restartsOf, succeed } from "./live-stack.ts";

const idOf = ({ status }) =>
  status.containerStatuses.find(({ name }) => name === "main").containerID.replace("containerd://", "");

/** The folders of its processes, in the node's /proc. */
async function processesOf(pod) {
  const table = await succeed([...ctr(), "tasks", "ps", idOf(pod)]);
  return table.match(/^\d+/gm).map((pid) => join(clusterNamespace(currentSandbox(), "mnt"), "../../root/proc", pid));
}

function targetOf(descriptor) {
  try {
    return readlinkSync(descriptor);
  } catch {
    return undefined; // It has just been closed.
  }
}

/** The other ends of the connections that it holds on a port. */
export async function peersOf(pod, port) {
  const processes = await processesOf(pod);
  const open = new Set(processes.flatMap((folder) => globSync(`${folder}/fd/*`)).map(targetOf));
  const decode = (end) => ({
    address: Buffer.from(end.slice(0, 8), "hex").reverse().join("."),
    port: parseInt(end.slice(9), 16),
  });
  const established = "01";
  return readFileSync(`${processes[0]}/net/tcp`, "utf8")
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => row[3] === established && decode(row[1]).port === port && open.has(`socket:[${row[9]}]`))
    .map((row) => decode(row[2]));
}

/** Stops every process of it where it stands, as a hang would. */
export const freezeMain = (pod) => succeed([...ctr(), "tasks", "kill", "--all", "--signal=SIGSTOP", idOf(pod)]);

/** Sends it SIGKILL, and returns as soon as it is dead: before Kubernetes knows. */
export async function killMain(pod) {
  const processes = await processesOf(pod);
  await succeed([...ctr(), "tasks", "kill", "--signal=SIGKILL", idOf(pod)]);
  for (let left = 12_000; processes.some((folder) => existsSync(folder)); left--) {
    assert.ok(left > 0, `${pod.metadata.name} outlived SIGKILL.`);
    await sleep(10);
  }
}

/** Waits until a pod that was killed is ready again. */
export const restarted = (stack, pod) =>
  eventually(`${pod.metadata.name} to return`, async () => {
    const again = JSON.parse(await stack.kubectl("get", "pod", pod.metadata.name, "--output=json"));
    return isReady(again) && restartsOf(again) > restartsOf(pod);
  });

/** Kills a component's first pod, as a crash would. Returns once it is ready again. */
export async function crash(stack, component) {
  const [pod] = await stack.pods(component);
  await killMain(pod);
  await restarted(stack, pod);
}

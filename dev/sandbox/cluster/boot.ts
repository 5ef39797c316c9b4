// Runs inside the sandbox's namespaces, in its state folder, for as long as the sandbox does.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Toolchain } from "../toolchain.ts";
import { run } from "../tools/process.ts";
import { nodeAddress, nodeName, podRange, secondNode } from "./addresses.ts";
import { createCredentials } from "./certificates.ts";
import { startControlPlane } from "./control-plane.ts";
import { daemon, untilSuccess } from "./daemon.ts";
import { startHub } from "./hub.ts";
import { startDns, startKubelet, startNetworkPolicy, startServiceProxy } from "./node.ts";
import { startPythonIndex } from "./python-index.ts";
import { startContainerRuntime } from "./runtime.ts";
import { startVolumeProvisioner } from "./volumes.ts";

process.umask(0o022);
const tools = JSON.parse(readFileSync("toolchain.json", "utf8")) as Toolchain;
const nodes = existsSync(secondNode.name) ? [nodeName, secondNode.name] : [nodeName];

await createCredentials();
startHub(tools.models);
if (tools.wheels) startPythonIndex(tools.wheels);
await Promise.all([startControlPlane(), startContainerRuntime(tools, podRange)]);
if (nodes.length > 1) daemon(join(import.meta.dirname, "second-node.sh"), { node: process.execPath });
startKubelet(nodeAddress);
startServiceProxy();
startDns();
await run(["kubectl", "apply", `--filename=${join(import.meta.dirname, "small-requests.yaml")}`]);
await startVolumeProvisioner();

for (const name of nodes) await untilSuccess(["kubectl", "wait", `node/${name}`, "--for=condition=Ready"]);
if (tools.networkPolicy) startNetworkPolicy();
await untilSuccess(["kubectl", "get", "serviceaccount/default", "configmap/kube-root-ca.crt"]);
writeFileSync("ready", "");

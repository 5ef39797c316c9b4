// Runs inside the second node's namespaces, in its folder, for as long as the sandbox does.
import { readFileSync } from "node:fs";
import type { Toolchain } from "../toolchain.ts";
import { secondNode } from "./addresses.ts";
import { untilSuccess } from "./daemon.ts";
import { startKubelet, startNetworkPolicy, startServiceProxy } from "./node.ts";
import { startContainerRuntime } from "./runtime.ts";

const tools = JSON.parse(readFileSync("toolchain.json", "utf8")) as Toolchain;
const node = { apiVersion: "v1", kind: "Node", metadata: { name: secondNode.name }, spec: { unschedulable: true } };

await untilSuccess(["kubectl", "apply", "--filename=-"], JSON.stringify(node));
await startContainerRuntime(tools, secondNode.podRange);
// Two kubelets with one tree of cgroups would each remove the other's pods from it.
startKubelet(secondNode.address, { cgroupsPerQOS: false, enforceNodeAllocatable: [] });
startServiceProxy();
await untilSuccess(["kubectl", "wait", `node/${secondNode.name}`, "--for=condition=Ready"]);
if (tools.networkPolicy) startNetworkPolicy();

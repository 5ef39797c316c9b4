import { nodeName } from "./cluster/addresses.ts";
import { currentSandbox } from "./state.ts";
import { run } from "./tools/process.ts";

/** Makes a node offer `count` of an extended resource, such as habana.ai/gaudi, as a device plugin would. */
export async function advertiseCards(resource: string, count: number, node = nodeName): Promise<void> {
  const cards = { [resource]: count === 0 ? null : String(count) };
  const patch = JSON.stringify({ status: { capacity: cards, allocatable: cards } });
  const kubectl = ["kubectl", `--kubeconfig=${currentSandbox()}/kubeconfig`];
  await run([...kubectl, "patch", "node", node, "--subresource=status", "--type=merge", `--patch=${patch}`]);
}

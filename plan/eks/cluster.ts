import type { EksSettings } from "../../settings/eks/schema.ts";
import type { Settings } from "../../settings/stack/schema.ts";
import type { StackShape } from "../types/stack.ts";

/** The label of the cluster's own CPU nodes. */
export const supportLabels = { "tandem/support": "true" };

/** The tag that ties whatever bills to its stack. */
export const stackTag = "tandem:stack";

/** The user's tags, and the stack's. */
export const ownTags = ({ tags }: EksSettings, project: string, stack: string): Record<string, string> => ({
  ...tags,
  [stackTag]: `${project}/${stack}`,
});

/** The range of the VPC that the stack creates; nothing where the VPC is the user's. */
export const createdVpc = ({ subnets, vpcCidr = "10.0.0.0/16" }: EksSettings): string | undefined =>
  subnets ? undefined : vpcCidr;

/** EKS knows only minor versions. */
export const kubernetesVersion = ({ version }: EksSettings): string => /\d+\.\d+/.exec(version)?.[0] ?? version;

/** Whether the stack serves from the user's own servers: its graphs name a hybrid pool, or it has no other. */
export function onPremises({ pools, graphs }: Settings): boolean {
  const hybridPools = Object.keys(pools).filter((name) => pools[name]?.hybrid);
  if (hybridPools.length === 0) return false;
  if (hybridPools.length === Object.keys(pools).length) return true;
  return Object.values(graphs).some((graph) => {
    const roles = [graph.encode, graph.prefill, graph.decode, graph.worker, ...Object.values(graph.components)];
    return [graph, ...roles].some((settings) => hybridPools.includes(settings?.pool ?? ""));
  });
}

/** Until a server has joined, a stack on premises has no node at all. */
export const awaitsServers = ({ settings, support }: StackShape): boolean =>
  support.nodeCount === 0 && onPremises(settings);

/** Two, so that one can be replaced; and one for each etcd member, whose volume is tied to its zone. */
export const supportNodeCount = (settings: Settings): number =>
  settings.cluster.eks?.supportNodes.nodes ?? Math.max(2, onPremises(settings) ? 0 : settings.etcd.members);

/** A stack that creates its cluster. */
export type EksStack<Stack extends StackShape = StackShape> = Stack & { settings: { cluster: { eks: EksSettings } } };

export const isEks = <Stack extends StackShape>(stack: Stack): stack is EksStack<Stack> =>
  stack.settings.cluster.eks !== undefined;
